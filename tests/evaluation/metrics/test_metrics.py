from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from sdr_core.datasets.labels import Box
from sdr_core.datasets.manifest import ManifestStudy, Split
from sdr_core.evaluation.controls import CONSTANT_ABNORMAL, sample_derangement
from sdr_core.evaluation.metrics.bertscore import compute_bert_scores
from sdr_core.evaluation.metrics.bootstrap import Bootstrap
from sdr_core.evaluation.metrics.clinical import measure_draft
from sdr_core.evaluation.metrics.findings import compute_finding_scores
from sdr_core.evaluation.metrics.text_errors import count_text_errors
from sdr_core.evaluation.outcomes import Outcome
from sdr_core.modeling.cue import Region
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.report import Report
from sdr_core.reports.vocabulary import F1_FINDINGS


def test_bertscore_agrees_with_the_bert_score_package():
    """The expected values are bert-score 0.3.13's, with the leading space that it adds under transformers 4."""
    drafts = [
        Report(("The heart is enlarged.", "There is a small left pleural effusion."), ("Cardiomegaly with effusion.",)),
        Report(("The lungs are clear.",), ("No acute disease.",)),
        Report(("Right upper lobe nodule measures 1.2 cm.",)),
    ]
    references = [
        Report(("Moderate cardiomegaly.", "Blunting of the left costophrenic angle."), ("Small left effusion.",)),
        Report(("Heart size is normal and the lungs are clear.",), ("Normal chest.",)),
        drafts[1],
    ]
    scores = compute_bert_scores([*drafts, drafts[1], Report()], [*references, drafts[1], drafts[1]])
    assert scores == pytest.approx([0.5222, 0.5452, 0.1751, 1, -5.5502], abs=4e-3)


findings = st.frozensets(st.sampled_from([*F1_FINDINGS, "nodule"]))


@settings(max_examples=30)
@given(st.lists(st.tuples(findings, findings), min_size=1, max_size=6))
def test_finding_f1_is_the_micro_f1_of_the_five_findings(studies):
    named, truths = zip(*studies, strict=True)
    predicted, actual = ([[finding in study for finding in F1_FINDINGS] for study in side] for side in (named, truths))
    assert compute_finding_scores(named, truths)["f1"] == pytest.approx(
        f1_score(actual, predicted, average="micro", zero_division=0)
    )


def test_the_interval_of_a_mean_is_two_standard_errors_wide_each_way():
    values = np.random.default_rng(1).normal(size=400)
    estimate = Bootstrap(np.ones(400, bool)).estimate_ratio(np.c_[values, np.ones(400)])
    assert estimate.value == pytest.approx(values.mean(), abs=1e-4)
    assert estimate.high - estimate.low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.08)


def test_a_paired_difference_cancels_what_the_studies_share():
    terms = np.c_[np.random.default_rng(1).normal(size=50), np.ones(50)]
    difference = Bootstrap(np.ones(50, bool)).estimate_ratio(terms + np.array([0.01, 0]), baseline=terms)
    assert difference.low == difference.high == 0.01


def test_a_group_counts_only_its_members_and_an_empty_one_gives_no_estimate():
    terms = np.array([[1.0, 1], [0, 1], [0, 0]])
    assert Bootstrap(np.array([True, False, False])).estimate_ratio(terms).value == 1
    assert Bootstrap(np.array([False, False, True])).estimate_ratio(terms) is None
    assert Bootstrap(np.zeros(3, bool)).estimate_ratio(terms) is None


@given(st.integers(2, 50), st.integers(0, 99))
def test_shuffling_gives_every_study_another_film(count, seed):
    order = sample_derangement(count, seed)
    assert sorted(order) == list(range(count))
    assert all(index != other for index, other in enumerate(order))


def test_the_constant_abnormal_report_names_the_five_findings():
    assert list_named_findings(CONSTANT_ABNORMAL.texts) == set(F1_FINDINGS)


@pytest.mark.parametrize(
    ("draft", "errors"),
    [
        (Report(("Cardiomegaly.",), ("Cardiomegaly.",)), {"bare_label", "copied_impression"}),
        (Report(("The heart is enlarged.",), ("Cardiomegaly without edema.",)), set()),
        (Report(("Sternotomy XXXX are intact.",)), {"placeholder"}),
        (Report(("The heart is larger than on the prior study.",)), {"cites_prior"}),
        (Report(("No pleural effusion.",), ("Small pleural effusion.",)), {"contradicts", "contradicts_or_repeats"}),
        (Report(("Clear lungs.", "Clear lungs.")), {"repeats", "contradicts_or_repeats"}),
    ],
)
def test_each_text_error_of_a_draft_is_counted(draft, errors):
    assert {name for name, (count, _) in count_text_errors(draft).items() if count} == errors


@pytest.mark.parametrize(
    ("draft", "reference", "fraction"),
    [
        ("Left pleural effusion.", "Small left pleural effusion.", (1, 1)),
        ("Right pleural effusion.", "Small left pleural effusion.", (0, 1)),
        ("Bilateral pleural effusions.", "Small left pleural effusion.", (0, 1)),
        ("Pleural effusion.", "Small left pleural effusion.", (0, 0)),
        ("Left pleural effusion.", "Left lower lobe nodule.", (0, 0)),
    ],
)
def test_a_side_counts_only_where_both_give_one_for_the_same_finding(draft, reference, fraction):
    study = ManifestStudy("1", Split.VAL, Path(), report=Report((reference,)))
    assert measure_draft(Outcome.from_report(Report((draft,))), study)["side_right"] == fraction


def test_a_region_is_a_hit_if_its_centre_is_in_a_box_of_that_finding():
    study = ManifestStudy(
        "1", Split.VAL, Path(), boxes=(Box("mass", 0.1, 0.1, 0.3, 0.3), Box("nodule", 0.6, 0.1, 0.7, 0.2))
    )
    regions = tuple(Region(name, (0.1, 0.1, 0.4, 0.4)) for name in ("mass", "nodule", "effusion"))
    outcome = replace(Outcome.from_report(Report(("A mass, a nodule and an effusion.",))), regions=regions)
    assert measure_draft(outcome, study)["region_hit"] == (1, 2)
