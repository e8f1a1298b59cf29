from dataclasses import replace

import pytest

from sdr_app.services.results import ReviewerResult, compute_review_results, compute_rule_picks
from sdr_core.drafting.events import Finished
from sdr_core.generators.protocol import DraftStatus
from sdr_core.reports.report import Report
from sdr_core.settings import Rule
from tests.app.store.samples import EFFUSION, NORMAL, add_film, add_review, add_run, events_of


def test_only_the_latest_revision_of_a_review_counts(store):
    assert compute_review_results(store) == []
    run = add_run(store, add_film(store))
    add_review(store, run, "a", findings="Wholly other words.")
    add_review(store, run, "a", based_on=1)
    add_review(store, run, "b", findings=EFFUSION.findings[0], impression=EFFUSION.impression[0])
    expected = [ReviewerResult("a", 1, 60, 0, pytest.approx(2 / 11)), ReviewerResult("b", 1, 30, 1, 0)]
    assert compute_review_results(store) == expected


def test_each_rule_makes_its_own_pick():
    from sdr_core.corpus.corpus import Corpus

    corpus = Corpus.build({"r1": NORMAL, "r2": NORMAL}, "normal only")
    picks = compute_rule_picks(events_of(EFFUSION, NORMAL, EFFUSION, EFFUSION), corpus)
    assert set(picks) == set(Rule)
    assert picks[Rule.CORPUS] == 1 != picks[Rule.CLINICAL]


def test_a_truncated_draft_that_reached_its_impression_votes_as_it_does_in_the_run():
    from sdr_core.corpus.corpus import Corpus

    corpus = Corpus.build({"r1": NORMAL}, "normal only")
    terse = Report(("The bones look intact.",), ("Stable chest.",))
    events = [
        replace(event, status=DraftStatus.TRUNCATED) if isinstance(event, Finished) and event.draft >= 3 else event
        for event in events_of(EFFUSION, EFFUSION, NORMAL, terse, terse)
    ]
    # Three drafts do not name the effusion, which outvotes the two that do.
    assert compute_rule_picks(events, corpus)[Rule.CLINICAL] == 2
