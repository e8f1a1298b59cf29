"""Results as tables of text, which the command line, the Results tab and the HTML report all display."""

from collections.abc import Sequence
from dataclasses import dataclass

from sdr_app.services.experiments.results import ExperimentProgress, ExperimentResults
from sdr_app.services.experiments.statistics import Estimate
from sdr_app.store.answers import ErrorKind
from sdr_app.store.protocols import Protocol

TABLE_NOTES = {
    "Arms": "Parentheses hold 95% intervals from a bootstrap over studies. A tie counts as half a win. "
    "Bradley-Terry strengths sum to 1.",
    "Head to head": "The win rate of each row's arm against each column's arm.",
    "Automatic measures": "The share of a reader's strictly ordered pairs of options that the measure, "
    "against the reference report, orders the same way. Chance is 50%.",
    "Selection rules": "The answers in which a rule's draft was the reader's best, alone or tied.",
    "Errors": "Readers' marks, by the categories of the GREEN score.",
    "Readers": "Done includes skipped studies.",
}
"""By title, in display order."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def note(self) -> str:
        return TABLE_NOTES[self.title]


def format_estimate(estimate: Estimate | None, number_format: str = ".2f") -> str:
    """
    >>> format_estimate(Estimate(0.625, 0.5, 0.75), ".1%"), format_estimate(Estimate(1, None, None))
    ('62.5% (50.0% to 75.0%)', '1.00')
    """
    if estimate is None:
        return "n/a"
    interval = "" if estimate.low is None else f" ({estimate.low:{number_format}} to {estimate.high:{number_format}})"
    return f"{estimate.value:{number_format}}{interval}"


def format_progress(progress: ExperimentProgress) -> str:
    generation = progress.generation
    failed_count = len({failure.study_number for failure in generation.failures})
    text = f"{generation.ready_count:,} of {generation.study_count:,} studies drafted"
    text += f" ({failed_count:,} failed)" if failed_count else ""
    answered, assigned = sum(row.answered for row in progress.readers), sum(row.assigned for row in progress.readers)
    return f"{text}, {answered:,} of {assigned:,} answers" if assigned else f"{text}, 0 answers"


def format_summary(results: ExperimentResults) -> str:
    summary = (
        f"Answers: {results.answer_count:,}. Studies answered: {results.study_count:,}. "
        f"None acceptable: {results.none_acceptable_count:,}. Skipped: {results.skip_counts.total():,}. "
    )
    if (alpha := results.agreement.alpha) is None:
        return f"{summary}Agreement: n/a."
    return f"{summary}Agreement (Krippendorff's alpha): {alpha:.2f}, shared studies: {results.agreement.study_count:,}."


def build_tables(results: ExperimentResults) -> list[Table]:
    """The tables that have a row."""
    arms, names = results.arms, [arm.name for arm in results.arms]
    tables = [
        Table(
            "Arms",
            ("Arm", "Win rate", "Bradley-Terry strength", "Significant errors per report"),
            [
                (
                    arm.name,
                    format_estimate(arm.win_rate, ".1%"),
                    *map(format_estimate, (arm.strength, arm.significant_errors)),
                )
                for arm in arms
            ],
        ),
        Table(
            "Head to head",
            ("Arm", *(f"against {name}" for name in names)),
            [(arm.name, *(format_estimate(arm.win_rates_against[name], ".1%") for name in names)) for arm in arms]
            if len(arms) > 2
            else [],
        ),
        Table(
            "Automatic measures",
            ("Measure", "Concordance with readers"),
            [(row.label, format_estimate(row.concordance, ".1%")) for row in results.measures if row.concordance],
        ),
        Table(
            "Selection rules",
            ("Rule", "Best", "Answers", "Expected of a random draft"),
            [
                (row.rule, f"{row.preferred_count:,}", f"{row.answer_count:,}", f"{row.expected_count:,.1f}")
                for row in results.rules
            ],
        ),
        Table(
            "Errors",
            ("Category", "Significant", "Not significant"),
            [
                (kind.label, *(f"{results.error_counts[kind, significant]:,}" for significant in (True, False)))
                for kind in (ErrorKind if results.error_counts else ())
            ],
        ),
        Table(
            "Readers",
            ("Reader", "Done", "Assigned", "Skipped", "Median seconds"),
            _list_readers(results),
        ),
    ]
    return [table for table in tables if table.rows]


def describe_protocol(protocol: Protocol) -> list[tuple[str, str]]:
    """Labels and values. It omits paths and endpoints, since a report is shared."""
    readers = ", ".join(protocol.readers) or "any reader"
    switches = {
        "Paraphrases within an arm merged": protocol.merge_paraphrases,
        "Reference shown": protocol.show_reference,
        "Model's choice revealed after answering": protocol.reveal_selection,
    }
    return [
        ("Arms", ", ".join(f"{arm.name} ({arm.kind})" for arm in protocol.arms) or "the server's first model"),
        ("Drafts per arm", str(protocol.drafts_per_arm)),
        *(
            [("Sampling", f"K = {protocol.k}, seed {protocol.seed}")]
            if any(arm.source for arm in protocol.arms)
            else []
        ),
        ("Readers", readers),
        ("Readers per study", str(protocol.readers_per_study or "all")),
        *((label, "yes" if value else "no") for label, value in switches.items()),
    ]


def _list_readers(results: ExperimentResults) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for progress in results.progress.readers:
        seconds = results.median_seconds.get(progress.reader)
        done = f"{progress.answered:,}" if progress.answered else "not started"
        skipped = f"{results.skip_counts[progress.reader]:,}"
        rows.append(
            (progress.reader, done, f"{progress.assigned:,}", skipped, "n/a" if seconds is None else f"{seconds:.0f}")
        )
    return rows
