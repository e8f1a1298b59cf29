"""The distance from drafts to a corpus, without computing the distance to every report.

For `min` and `knn`, three stages filter the reports for each draft:

1. Screen all of them by half of Chamfer's distance, report to draft, between cells: one sparse product.
2. Estimate the whole distance to the best `SCREENED_REPORTS`, still between cells and with the cosine cost.
3. Compute the exact distance to a shortlist of those, with `settings.cost`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, hstack

from sdr_core.corpus.index import SectionIndex
from sdr_core.reports.report import Report, Section, Sentence
from sdr_core.scoring.costs import compute_pair_costs
from sdr_core.scoring.distances import compute_set_distances, index_sentences
from sdr_core.scoring.encoder import Encoder
from sdr_core.settings import Aggregate, Cost, Metric, Settings

SCREENED_REPORTS = 1_024
SHORTLIST_SIZE = 32
"""The number of exact distances that are computed in addition to those that the aggregate needs."""
RESCORE_MARGIN = 0.015
RESCORE_SIZE = 320
"""If cells are shared, drafts within `RESCORE_MARGIN` of the nearest are rescored against this many reports."""
SAMPLE_SIZE = 256
"""The mean distance to a larger corpus is taken over this many reports, evenly spaced."""


class _ReportBatch:
    """One section of some corpus reports, as the columns of a cost matrix."""

    def __init__(self, index: SectionIndex, reports: np.ndarray) -> None:
        ids, self.sizes = index.gather_members(reports)
        distinct, self._columns = np.unique(ids, return_inverse=True)
        self._texts = [index.texts[sentence_id] for sentence_id in distinct.tolist()]
        self._vectors = index.vectors[distinct].astype(np.float32)

    def compute_costs(self, texts: list[str], vectors: np.ndarray, cost: Cost) -> np.ndarray:
        # `@` would wake BLAS threads, which keep spinning on the cores that the next forward pass needs.
        similarity = np.vecdot(vectors[:, None], self._vectors)
        return compute_pair_costs(texts, self._texts, similarity, cost).take(self._columns, axis=1)


@dataclass(frozen=True)
class _Query:
    """One section of one draft."""

    index: SectionIndex
    texts: list[str]
    vectors: np.ndarray
    cell_costs: np.ndarray

    def compute_nearest_costs(self) -> np.ndarray:
        """From each cell, and last from an empty section. An empty set costs 2, since it stands for both halves."""
        if not self.texts:
            return np.append(np.full(len(self.index.centroids), 2), 0)
        return np.append(self.cell_costs.min(axis=0), np.float32(2))

    def estimate_distances(self, reports: np.ndarray, metric: Metric) -> np.ndarray:
        ids, sizes = self.index.gather_members(reports)
        return compute_set_distances(self.cell_costs.take(self.index.cells[ids], axis=1), sizes, metric)

    def compute_distances(self, reports: np.ndarray, settings: Settings) -> np.ndarray:
        batch = _ReportBatch(self.index, reports)
        costs = batch.compute_costs(self.texts, self.vectors, settings.cost)
        return compute_set_distances(costs, batch.sizes, settings.metric)


class ReportSearch:
    def __init__(self, indexes: Mapping[Section, SectionIndex]) -> None:
        self._indexes = indexes
        self._report_count = len(indexes[Section.FINDINGS].bounds) - 1

    def compute_sentence_distance(self, sentence: Sentence, vector: np.ndarray, cost: Cost) -> float:
        batch = self._samples[sentence.section]
        costs, sizes = batch.compute_costs([sentence.text], vector[None], cost)[0], batch.sizes[batch.sizes > 0]
        return float(np.minimum.reduceat(costs, np.cumsum(sizes) - sizes).mean()) if len(sizes) else 1.0

    def compute_distances(self, drafts: Sequence[Report], settings: Settings, encoder: Encoder) -> np.ndarray:
        if settings.aggregate is Aggregate.MEAN:
            return np.mean([self._compute_mean_distances(drafts, s, settings, encoder) for s in Section], axis=0)
        by_section = [_build_queries(drafts, section, index, encoder) for section, index in self._indexes.items()]
        queries = list(zip(*by_section, strict=True))
        count = 1 if settings.aggregate is Aggregate.MIN else settings.neighbours
        ranked = [
            reports[np.argsort(sum(query.estimate_distances(reports, settings.metric) for query in draft))]
            for draft, reports in zip(queries, self._screen_reports(queries), strict=True)
        ]

        def score_draft(draft: int, size: int) -> float:
            by_section = [query.compute_distances(ranked[draft][:size], settings) for query in queries[draft]]
            return np.sort(np.mean(by_section, axis=0))[:count].mean()

        distances = np.array([score_draft(draft, count + SHORTLIST_SIZE) for draft in range(len(drafts))])
        close = np.flatnonzero(distances <= distances.min() + RESCORE_MARGIN).tolist()
        if len(close) > 1 and any(len(index.centroids) < len(index.texts) for index in self._indexes.values()):
            distances[close] = [score_draft(draft, RESCORE_SIZE) for draft in close]
        return distances

    def _compute_mean_distances(
        self, drafts: Sequence[Report], section: Section, settings: Settings, encoder: Encoder
    ) -> list[float]:
        batch, (texts, sets) = self._samples[section], index_sentences(drafts, section)
        costs = batch.compute_costs(texts, encoder.encode(texts), settings.cost)
        return [compute_set_distances(costs[rows], batch.sizes, settings.metric).mean() for rows in sets]

    @cached_property
    def _samples(self) -> dict[Section, _ReportBatch]:
        reports = np.linspace(0, self._report_count, min(self._report_count, SAMPLE_SIZE), endpoint=False, dtype=int)
        return {section: _ReportBatch(index, reports) for section, index in self._indexes.items()}

    def _screen_reports(self, queries: Sequence[Sequence[_Query]]) -> list[np.ndarray]:
        if self._report_count <= SCREENED_REPORTS:
            return [np.arange(self._report_count)] * len(queries)
        nearest = [np.concatenate([query.compute_nearest_costs() for query in draft]) for draft in queries]
        halves = self._cell_fractions @ np.stack(nearest, axis=1, dtype=np.float32)
        return [np.argpartition(half, SCREENED_REPORTS)[:SCREENED_REPORTS] for half in halves.T]

    @cached_property
    def _cell_fractions(self) -> csr_array:
        """`[reports, columns of compute_nearest_costs]`: the fraction of a section's sentences in each cell."""
        parts = []
        for index in self._indexes.values():
            sizes = np.diff(index.bounds)
            fractions = 1 / np.repeat(sizes, sizes), index.cells[index.members], index.bounds
            parts += [csr_array(fractions, shape=(len(sizes), len(index.centroids))), csr_array(sizes[:, None] == 0)]
        return hstack(parts, format="csr", dtype=np.float32)


def _build_queries(drafts: Sequence[Report], section: Section, index: SectionIndex, encoder: Encoder) -> list[_Query]:
    texts, sets = index_sentences(drafts, section)
    vectors = encoder.encode(texts)
    cell_costs = (1 - vectors @ index.centroids.T) / 2
    return [_Query(index, [texts[row] for row in rows], vectors[rows], cell_costs[rows]) for rows in sets]
