"""The examples of supervised training: a film, a prompt and a target."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sdr_core.datasets.manifest import ManifestStudy
from sdr_core.drafting.prompts import format_prompt
from sdr_core.errors import InputError
from sdr_core.modeling.cue import Cue
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.report import Report
from sdr_core.reports.vocabulary import FINDINGS
from sdr_core.training.recipe import Recipe
from sdr_core.training.writer.composition import compose_target
from sdr_core.training.writer.cues import sample_cue, sample_details, sample_reference_cue
from sdr_core.training.writer.sentence_bank import SentenceBank
from sdr_core.training.writer.targets import clean_report

CORE_WEIGHT = 3
"""How much more often a recombined example is built around a core finding than around another."""
_EXTRA_FINDING_COUNTS = (0, 0, 1, 1, 2, 3)


@dataclass(frozen=True)
class SftExample:
    film: Path
    prompt: str
    report: str


def build_plain_examples(studies: Sequence[ManifestStudy], recipe: Recipe) -> list[SftExample]:
    """For a writer with no screener: each cleaned report, and each abnormal one twice."""
    examples = []
    for study in studies:
        target = clean_report(study.report)
        if len(target.findings) >= min(3, len(study.report.findings)) and target.impression:
            repeat_count = 2 if list_named_findings(target.texts) else 1
            examples += [SftExample(study.frontal, recipe.prompt, str(target))] * repeat_count
    if not examples:
        raise InputError("No training report keeps both sections once comparisons and de-identified text are dropped.")
    return examples


def build_cued_examples(
    reported: Sequence[ManifestStudy], labelled: Sequence[ManifestStudy], recipe: Recipe
) -> list[SftExample]:
    """One example for each of `reported`, cued by its own report, and `recipe.sft.recombined` more from `labelled`."""
    generator, reports = random.Random(recipe.seed), [study.report for study in reported]
    bank, reportable = SentenceBank(reports), recipe.reportable
    original = [(study.frontal, sample_reference_cue(study, reportable, generator), study.report) for study in reported]
    recombined = _recombine(labelled, reports, reportable, recipe.sft.recombined, generator)
    examples = [
        SftExample(film, format_prompt(recipe.prompt, cue), str(target))
        for film, cue, source in (*original, *recombined)
        if (target := compose_target(cue, source, bank, generator))
    ]
    if not examples:
        raise InputError("The training reports have no sentences that the screener's cues can express.")
    return examples


def _recombine(
    studies: Sequence[ManifestStudy],
    reports: Sequence[Report],
    reportable: frozenset[str],
    count: int,
    generator: random.Random,
) -> Iterator[tuple[Path, Cue, Report]]:
    """A film with a sampled finding, a cue of its labels, and another study's report to take denials from.

    The screener also reports findings that a film's labels lack, so some are added.
    """
    studies_by_finding = defaultdict(list)
    for study in studies:
        for finding in study.true_findings.intersection(reportable):
            studies_by_finding[finding].append(study)
    findings = sorted(studies_by_finding)
    weights = [CORE_WEIGHT if FINDINGS[finding].core else 1 for finding in findings]
    for finding in generator.choices(findings, weights, k=count) if findings else ():
        study = generator.choice(studies_by_finding[finding])
        names = study.true_findings.union(
            generator.choices(findings, weights, k=generator.choice(_EXTRA_FINDING_COUNTS))
        )
        names |= {"opacity"} if "consolidation" in names else set()
        names &= reportable
        details = sample_details(names, generator) | {name: d for name, d in study.details.items() if d.side}
        yield study.frontal, sample_cue(names, details, generator), generator.choice(reports)
