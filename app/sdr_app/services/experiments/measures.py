"""Automatic measures of each answered draft against its study's reference report."""

from itertools import batched

from tqdm import tqdm

from sdr_app.store.items import Item
from sdr_app.store.readings import ExperimentRecord
from sdr_app.store.store import Store
from sdr_core.reports.report import Report
from sdr_core.settings import Cost, Metric
lazy from sdr_core.evaluation.metrics.bertscore import compute_bert_scores
lazy from sdr_core.scoring.distances import compute_distance_matrix

MEASURE_LABELS = {
    "chamfer": "Chamfer",
    "hausdorff": "Hausdorff",
    "clinical": "Clinical distance",
    "bertscore": "BERTScore",
}
"""By the key in `Item.measures`. A higher BERTScore is better, and a lower distance."""
_DISTANCES = {
    "chamfer": (Metric.CHAMFER, Cost.COSINE),
    "hausdorff": (Metric.HAUSDORFF, Cost.COSINE),
    "clinical": (Metric.CHAMFER, Cost.CLINICAL),
}
_BATCH_SIZE = 32


def list_unmeasured_items(record: ExperimentRecord) -> list[Item]:
    return [item for item in record.items.values() if item.reference and item.measures is None]


def compute_missing_measures(store: Store, record: ExperimentRecord) -> None:
    """Store the measures of the answered items that lack them. It loads two models, unless there is no such item."""
    batches = list(batched(list_unmeasured_items(record), _BATCH_SIZE, strict=False))
    for items in tqdm(batches, "Automatic measures", unit=" batches", leave=False, disable=None):
        pairs = [(draft.report, item.reference or Report()) for item in items for draft in item.drafts]
        bert_scores = iter(compute_bert_scores(*zip(*pairs, strict=True)).tolist())
        measures = {
            item.id: [row | {"bertscore": next(bert_scores)} for row in _compute_distances(item)] for item in items
        }
        store.experiments.save_measures(measures)


def _compute_distances(item: Item) -> list[dict[str, float]]:
    reports, reference = [draft.report for draft in item.drafts], item.reference or Report()
    columns = {key: compute_distance_matrix(reports, [reference], *arguments) for key, arguments in _DISTANCES.items()}
    return [{key: float(column[index, 0]) for key, column in columns.items()} for index in range(len(reports))]
