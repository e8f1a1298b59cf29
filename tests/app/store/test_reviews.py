from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from sdr_app.store.edits import Edit
from sdr_app.store.errors import StaleEditError
from sdr_app.store.store import Store
from sdr_app.store.worklist import Progress, WorklistQuery
from sdr_core import limits
from sdr_core.errors import InputError
from sdr_core.reports.report import Report
from tests.app.store.samples import EFFUSION, NORMAL, add_film, add_review, add_run


@pytest.fixture
def run(store):
    return add_run(store, add_film(store))


def test_a_revision_keeps_the_earlier_review_across_a_restart(store, run, data_dir, database_url):
    saved = [add_review(store, run), add_review(store, run, based_on=1, impression="Épanchement 少量.")]
    with closing(Store(data_dir, database_url)) as reopened:
        assert reopened.reviews.list_revisions(run.study_id, "reader-a") == saved
        assert reopened.reviews.list_revisions(run.study_id, "reader-b") == []
    assert [review.revision for review in saved] == [1, 2]
    assert saved[0].draft_text == str(EFFUSION)


def test_concurrent_readers_lose_no_revision(store, run):
    def revise(reader):
        return [add_review(store, run, reader, based_on=n, impression=f"{reader} {n}") for n in range(5)]

    readers = [f"reader-{n}" for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(revise, readers)) == [store.reviews.list_revisions(run.study_id, name) for name in readers]


def test_only_one_of_several_concurrent_saves_is_accepted(store, run):
    def save(text):
        with suppress(StaleEditError):
            return add_review(store, run, impression=text)

    with ThreadPoolExecutor(6) as pool:
        accepted = [review for review in pool.map(save, "abcdef") if review]
    assert len(accepted) == 1
    assert store.reviews.list_revisions(run.study_id, "reader-a") == accepted


def test_an_edit_is_private_to_its_reader_and_is_not_overwritten_by_a_stale_one(store, run):
    assert store.edits.save(run.study_id, "reader-a", {"text": "one"}, 0) == 1
    assert store.edits.save(run.study_id, "reader-a", {"text": "two"}, 1) == 2
    with pytest.raises(StaleEditError):
        store.edits.save(run.study_id, "reader-a", {"text": "old"}, 1)
    assert store.edits.get(run.study_id, "reader-a") == Edit({"text": "two"}, 2)
    assert store.edits.get(run.study_id, "reader-b") is None


def test_a_review_replaces_only_its_own_edit(store, run):
    for reader in ("reader-a", "reader-b"):
        store.edits.save(run.study_id, reader, {}, 0)
    add_review(store, run)
    assert store.edits.get(run.study_id, "reader-a") is None
    assert store.edits.get(run.study_id, "reader-b") == Edit({}, 1)


def test_an_invalid_review_is_refused_and_the_edit_is_kept(store, run):
    store.edits.save(run.study_id, "reader-a", {"text": "typed"}, 0)
    too_long = "x" * (limits.REPORT_CHARACTERS + 1)
    for invalid_fields in ({"draft": 4}, {"draft": -1}, {"findings": " ", "impression": ""}, {"findings": too_long}):
        with pytest.raises(InputError):
            add_review(store, run, **invalid_fields)
    with pytest.raises(InputError):
        add_review(store, run, seconds=float("nan"))
    assert store.edits.get(run.study_id, "reader-a").content == {"text": "typed"}


def test_pasted_characters_that_a_database_rejects_do_not_lose_the_review(store, run):
    text = "a\0b \ud83d'; --"
    store.edits.save(run.study_id, "reader-a", {"text": text}, 0)
    assert add_review(store, run, findings=text).findings == "ab ?'; --"


def test_edit_distance_counts_words_and_ignores_spacing(store, run):
    spaced = "A small  effusion lies\nat the left base. "
    assert add_review(store, run, findings=spaced, impression="Small left effusion.").edit_distance == 0
    assert add_review(store, run, based_on=1).edit_distance == pytest.approx(2 / 11)


def test_a_withdrawn_review_leaves_the_history_the_readings_and_the_worklist(store, run):
    add_review(store, run)
    add_review(store, run, based_on=1)
    other = add_review(store, run, "reader-b")
    with pytest.raises(StaleEditError):
        store.reviews.withdraw(run.study_id, "reader-a", revision=1)
    store.reviews.withdraw(run.study_id, "reader-a", revision=2)

    assert store.reviews.list_revisions(run.study_id, "reader-a") == []
    for earlier_revisions in (False, True):
        assert next(store.readings.iterate_records(earlier_revisions=earlier_revisions)).reviews == [other]
    assert store.worklist.get_page(WorklistQuery("reader-a")).items[0].progress is Progress.DRAFTED
    assert store.audit.list_entries()[-1].action == "withdrew"
    with pytest.raises(StaleEditError):
        add_review(store, run, based_on=2)
    saved_again = add_review(store, run)
    assert saved_again.revision == 3 and store.reviews.list_revisions(run.study_id, "reader-a") == [saved_again]


def test_reading_time_accumulates_over_visits_and_revisions(store, run):
    for seconds in (20, 30):
        store.edits.add_reading_time(run.study_id, "reader-a", seconds)
    store.edits.add_reading_time(run.study_id, "reader-b", 800)
    assert store.edits.get(run.study_id, "reader-a") is None
    assert [add_review(store, run, seconds=5).seconds, add_review(store, run, based_on=1, seconds=1).seconds] == [
        55,
        56,
    ]


def test_a_note_needs_no_run_but_a_film_of_its_study(store, run):
    study = add_film(store, "knee", objection="This is a knee.")
    fields = {"findings": "Wrong exam sent.", "impression": "", "seconds": 1, "based_on": 0}
    with pytest.raises(InputError, match="no such film"):
        store.reviews.save_note(study.id, run.film_id, "reader-a", **fields)
    note = store.reviews.save_note(study.id, study.film.id, "reader-a", **fields)
    assert (note.run_id, note.draft, note.edit_distance, note.film_id) == (None, None, None, study.film.id)


def test_a_review_is_compared_with_the_draft_as_the_reader_received_it(store, run):
    fields = {"draft": 0, "findings": NORMAL.findings[0], "base_text": f"Findings: {NORMAL.findings[0]}\nImpression: "}
    with pytest.raises(InputError, match="pruned draft"):
        add_review(store, run, impression="", **fields)
    review = add_review(store, run, impression="Normal.", **fields)
    assert review.draft_text == str(Report(NORMAL.findings[:1])) and review.edit_distance == pytest.approx(1 / 5)
