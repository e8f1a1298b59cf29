from dataclasses import replace

import pytest

from sdr_app.store.answers import Answer, ErrorKind, ErrorMark
from sdr_app.store.errors import NotFoundError, StaleEditError
from sdr_core.errors import InputError
from tests.app.store.samples import (
    BIG_HEART,
    EFFUSION,
    NORMAL,
    add_film,
    add_review,
    add_run,
    events_of,
    list_options,
    ranks_for,
)


@pytest.fixture
def study(store):
    return add_film(store)


def test_each_reader_keeps_a_random_order_of_the_distinct_drafts(store, study):
    add_run(store, study, blinded=True)
    orders = {reader: list_options(store, study, reader) for reader in "abcdefghijklmnop"}
    assert all(sorted(map(str, order)) == sorted(map(str, (NORMAL, EFFUSION, BIG_HEART))) for order in orders.values())
    assert len(set(orders.values())) > 1
    assert orders == {reader: list_options(store, study, reader) for reader in orders}


def test_all_readers_judge_the_first_blinded_run_that_finished(store, study):
    add_run(store, study)
    store.runs.save(study.film.id, events_of(NORMAL)[:-1], "a", blinded=True)
    assert list_options(store, study, "a") is None
    add_run(store, study, [EFFUSION], blinded=True)
    add_run(store, study, [BIG_HEART], blinded=True)
    assert list_options(store, study, "a") == list_options(store, study, "b") == (EFFUSION,)
    assert store.annotations.get_task(study.id, "a").film_id == study.film.id


def test_scores_stay_hidden_from_a_reader_until_they_answer_and_answers_permanently(store, study):
    run = add_run(store, study, blinded=True)
    store.annotations.save(study.id, "a", Answer(ranks_for(store, study, "a", NORMAL)), based_on=0)
    assert store.runs.list_for_study(study.id, "a") == [run]
    assert store.runs.list_for_study(study.id, "b") == store.annotations.list_revisions(study.id, "b") == []
    for read in (store.runs.get, store.runs.get_events, lambda _, reader: add_review(store, run, reader)):
        with pytest.raises(NotFoundError):
            read(run.id, "b")


def test_a_revision_keeps_the_earlier_answer(store, study):
    add_run(store, study, blinded=True)
    error_marks = (ErrorMark(0, 1, ErrorKind.WRONG_LOCATION, True), ErrorMark(2, None, ErrorKind.MISSED_FINDING, False))
    answers = [Answer(ranks_for(store, study, "a", NORMAL, EFFUSION), False, error_marks, "Close.", 12.5)]
    answers.append(Answer((None, None, None), none_acceptable=True, seconds=1))
    for revision, answer in enumerate(answers):
        store.annotations.save(study.id, "a", answer, based_on=revision)
    with pytest.raises(StaleEditError):
        store.annotations.save(study.id, "a", answers[0], based_on=1)
    history = store.annotations.list_revisions(study.id, "a")
    assert [item.answer for item in history] == [answers[0], replace(answers[1], seconds=13.5)]
    assert [item.preferred_drafts for item in history] == [(0, 2), ()]


def test_an_answer_that_does_not_fit_the_drafts_is_refused(store, study):
    add_run(store, study, blinded=True)
    marks = [(3, 0), (-1, 0), (0, 9), (0, -1), (0, None)]
    answers = [Answer((1, 1, 1), error_marks=(ErrorMark(*mark, ErrorKind.FALSE_FINDING, True),)) for mark in marks]
    for answer in (
        Answer((1, 2)),
        Answer((None, None, None)),
        Answer((None, None, 3)),
        Answer((None, 2, None)),
        *answers,
    ):
        with pytest.raises(InputError):
            store.annotations.save(study.id, "a", answer, based_on=0)
    assert store.annotations.list_revisions(study.id, "a") == []


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Answer((1, None, None, 4)), (1, 2, 2, 4)),
        (Answer((1, 3, 4, None)), (1, 3, 4, 2)),
        (Answer((1, 1, 3, None)), (1, 1, 3, 4)),
        (Answer((1, 2, None)), (1, 2, 3)),
        (Answer((None, 1)), (2, 1)),
        (Answer((None, None, 3)), (1, 1, 3)),
        (Answer((1, None, 2), none_acceptable=True), (None, None, None)),
    ],
)
def test_a_draft_that_is_ranked_last_beats_no_unranked_draft(answer, expected):
    assert answer.competition_ranks == expected
