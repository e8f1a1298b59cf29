import pytest

from sdr_app.store.errors import NotFoundError
from sdr_core.corpus.match import Match
from sdr_core.drafting.events import Finished, Matched, Pruned
from sdr_core.generators.protocol import DraftStatus
from sdr_core.reports.report import Section
from tests.app.store.samples import EFFUSION, NORMAL, add_film, add_run, events_of


def test_a_run_round_trips(store):
    study, events = add_film(store), events_of(NORMAL, EFFUSION, winner=1)
    older, run = add_run(store, study), store.runs.save(study.film.id, events, "a")
    assert store.runs.get_events(run.id, "b") == events
    assert (run.started, run.winner, run.drafts[1].report) == (events[0], 1, EFFUSION)
    assert store.runs.list_for_study(study.id, "b") == [run, older]


def test_a_failed_run_is_kept_without_a_winner(store):
    run = store.runs.save(add_film(store).film.id, events_of(NORMAL)[:3], "a", error="The endpoint is down.")
    assert (run.winner, run.error, run.drafts[0].status) == (None, "The endpoint is down.", None)


def test_finishing_a_pruned_draft_adds_to_its_run(store):
    *prefix, _, _, selected = events_of(NORMAL, EFFUSION)
    events = [*prefix, Pruned(1, "trailing", "It trails.", 0.2, 8), selected]
    run = store.runs.save(add_film(store).film.id, events, "a")
    assert run.drafts[1].status is DraftStatus.PRUNED
    rest = [
        Matched(1, Section.IMPRESSION, EFFUSION.impression[0], Match("x", "r1", 0.1), 0.2, 12),
        Finished(1, DraftStatus.COMPLETE, 12),
    ]
    store.runs.extend(run.id, rest, "a")
    finished = store.runs.get(run.id, "a")
    assert (finished.drafts[1].report, finished.drafts[1].status, finished.winner) == (
        EFFUSION,
        DraftStatus.COMPLETE,
        0,
    )
    assert store.runs.get_events(run.id, "a") == events + rest


def test_a_run_that_ends_after_its_study_was_deleted_is_refused(store):
    study = add_film(store)
    store.studies.delete(study.id, "admin")
    with pytest.raises(NotFoundError):
        add_run(store, study)
