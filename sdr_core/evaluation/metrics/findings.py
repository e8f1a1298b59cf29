"""Agreement between the findings that reports name and the true findings."""

from collections.abc import Collection, Sequence, Set

import numpy as np

from sdr_core.evaluation.metrics.bootstrap import RatioTerms
from sdr_core.reports.vocabulary import F1_FINDINGS


def count_detections(named: Set[str], truth: Set[str], findings: Collection[str] = F1_FINDINGS) -> RatioTerms:
    """Specificity is the share of studies with none of `findings` whose report names none."""
    predicted, actual = ({finding for finding in findings if finding in side} for side in (named, truth))
    hit_count = len(predicted & actual)
    return {
        "precision": (hit_count, len(predicted)),
        "recall": (hit_count, len(actual)),
        "f1": (2 * hit_count, len(predicted) + len(actual)),
        "specificity": (not actual and not predicted, not actual),
    }


def compute_finding_scores(named: Sequence[Set[str]], truths: Sequence[Set[str]]) -> dict[str, float]:
    """Micro-averages over one or more studies. A metric whose denominator is 0 is 0.

    >>> compute_finding_scores([{"edema", "effusion"}, set(), {"opacity"}], [{"edema"}, set(), set()])
    {'precision': 0.3333333333333333, 'recall': 1.0, 'f1': 0.5, 'specificity': 0.5}
    """
    studies = [count_detections(*pair) for pair in zip(named, truths, strict=True)]
    totals = {name: np.sum([terms[name] for terms in studies], axis=0) for name in studies[0]}
    return {name: float(numerator / max(denominator, 1)) for name, (numerator, denominator) in totals.items()}
