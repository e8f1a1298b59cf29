"""One section of a corpus: its distinct sentences, their vectors, and the reports that contain them."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
from tqdm import tqdm

from sdr_core.reports.report import Report, Section
from sdr_core.scoring.distances import index_sentences
from sdr_core.scoring.encoder import DIMENSIONS, Encoder

MAX_EXACT_SENTENCES = 8_192
"""Up to this many sentences, each has its own cell, and search is exact."""
SINGLETON_CELLS = 2_048
"""In a larger section, the number of most frequent sentences that keep their own cells."""
SHARED_CELLS = 2_048
"""The number of k-means cells for the other sentences."""
BATCH_SIZE = 512
MAX_ZERO_COMPONENTS = 16
"""In float16, a few components of every embedding underflow to 0. More than this many means zeroed bytes."""


@dataclass(frozen=True, eq=False)
class SectionIndex:
    texts: Sequence[str]
    vectors: np.ndarray
    """float16, `[sentences, DIMENSIONS]`."""
    members: np.ndarray
    """The concatenated sentence ids of all reports."""
    bounds: np.ndarray
    """Report `r` contains `members[bounds[r] : bounds[r + 1]]`."""
    cells: np.ndarray
    """The inverted-file cell of each sentence."""
    centroids: np.ndarray
    """float32, `[cells, DIMENSIONS]`."""

    @classmethod
    def build(cls, reports: Sequence[Report], section: Section, encoder: Encoder) -> SectionIndex:
        texts, sets = index_sentences(reports, section)
        members = np.array([sentence_id for ids in sets for sentence_id in ids], np.int32)
        bounds = np.cumsum([0, *map(len, sets)])
        vectors = _embed_texts(texts, encoder, f"Embedding {section}")
        return cls(texts, vectors, members, bounds, *_assign_cells(vectors, np.bincount(members)))

    def is_well_formed(self) -> bool:
        """Whether the arrays have the invariants that `build` gives them, which a zeroed block breaks."""
        sizes = np.diff(self.bounds, prepend=0)
        if sizes.min(initial=0) < 0 or sizes.sum() != len(self.members) or len(self.cells) != len(self.texts):
            return False
        report_indexes = np.repeat(np.arange(len(sizes)), sizes)
        return (
            np.array_equal(np.unique(self.members), np.arange(len(self.texts)))
            and np.array_equal(np.unique(self.cells), np.arange(len(self.centroids)))
            and not np.any((np.diff(self.members) == 0) & (np.diff(report_indexes) == 0))
            and all(
                np.count_nonzero(matrix[start : start + BATCH_SIZE] == 0, axis=1).max() <= MAX_ZERO_COMPONENTS
                for matrix in (self.vectors, self.centroids)
                for start in range(0, len(matrix), BATCH_SIZE)
            )
        )

    @cached_property
    def sentence_ids(self) -> dict[str, int]:
        return {text: sentence_id for sentence_id, text in enumerate(self.texts)}

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of reports that contain each sentence."""
        return np.bincount(self.members)

    @cached_property
    def first_reports(self) -> np.ndarray:
        """The index of the first report that contains each sentence."""
        return np.searchsorted(self.bounds, np.unique(self.members, return_index=True)[1], side="right") - 1

    def gather_members(self, report_indexes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The concatenated sentence ids of these reports, and each report's sentence count."""
        starts = self.bounds[report_indexes]
        sizes = self.bounds[report_indexes + 1] - starts
        return self.members[np.repeat(starts - (np.cumsum(sizes) - sizes), sizes) + np.arange(sizes.sum())], sizes

    def search_neighbours(self, query: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The ids of at most `count` sentences nearest to the vector `query`, and their cosine similarities."""
        with _import_faiss() as faiss:
            similarity, ids = self._ivf_index.search(query[None], count, params=faiss.SearchParametersIVF(nprobe=count))
        # FAISS pads the result with the id -1.
        return ids[ids >= 0], similarity[ids >= 0]

    @cached_property
    def _ivf_index(self) -> Any:
        """Built from the stored cells, so that a corpus holds no FAISS file. Call it inside `_import_faiss`."""
        import faiss.contrib.ivf_tools

        index: Any = faiss.index_factory(DIMENSIONS, f"IVF{len(self.centroids)},SQfp16", faiss.METRIC_INNER_PRODUCT)
        index.quantizer.add(self.centroids)
        index.by_residual, index.is_trained = False, True
        for start in range(0, len(self.vectors), BATCH_SIZE):
            rows = slice(start, start + BATCH_SIZE)
            faiss.contrib.ivf_tools.add_preassigned(index, np.float32(self.vectors[rows]), np.int64(self.cells[rows]))
        return index


def _embed_texts(texts: list[str], encoder: Encoder, description: str) -> np.ndarray:
    vectors = np.empty((len(texts), DIMENSIONS), np.float16)
    by_length = sorted(range(len(texts)), key=lambda row: len(texts[row]))
    with tqdm(total=len(texts), desc=description, unit=" sentences", delay=1) as progress:
        for start in range(0, len(texts), BATCH_SIZE):
            rows = by_length[start : start + BATCH_SIZE]
            vectors[rows] = encoder.encode([texts[row] for row in rows])
            progress.update(len(rows))
    return vectors


def _assign_cells(vectors: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cell of each sentence, and the centroid of each cell."""
    if len(vectors) <= MAX_EXACT_SENTENCES:
        return np.arange(len(vectors), dtype=np.int32), vectors.astype(np.float32)
    common, rare = np.split(np.argsort(-counts, kind="stable"), [SINGLETON_CELLS])
    with _import_faiss() as faiss:
        kmeans = faiss.Kmeans(DIMENSIONS, SHARED_CELLS, niter=8, seed=0, min_points_per_centroid=1)
        kmeans.train(vectors[np.random.default_rng(0).permutation(rare)[: 24 * SHARED_CELLS]].astype(np.float32))
        parts = np.array_split(rare, len(rare) // 16_384 + 1)
        nearest = np.concatenate([kmeans.assign(vectors[part].astype(np.float32))[1] for part in parts])
    used, shared = np.unique(nearest, return_inverse=True)
    cells = np.empty(len(vectors), np.int32)
    cells[common], cells[rare] = np.arange(SINGLETON_CELLS), SINGLETON_CELLS + shared
    return cells, np.concatenate([vectors[common], kmeans.centroids[used]])


@contextmanager
def _import_faiss() -> Iterator[ModuleType]:
    """FAISS on one thread.

    It ships an OpenMP runtime of its own. On macOS that and torch's crash if both start threads, and elsewhere its
    idle workers compete for cores with the model.
    """
    if sys.platform == "darwin":
        os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
    import faiss

    thread_count = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield faiss
    finally:
        faiss.omp_set_num_threads(thread_count)
