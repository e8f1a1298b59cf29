"""The editor's checks on real reports: false alarms, detection of one seeded error of each kind, and latency."""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sdr_core.datasets.manifest import read_manifest
from sdr_core.reports.assertions import read_assertions
from sdr_core.reports.checks import Alert, AlertKind, check_report
from sdr_core.reports.report import Report

# Model-written. No error is seeded with the help of the assertion reader, which is what the checks rely on.
ABNORMALITIES = {
    "pneumothorax": ("There is a small {} apical pneumothorax.", "Moderate {} pneumothorax.", "No pneumothorax."),
    "effusion": ("A moderate {} pleural effusion is seen.", "Small {}-sided effusion.", "No pleural effusion is seen."),
    "consolidation": ("Dense {} lower lobe consolidation.", "Consolidation in the {} lung.", "No focal consolidation."),
    "mass": ("A 4 cm mass projects over the {} upper lobe.", "Suspicious {} lung mass.", "There is no mass."),
    "edema": ("There is {} perihilar edema.", "Asymmetric {} pulmonary edema.", "Negative for pulmonary edema."),
}
CRITICAL_SENTENCES = (
    "There is a small right apical pneumothorax.",
    "Free air is seen beneath the right hemidiaphragm.",
    "A 4 cm mass projects over the left upper lobe.",
    "The endotracheal tube ends in the right main bronchus.",
    "Large left pleural effusion.",
    "Pneumomediastinum is present.",
)
ALL_CLEARS = ("No acute cardiopulmonary abnormality.", "No acute disease.", "Normal chest.", "No acute findings.")
COMPARISONS = ("The heart size is unchanged.", "Stable appearance of the chest.", "No change from the prior study.")
SIDES = ("left", "right")


def insert_sentence(sentences: tuple[str, ...], sentence: str, generator: random.Random) -> tuple[str, ...]:
    index = generator.randint(0, len(sentences))
    return (*sentences[:index], sentence, *sentences[index:])


def seed_error(report: Report, kind: AlertKind, generator: random.Random) -> Report:
    """`report` with one error of `kind`. The sentences that are added may cause alerts of other kinds too."""
    description, conclusion, denial = generator.choice(list(ABNORMALITIES.values()))
    side, opposite = generator.sample(SIDES, 2)
    additions = {
        AlertKind.CONTRADICTION: ([description.format(side), denial], []),
        AlertKind.LATERALITY: ([description.format(side)], [conclusion.format(opposite)]),
        AlertKind.CRITICAL_OMISSION: ([generator.choice(CRITICAL_SENTENCES)], []),
        AlertKind.ALL_CLEAR: ([description.format(side)], [generator.choice(ALL_CLEARS)]),
        AlertKind.MISSING_PRIOR: ([generator.choice(COMPARISONS)], []),
        AlertKind.UNFILLED_FIELD: (["There is [mild/moderate/severe] scoliosis."], []),
    }
    if kind is AlertKind.EMPTY_SECTION:
        return generator.choice([Report(report.findings), Report((), report.impression)])
    sections = [report.findings, report.impression]
    for index, sentences in enumerate(additions[kind]):
        for sentence in sentences:
            sections[index] = insert_sentence(sections[index], sentence, generator)
    return Report(*sections)


def swap_impression_sides(report: Report) -> Report:
    def swap(match: re.Match[str]) -> str:
        return SIDES[match[0].lower() == "left"]

    return Report(report.findings, tuple(re.sub(r"(?i)\b(left|right)\b", swap, text) for text in report.impression))


def run_checks(report: Report) -> list[Alert]:
    return check_report("\n".join(report.findings), "\n".join(report.impression))


def measure_detection(reports: list[Report], kind: AlertKind, corrupt: Callable[[Report], Report]) -> dict:
    """An error counts as caught if it adds an alert of its kind, or a span to one."""

    def count_spans(report: Report, is_serious: bool) -> int:
        return sum(len(a.spans) for a in run_checks(report) if a.kind is kind and a.is_serious >= is_serious)

    pairs = [(report, corrupted) for report in reports if (corrupted := corrupt(report)) != report]
    caught, stopped = (
        sum(count_spans(new, is_serious) > count_spans(old, is_serious) for old, new in pairs)
        for is_serious in (False, True)
    )
    return {"seeded": len(pairs), "caught": caught, "serious": stopped}


def time_checks(report: Report) -> float:
    """Milliseconds with no sentence cached. After a keystroke, all but one sentence are."""
    read_assertions.cache_clear()
    start = time.perf_counter()
    run_checks(report)
    return 1000 * (time.perf_counter() - start)


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks checks", description=__doc__)
    parser.add_argument("--manifest", type=Path, default=Path("../shared/data/openi/studies.csv"))
    parser.add_argument("--split", default="val")
    parser.add_argument("--count", type=int, default=200)
    options = parser.parse_args(argv)
    reports = [study.report for study in read_manifest(options.manifest, options.split)]
    reports = [report for report in reports if report.findings and report.impression][: options.count]
    milliseconds = [time_checks(report) for report in reports]
    alerts = [run_checks(report) for report in reports]
    generator = random.Random(0)
    seeded = {
        kind.value: measure_detection(reports, kind, lambda report, kind=kind: seed_error(report, kind, generator))  # type: ignore[misc]
        for kind in AlertKind
    }
    return {
        "reports": len(reports),
        "with_serious_alert": sum(any(alert.is_serious for alert in each) for each in alerts),
        "with_alert": Counter(kind for each in alerts for kind in {alert.kind for alert in each}),
        "seeded": seeded,
        "impression_sides_swapped": measure_detection(reports, AlertKind.LATERALITY, swap_impression_sides),
        "ms": {"median": round(float(np.median(milliseconds)), 1), "max": round(max(milliseconds), 1)},
    }
