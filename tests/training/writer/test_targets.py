import random

import pytest

from sdr_core.datasets.manifest import read_manifest
from sdr_core.modeling.consistency import count_violations
from sdr_core.modeling.cue import Cue, CuedFinding
from sdr_core.reports.assertions import find_contradictions, list_named_findings
from sdr_core.reports.claims import list_denied_findings
from sdr_core.reports.details import Severity, Side
from sdr_core.reports.report import Report
from sdr_core.training.recipe import read_recipe
from sdr_core.training.writer.composition import compose_target
from sdr_core.training.writer.cues import sample_cue, sample_details, sample_reference_cue
from sdr_core.training.writer.sentence_bank import SentenceBank
from sdr_core.training.writer.targets import clean_report

SOURCE = Report(
    (
        "A small left pleural effusion is noted.",
        "Right middle lobe atelectasis.",
        "The lungs are clear.",
        "No pneumothorax.",
    ),
    ("No acute cardiopulmonary disease.",),
)


def compose_for_cue(cue):
    return compose_target(cue, SOURCE, SentenceBank([SOURCE]), random.Random(0))


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Findings were discussed with Dr. ___ by telephone.", ()),
        ("The left pneumothorax was discussed with Dr. ___ at ___.", ("Left pneumothorax.",)),
        ("Compared to ___, the contours are unchanged.", ()),
        ("Stable XXXX cardiomegaly.", ("Cardiomegaly.",)),
        ("No pneumothorax", ("No pneumothorax.",)),
    ],
)
def test_a_cleaned_report_keeps_only_what_the_film_shows(sentence, expected):
    assert clean_report(Report((sentence,))).findings == expected


def test_a_radiologists_sentence_is_kept_whole_where_the_cue_carries_it():
    target = compose_for_cue(Cue((CuedFinding("effusion", Side.LEFT, severity=Severity.MILD),), ("pneumothorax",)))
    assert target == Report(
        ("A small left pleural effusion is noted.", "No pneumothorax."), ("Small left pleural effusion.",)
    )


def test_sides_are_swapped_but_never_for_a_middle_lobe():
    bank = SentenceBank([SOURCE])
    effusion = CuedFinding("effusion", Side.RIGHT, severity=Severity.MILD)
    assert "A small right pleural effusion is noted." in bank.find_descriptions((effusion,), "findings")
    assert not any(
        "middle" in text for text in bank.find_descriptions((CuedFinding("atelectasis", Side.LEFT),), "findings")
    )


def test_with_nothing_reported_and_no_all_clear_the_impression_is_indeterminate():
    target = compose_for_cue(Cue(ruled_out=("pneumothorax",)))
    assert target.findings == ("No pneumothorax.",)
    assert "indeterminate" in str(target).lower()


def test_every_cue_of_the_served_recipe_gets_a_target_that_passes_the_check(shared):
    studies = read_manifest(shared / "data/openi/studies.csv", "val")
    bank, reportable, generator = SentenceBank(s.report for s in studies), read_recipe().reportable, random.Random(0)
    for study in studies:
        names = generator.sample(sorted(reportable), 3)
        for cue in (
            sample_reference_cue(study, reportable, generator),
            sample_cue(names, sample_details(names, generator), generator),
        ):
            target = compose_target(cue, study.report, bank, generator)
            assert count_violations(target, cue) == 0
            assert list_named_findings(target.findings) == set(cue.names)
            assert not find_contradictions(target.texts)
            assert list_denied_findings(target.texts) >= {"effusion", "pneumothorax"}.intersection(cue.ruled_out)
