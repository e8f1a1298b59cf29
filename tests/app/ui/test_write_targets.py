"""The server refuses a write that was made for another study, run, film, reader or option order."""

import pytest

from benchmarks.serving import ServerError
from sdr_core.imaging.loading import read_radiograph
from tests.app.ui.serving import build_chest_film, build_review, wait_until


def assert_conflict(client, name, **arguments):
    with pytest.raises(ServerError) as refused:
        client.call(name, **arguments)
    assert refused.value.status == 409


def test_text_for_another_study_or_its_run_is_refused(client, store, study_id):
    other_id = client.upload(build_chest_film())[0]["study"]
    run_id = client.draft(study_id)["id"]
    for content in ({"study": study_id}, {"study": other_id, "run": run_id}, {}):
        assert_conflict(client, "autosave_report", study_id=other_id, content=content, edit_version=0)
    assert_conflict(client, "save_review", **build_review(other_id, run_id, "Text."))
    assert store.edits.get(other_id, "reader") is None
    assert [reading.reviews for reading in store.readings.iterate_records()] == [[], []]


def test_a_write_must_name_the_reader_of_its_session(client, store, study_id):
    review = build_review(study_id, client.draft(study_id)["id"], "Text.")
    client.cookies.set("sdr_reader", "another")
    assert_conflict(client, "save_review", **review)
    assert client.post("/api/sample", headers={"X-Reader": "reader"}).status_code == 409
    assert [reading.reviews for reading in store.readings.iterate_records()] == [[]]


def test_a_stale_edit_or_review_overwrites_nothing(client, study_id):
    run_id = client.draft(study_id)["id"]
    edit = {"study_id": study_id, "content": {"study": study_id, "findings": "First."}, "edit_version": 0}
    assert client.call("save_review", **build_review(study_id, run_id, "First."))["revision"] == 1
    assert client.call("autosave_report", **edit) == 1
    assert_conflict(client, "autosave_report", **edit | {"content": {"study": study_id}})
    for versions in ({"based_on": 0, "edit_version": 1}, {"based_on": 1, "edit_version": 0}):
        assert_conflict(client, "save_review", **build_review(study_id, run_id, "Second.") | versions)
    study = client.call("get_study", study_id=study_id)
    assert study["review"]["findings"] == study["edit"]["content"]["findings"] == "First."


def test_an_answer_from_another_reader_or_an_outdated_window_is_refused(client, store, study_id):
    wait_until(lambda: client.call("get_task", study_id=study_id, request={}))
    arguments = {"study_id": study_id, "answer": {"ranks": [1] + [None] * 6}, "based_on": 0}
    assert client.call("autosave_answer", study_id=study_id, content={}, edit_version=0) == 1
    assert_conflict(client, "autosave_answer", study_id=study_id, content={}, edit_version=0)
    assert_conflict(client, "save_answer", **arguments, edit_version=0)
    client.state["reader"] = "another"
    assert_conflict(client, "save_answer", **arguments, edit_version=1)
    assert store.annotations.list_revisions(study_id, "reader") == []


def test_an_override_for_another_film_is_refused(client, store):
    study_id = client.upload(build_chest_film(BodyPartExamined="KNEE"))[0]["study"]
    assert_conflict(client, "start_run", study_id=study_id, request={"film_id": "another", "override": True})
    assert store.studies.get(study_id).film.refused


def test_a_film_that_an_earlier_gate_passed_needs_an_override(client, store, model):
    data = build_chest_film(BodyPartExamined="KNEE")
    study = store.studies.add(data, "knee.dcm", read_radiograph(data), None, "test")
    assert client.draft(study.id)["result"]["confirmation"] == "override" and model.films == []
    assert client.draft(study.id, override=True)["id"]
    assert store.studies.get(study.id).film.overridden_by == "reader"
