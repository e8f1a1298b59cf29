"""Summary statistics of the latest revision of each review, and each selection rule's pick from a run."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from statistics import fmean, median

from sdr_app.store.store import Store
from sdr_core.drafting.events import Event
from sdr_core.drafting.run import Run
from sdr_core.settings import Rule
lazy from sdr_core.corpus.corpus import Corpus
lazy from sdr_core.drafting.loop import build_candidates
lazy from sdr_core.selection.rules import select_candidate


@dataclass(frozen=True)
class ReviewerResult:
    reader: str
    review_count: int
    median_seconds: float
    unedited_count: int
    """The reviews that kept their draft word for word."""
    edit_distance: float | None
    """The mean of `Review.edit_distance`, over the reviews that started from a draft."""


def compute_review_results(store: Store) -> list[ReviewerResult]:
    reviews_by_reader = defaultdict(list)
    for review in store.readings.list_reviews():
        reviews_by_reader[review.reader].append(review)
    results = []
    for reader, reviews in sorted(reviews_by_reader.items()):
        distances = [distance for review in reviews if (distance := review.edit_distance) is not None]
        seconds = median(review.seconds for review in reviews)
        mean_distance = fmean(distances) if distances else None
        results.append(ReviewerResult(reader, len(reviews), seconds, distances.count(0), mean_distance))
    return results


def compute_rule_picks(events: Iterable[Event], corpus: Corpus) -> dict[Rule, int]:
    """The draft that each rule selects from an unpruned run. It is stored with the run, so results need no model."""
    run = Run.of(events)
    candidates = build_candidates(run)
    return {rule: select_candidate(candidates, corpus, replace(run.started.settings, rule=rule)).index for rule in Rule}
