"""The reports that drafts are compared with."""

import copy
import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path, PurePath

import numpy as np

from sdr_core.corpus import storage
from sdr_core.corpus.index import SectionIndex
from sdr_core.corpus.match import Match
from sdr_core.corpus.search import ReportSearch
from sdr_core.errors import InputError
from sdr_core.reports.report import Report, Section, Sentence
from sdr_core.scoring.costs import compute_pair_costs, has_conflict
from sdr_core.scoring.encoder import DIMENSIONS, Encoder, get_default_encoder
from sdr_core.settings import Cost, Settings, parse_enum

RERANKED_NEIGHBOURS = 32
"""A match has the lowest cost among this many nearest sentences by cosine similarity."""
NO_MATCH = Match("", "", 1.0)
"""The match of a sentence whose neighbours all belong to excluded reports."""


class Corpus:
    """Immutable, and safe to share between threads."""

    def __init__(
        self,
        name: str,
        report_ids: Sequence[str],
        indexes: Mapping[Section, SectionIndex],
        encoder: Encoder | None = None,
    ) -> None:
        self.name = name
        self.report_ids = tuple(report_ids)
        self._indexes = indexes
        self._encoder = encoder
        self._search = ReportSearch(indexes)
        self._excluded_reports: list[int] = []
        self._get_sentence_distance = lru_cache(2**14)(self._compute_sentence_distance)

    @classmethod
    def build(cls, reports: Mapping[str, Report], name: str, encoder: Encoder | None = None) -> Corpus:
        """Embed `reports`, which are keyed by id. Empty reports are skipped."""
        nonempty = {report_id: report for report_id, report in reports.items() if report.texts}
        if not nonempty:
            raise InputError("A corpus needs at least one report that contains a sentence.")
        indexes = {s: SectionIndex.build(list(nonempty.values()), s, encoder or get_default_encoder()) for s in Section}
        return cls(name, list(nonempty), indexes, encoder)

    @classmethod
    def open(cls, directory: Path, encoder: Encoder | None = None) -> Corpus:
        """`encoder` must be the one that built it."""
        return cls(*storage.read_corpus(Path(directory)), encoder)

    def save(self, directory: Path) -> None:
        """Write to a new or empty directory, or replace another corpus."""
        storage.write_corpus(Path(directory), self.name, self.report_ids, self._indexes)

    def get_report(self, report_id: str) -> Report:
        if report_id not in self._report_indexes:
            raise InputError(f"The corpus {self.name} has no report {report_id!r}.")
        rows = np.array([self._report_indexes[report_id]])
        return Report(
            *(tuple(index.texts[i] for i in index.gather_members(rows)[0]) for index in self._indexes.values())
        )

    def exclude_study(self, *identifiers: str | None) -> Corpus:
        """A view whose matches never come from a report whose id is one of `identifiers`, or a word in one.

        Open-i's file names may start with the bare number, so `12_IM-0133.png` excludes CXR12.
        """
        keys = set()
        for identifier in filter(None, identifiers):
            path = PurePath(identifier)
            keys |= {identifier, path.stem, *re.findall(r"[^\W_]+", identifier)}
            keys |= {f"CXR{number}" for number in re.findall(r"^(\d+)_", path.name)}
        excluded = [self._report_indexes[key] for key in keys if key in self._report_indexes]
        view = copy.copy(self)
        view._excluded_reports = [*self._excluded_reports, *excluded]
        return view

    def list_sentences(self, section: Section) -> Sequence[str]:
        """The distinct sentences of `section`."""
        return self._indexes[section].texts

    def get_sentence_counts(self, section: Section) -> np.ndarray:
        """The number of reports that contain each of `list_sentences(section)`."""
        return self._indexes[section].counts

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Look up the vectors of corpus sentences, and embed only the others."""
        vectors = np.empty((len(texts), DIMENSIONS), np.float32)
        missing = []
        for row, text in enumerate(texts):
            if index := next((index for index in self._indexes.values() if text in index.sentence_ids), None):
                vectors[row] = index.vectors[index.sentence_ids[text]]
            else:
                missing.append(row)
        if missing:
            vectors[missing] = (self._encoder or get_default_encoder()).encode([texts[row] for row in missing])
        return vectors

    def match_sentences(self, sentences: Sequence[Sentence], cost: Cost) -> list[Match]:
        """The nearest corpus sentence to each. A sentence that the corpus contains needs no search."""
        # One batch fills the encoder's cache, since each forward pass reads all the weights.
        self.encode([sentence.text for sentence in sentences])
        return [self._find_exact_match(s) or next(iter(self.find_nearest(s, 1, cost)), NO_MATCH) for s in sentences]

    def find_nearest(self, sentence: Sentence, count: int, cost: Cost) -> list[Match]:
        """At most `count` sentences of the same section, nearest first."""
        index = self._get_search_index(sentence.section)
        ids, similarity = index.search_neighbours(self.encode([sentence.text])[0], max(count, RERANKED_NEIGHBOURS))
        texts = [index.texts[sentence_id] for sentence_id in ids]
        costs = compute_pair_costs([sentence.text], texts, similarity[None], parse_enum(Cost, cost))[0]
        sources = ((i, self._find_source(index, ids[i])) for i in np.argsort(costs, kind="stable"))
        matches = (
            Match(texts[i], report_id, float(costs[i]), has_conflict(sentence.text, texts[i]))
            for i, report_id in sources
            if report_id is not None
        )
        return list(islice(matches, count))

    def compute_sentence_distance(self, sentence: Sentence, cost: Cost) -> float:
        """The cost from `sentence` to its nearest sentence in a report, averaged over the reports with its section.

        It is that sentence's term in the draft-to-report half of the mean Chamfer distance to the corpus.
        """
        return self._get_sentence_distance(sentence, cost)

    def compute_distances(self, reports: Sequence[Report], settings: Settings) -> np.ndarray:
        """Each report's distance to the corpus, by the metric, cost and aggregate of `settings`."""
        distinct = list(dict.fromkeys(reports))
        distances = dict(zip(distinct, self._search.compute_distances(distinct, settings, self), strict=True))
        return np.array([distances[report] for report in reports])

    @cached_property
    def _report_indexes(self) -> dict[str, int]:
        return {report_id: index for index, report_id in enumerate(self.report_ids)}

    def _get_search_index(self, section: Section) -> SectionIndex:
        """If no report has `section`, the other section is searched, so that every sentence gets a match."""
        return next(index for index in (self._indexes[section], *self._indexes.values()) if index.texts)

    def _compute_sentence_distance(self, sentence: Sentence, cost: Cost) -> float:
        return self._search.compute_sentence_distance(sentence, self.encode([sentence.text])[0], cost)

    def _find_exact_match(self, sentence: Sentence) -> Match | None:
        index = self._get_search_index(sentence.section)
        sentence_id = index.sentence_ids.get(sentence.text)
        report_id = None if sentence_id is None else self._find_source(index, sentence_id)
        return None if report_id is None else Match(sentence.text, report_id, 0.0)

    def _find_source(self, index: SectionIndex, sentence_id: int) -> str | None:
        """The id of the first report that contains the sentence and is not excluded."""
        reports = index.first_reports[sentence_id : sentence_id + 1]
        if reports[0] in self._excluded_reports:
            reports = np.searchsorted(index.bounds, np.flatnonzero(index.members == sentence_id), side="right") - 1
        return next((self.report_ids[report] for report in reports if report not in self._excluded_reports), None)
