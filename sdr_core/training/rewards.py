"""Rewards for TRL's `GRPOTrainer`, or any trainer that calls `reward(completions=..., **columns)`.

A completion is a string or a list of chat messages. The dataset's `reference` column holds the radiologist's report,
as text under the headings Findings and Impression. Every reward is in [0, 1]. The set-distance rewards take an
optional `encoder` in place of the default one.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial, wraps
from itertools import islice
from statistics import fmean
from typing import Any

import numpy as np

from sdr_core import limits
from sdr_core.modeling.consistency import count_violations
from sdr_core.modeling.cue import Cue
from sdr_core.reports.assertions import find_contradictions, list_named_findings
from sdr_core.reports.claims import EXPECTED_DENIALS, list_denied_findings, list_reported_findings
from sdr_core.reports.parser import parse_report
from sdr_core.reports.report import Report, Section
from sdr_core.scoring.distances import compute_distance_matrix
from sdr_core.scoring.encoder import Encoder, get_default_encoder
from sdr_core.settings import Cost, Metric

type Completion = str | Sequence[dict[str, Any]]

_TEMPLATE = re.compile(r"Findings:.+\nImpression:.+", re.DOTALL)
_HEADING = re.compile(r"(findings|impression):", re.IGNORECASE)

FINDINGS_WEIGHT = 0.75
"""With a much lower weight, a correct finding in other wording can score below omitting it."""
FALSE_POSITIVE_WEIGHT = 1 / 3
"""The cost of a false finding relative to a missed one. At 1, omitting any uncertain finding maximizes the reward."""


def format_reward(completions: Sequence[Completion], **_: Any) -> list[float]:
    """1 for `Findings: ...` and then `Impression: ...` on a new line, each once and with a sentence. Otherwise 0.

    >>> format_reward(["Findings: Clear lungs.\\nImpression: Normal.", "Findings: Clear lungs."])
    [1.0, 0.0]
    """
    return [float(_follows_template(_get_text(completion))) for completion in completions]


def exact_match_reward(completions: Sequence[Completion], reference: Sequence[str], **_: Any) -> list[float]:
    """1 for the reference's own sentences in its own order, in any case and spacing. Otherwise 0."""
    drafts, references = ([str(_parse_completion(c)).casefold() for c in side] for side in (completions, reference))
    return [float(draft == expected) for draft, expected in zip(drafts, references, strict=True)]


def chamfer_reward(
    completions: Sequence[Completion], reference: Sequence[str], encoder: Encoder | None = None, **_: Any
) -> list[float]:
    """`1 - D`, with Chamfer's distance and the cosine cost, as published. A section that one side lacks scores 0."""
    return _compute_similarities(
        completions, reference, partial(_compute_cosine_distances, metric=Metric.CHAMFER), encoder
    )


def hausdorff_reward(
    completions: Sequence[Completion], reference: Sequence[str], encoder: Encoder | None = None, **_: Any
) -> list[float]:
    """`1 - D`, with Hausdorff's distance and the cosine cost, as published."""
    return _compute_similarities(
        completions, reference, partial(_compute_cosine_distances, metric=Metric.HAUSDORFF), encoder
    )


def clinical_reward(
    completions: Sequence[Completion], reference: Sequence[str], encoder: Encoder | None = None, **_: Any
) -> list[float]:
    """`1 - D`, where a quarter of `D` is Chamfer's distance with the clinical cost, and the rest is between findings.

    That part is `errors / (errors + hits + 1)`, with `errors = missed + invented / 3`: 0 if both name the same.
    A finding that the draft both names and denies is missed. An empty completion scores 0.
    """
    return _compute_similarities(completions, reference, _compute_clinical_distances, encoder)


def consistency_reward(completions: Sequence[Completion], cue: Sequence[Cue | None], **_: Any) -> list[float]:
    """`1 / (1 + n)`, where `n` sentences fail the consistency check against the `cue` column, if that is not `None`.

    >>> consistency_reward(["Findings: No effusion.\\nImpression: Indeterminate."] * 2, [Cue((), ("effusion",)), Cue()])
    [1.0, 0.5]
    """
    pairs = zip(map(_parse_completion, completions), cue, strict=True)
    return [bool(report.texts) / (1 + (count_violations(report, c) if c else 0)) for report, c in pairs]


