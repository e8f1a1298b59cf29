"""Selection rules: pure functions that choose one of K drafts from their text."""

import random
from collections.abc import Mapping, Sequence

import numpy as np

from sdr_core.corpus.corpus import Corpus
from sdr_core.corpus.default import load_default_corpus
from sdr_core.errors import InputError
from sdr_core.reports.parser import parse_report
from sdr_core.scoring.distances import compute_distance_matrix
from sdr_core.selection.candidate import Candidate
from sdr_core.selection.results import Selection
from sdr_core.selection.vote import FindingVote
from sdr_core.settings import Rule, Settings


def select_candidate(candidates: Sequence[Candidate], corpus: Corpus, settings: Settings) -> Selection:
    """Apply `settings.rule`. Ties go to the lowest index."""
    if not candidates:
        raise InputError("candidates must not be empty.")
    indexes = _find_minima({i: (not c.report.texts, not c.is_complete) for i, c in enumerate(candidates)})
    if settings.rule is Rule.RANDOM:
        indexes = [random.Random(settings.seed).choice(indexes)]
    elif settings.rule is Rule.CLINICAL:
        vote = FindingVote(candidates, settings.threshold)
        indexes = _find_minima({i: vote.compute_penalties(candidates[i].report) for i in indexes})

    reports = [candidates[i].report for i in indexes]
    if len(set(reports)) == 1:
        return Selection(indexes[0], (None,) * len(candidates))
    if settings.rule is Rule.CONSENSUS:
        pairwise = compute_distance_matrix(reports, reports, settings.metric, settings.cost, corpus)
        distances = pairwise.sum(axis=1) / (len(reports) - 1)
    else:
        distances = corpus.compute_distances(reports, settings)
    # Rounding keeps floating-point summation order from breaking a tie.
    by_index = dict(zip(indexes, np.round(distances, 6).tolist(), strict=True))
    return Selection(min(by_index, key=by_index.__getitem__), tuple(map(by_index.get, range(len(candidates)))))


def select_report(texts: Sequence[str]) -> int:
    """The index of the report text that the default rule selects, with the default corpus."""
    if isinstance(texts, str) or not len(texts):
        raise InputError("texts must be a list of one or more report texts.")
    return select_candidate([Candidate(parse_report(text)) for text in texts], load_default_corpus(), Settings()).index


def _find_minima(keys: Mapping[int, tuple[object, ...]]) -> list[int]:
    minimum = min(keys.values())
    return [index for index, key in keys.items() if key == minimum]
