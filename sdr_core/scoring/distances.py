"""Set distances between reports. Selection, pruning, evaluation and the training rewards all use them."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from sdr_core.reports.parser import parse_report
from sdr_core.reports.report import Report, Section
from sdr_core.scoring.costs import compute_pair_costs
from sdr_core.scoring.encoder import Encoder, get_default_encoder, get_float32_encoder
from sdr_core.settings import Cost, Metric, parse_enum


def compute_chamfer(costs: np.ndarray, starts: Sequence[int] | np.ndarray = (0,)) -> np.ndarray:
    """Each sentence's cost to its nearest on the other side: the mean per side, and the two means averaged.

    The rows of `costs` are one set. Its columns are other sets, concatenated, which begin at `starts`, and the result
    has a distance for each.

    >>> costs = np.array([[0.0, 0.5, 0.25], [1.0, 0.75, 0.5]])
    >>> compute_chamfer(costs)  # ((0 + 0.5) / 2 + (0 + 0.5 + 0.25) / 3) / 2
    array([0.25])
    >>> compute_chamfer(costs, starts=[0, 1])  # ((0 + 1) / 2 + 0) / 2, and ((0.25 + 0.5) / 2 + (0.5 + 0.25) / 2) / 2
    array([0.25 , 0.375])
    """
    forward = np.minimum.reduceat(costs, starts, axis=1).mean(axis=0)
    backward = np.add.reduceat(costs.min(axis=0), starts) / np.diff(starts, append=costs.shape[1])
    return (forward + backward) / 2


def compute_hausdorff(costs: np.ndarray, starts: Sequence[int] | np.ndarray = (0,)) -> np.ndarray:
    """The largest of those nearest costs, over both sides.

    >>> compute_hausdorff(np.array([[0.0, 0.5, 0.25], [1.0, 0.75, 0.5]]), starts=[0, 1])
    array([1. , 0.5])
    """
    forward = np.minimum.reduceat(costs, starts, axis=1).max(axis=0)
    return np.maximum(forward, np.maximum.reduceat(costs.min(axis=0), starts))


def compute_set_distances(costs: np.ndarray, sizes: np.ndarray, metric: Metric) -> np.ndarray:
    """From the set of rows to each set of columns. Two empty sets are 0 apart, and one is 1 from any other.

    >>> compute_set_distances(np.array([[0.25]]), np.array([0, 1]), Metric.CHAMFER)
    array([1.  , 0.25])
    """
    is_nonempty = sizes > 0
    if not len(costs):
        return is_nonempty.astype(float)
    distances = np.ones(len(sizes))
    compute = compute_chamfer if metric is Metric.CHAMFER else compute_hausdorff
    distances[is_nonempty] = compute(costs, (np.cumsum(sizes) - sizes)[is_nonempty])
    return distances


def compute_text_costs(a: list[str], b: list[str], cost: Cost, encoder: Encoder) -> np.ndarray:
    """`[len(a), len(b)]`: the cost between each pair of sentences."""
    a_vectors, b_vectors = np.split(encoder.encode(a + b), [len(a)])
    return compute_pair_costs(a, b, a_vectors @ b_vectors.T, cost)


def compute_distance_matrix(
    a: Sequence[Report], b: Sequence[Report], metric: str, cost: str, encoder: Encoder | None = None
) -> np.ndarray:
    """`[len(a), len(b)]`: the mean of the Findings and the Impression distance. A repeated sentence counts once."""
    metric, cost, encoder = parse_enum(Metric, metric), parse_enum(Cost, cost), encoder or get_default_encoder()
    total = np.zeros((len(a), len(b)))
    for section in Section:
        (left, rows), (right, columns) = index_sentences(a, section), index_sentences(b, section)
        costs = compute_text_costs(left, right, cost, encoder)[:, list(chain(*columns))]
        sizes = np.array([len(ids) for ids in columns], int)
        for report_index, ids in enumerate(rows):
            total[report_index] += compute_set_distances(costs[ids], sizes, metric)
    return total / len(Section)


def index_sentences(reports: Sequence[Report], section: Section) -> tuple[list[str], list[list[int]]]:
    """The distinct sentences of a section, and each report's indexes into them.

    >>> index_sentences([Report(("A.", "B.", "A.")), Report(), Report(("B.",))], Section.FINDINGS)
    (['A.', 'B.'], [[0, 1], [], [1]])
    """
    indexes: dict[str, int] = {}
    sets = [[indexes.setdefault(text, len(indexes)) for text in dict.fromkeys(r.get_section(section))] for r in reports]
    return list(indexes), sets


def report_distance(a: str, b: str, metric: str = Metric.CHAMFER, cost: str = Cost.CLINICAL) -> float:
    """The distance between two report texts, from 0 for the same sentences to 1."""
    return compute_distance_matrix([parse_report(a)], [parse_report(b)], metric, cost, get_float32_encoder()).item()