def completeness_reward(completions: Sequence[Completion], cue: Sequence[Cue | None], **_: Any) -> list[float]:
    """1, less a fifth for each of `EXPECTED_DENIALS` that the `cue` column rules out and the Findings do not deny.

    Without it, omitting sentences is the easiest way to raise `consistency_reward`.

    >>> completeness_reward(["Findings: No effusion."] * 2, [Cue((), ("effusion", "pneumothorax")), None])
    [0.8, 1.0]
    """
    rewards = []
    for report, row_cue in zip(map(_parse_completion, completions), cue, strict=True):
        expected = set(EXPECTED_DENIALS).intersection(row_cue.ruled_out if row_cue else ())
        rewards.append(1 - len(expected - list_denied_findings(report.findings)) / len(EXPECTED_DENIALS))
    return rewards


REWARDS: dict[str, Callable[..., list[float]]] = {
    "format": format_reward,
    "exact": exact_match_reward,
    "chamfer": chamfer_reward,
    "hausdorff": hausdorff_reward,
    "clinical": clinical_reward,
    "consistency": consistency_reward,
    "completeness": completeness_reward,
}


def average_over_references(reward: Callable[..., list[float]]) -> Callable[..., list[float]]:
    """`reward`, averaged over each completion's list in the `references` column.

    >>> average_over_references(exact_match_reward)([["Findings: A.", "Findings: B."]], completions=["Findings: A."])
    [0.5]
    """

    @wraps(reward)
    def compute_mean(references: Sequence[Sequence[str]], **columns: Any) -> list[float]:
        rows = [row for row, texts in enumerate(references) for _ in texts]
        columns |= {name: [column[row] for row in rows] for name, column in columns.items() if isinstance(column, list)}
        values = iter(reward(reference=[text for texts in references for text in texts], **columns))
        return [fmean(islice(values, len(texts))) for texts in references]

    return compute_mean


def _compute_similarities(
    completions: Sequence[Completion],
    references: Sequence[str],
    distances: Callable[[list[Report], Report, Encoder], np.ndarray],
    encoder: Encoder | None,
) -> list[float]:
    """`1 - distance`. Embeds all sentences in one batch, then scores each group against its reference."""
    pairs = list(zip(map(_get_text, completions), references, strict=True))
    reports = {text: _parse_completion(text) for text in dict.fromkeys(text for pair in pairs for text in pair)}
    encoder = encoder or get_default_encoder()
    encoder.encode(list(dict.fromkeys(text for report in reports.values() for text in report.texts)))
    groups = defaultdict(list)
    for draft, reference in dict.fromkeys(pairs):
        groups[reference].append(draft)
    rewards: dict[tuple[str, str], float] = {}
    for reference, drafts in groups.items():
        measured = distances([reports[draft] for draft in drafts], reports[reference], encoder)
        rewards |= {(draft, reference): 1 - float(d) for draft, d in zip(drafts, measured, strict=True)}
    return [rewards[pair] for pair in pairs]


def _compute_cosine_distances(drafts: list[Report], reference: Report, encoder: Encoder, metric: Metric) -> np.ndarray:
    return compute_distance_matrix([reference], drafts, metric, Cost.COSINE, encoder)[0]


def _compute_clinical_distances(drafts: list[Report], reference: Report, encoder: Encoder) -> np.ndarray:
    wording = compute_distance_matrix([reference], drafts, Metric.CHAMFER, Cost.CLINICAL, encoder)[0]
    findings = np.array([compute_findings_distance(draft, reference) for draft in drafts])
    return (1 - FINDINGS_WEIGHT) * wording + FINDINGS_WEIGHT * findings


def compute_findings_distance(draft: Report, reference: Report) -> float:
    """The part of `clinical_reward`'s distance that is between the sets of named findings."""
    if reference.texts and not draft.texts:
        return 1
    actual = list_named_findings(reference.texts)
    contradicted = find_contradictions(draft.texts) - find_contradictions(reference.texts)
    hits = (list_named_findings(draft.texts) & actual) - contradicted
    errors = len(actual - hits) + FALSE_POSITIVE_WEIGHT * len(list_reported_findings(draft) - actual)
    return errors / (errors + len(hits) + 1)


def _follows_template(text: str) -> bool:
    has_headings = len(_HEADING.findall(text)) == len(Section) and _TEMPLATE.fullmatch(text.strip())
    return bool(has_headings) and all(map(_parse_completion(text).get_section, Section))


def _parse_completion(completion: Completion) -> Report:
    """Truncates, so that an overlong completion gets a low reward instead of raising `InputError`."""
    return parse_report(_get_text(completion)[: limits.REPORT_CHARACTERS])


def _get_text(completion: Completion) -> str:
    content = completion if isinstance(completion, str) else completion[-1]["content"]
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
