"""`/draft`, with `gradio_client` and with plain HTTP."""

import json
import tempfile
from contextlib import closing

import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError, AuthenticationError

from sdr_app.services import uploads
from sdr_app.store.audit import Action
from sdr_app.store.users import User
from sdr_core import limits
from sdr_core.imaging.loading import sample_film
from tests.app.ui.serving import build_chest_film, sign_in_client, wait_until

PASSWORD = "a long password"


def connect(url, **options):
    return closing(Client(url, verbose=False, analytics_enabled=False, **options))


def upload(client, data):
    return client.post("/gradio_api/upload", files={"files": ("zqtest.dcm", data)}).raise_for_status().json()[0]


def call_draft(client, token, **parameters):
    """The last server-sent event's name and data, as curl gets them."""
    body = {"film": {"path": token, "meta": {"_type": "gradio.FileData"}}, **parameters}
    event_id = client.post("/gradio_api/call/v2/draft", json=body).raise_for_status().json()["event_id"]
    *_, event, data = client.get(f"/gradio_api/call/v2/draft/{event_id}").text.strip().splitlines()
    return event.removeprefix("event: "), json.loads(data.removeprefix("data: "))


def test_a_dicom_is_drafted_in_a_stream_and_only_the_audit_entry_remains(url, store, model, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    store.users.add(User("ann", False), PASSWORD, "test")
    model.unpaused.clear()
    with connect(url, auth=("ann", PASSWORD)) as client:
        job = client.submit(handle_file(sample_film()), k=4, seed=1, api_name="/draft")
        assert wait_until(job.outputs)[0]["selected"] is None
        model.unpaused.set()
        *_, result = job
    assert len(result["drafts"]) == 4 and result["settings"]["seed"] == 1 and result["selected"] in range(4)
    assert result["source"] == sample_film().name and job.result() == result
    assert [path for path in scratch.rglob("*") if path.is_file()] == list(store.readings.iterate_records()) == []
    assert [(entry.actor, entry.action) for entry in store.audit.list_entries()][-1] == ("ann", Action.DRAFTED)


def test_a_visitor_who_is_not_signed_in_gets_nothing(url, store):
    store.users.add(User("ann", False), PASSWORD, "test")
    for options in ({}, {"auth": ("ann", "wrong")}):
        with pytest.raises(AuthenticationError):
            connect(url, **options)


def test_the_gate_the_limits_and_consent_apply(url, store, hosted, tmp_path):
    (knee := tmp_path / "knee.dcm").write_bytes(build_chest_film(BodyPartExamined="KNEE"))
    refusals = {
        "override=True": {},
        "k must be": {"k": limits.DRAFTS + 1},
        "k is not valid": {"k": "many"},
        "no key 'speed'": {"settings": {"speed": 1}},
        "not served": {"override": True, "model": "unknown"},
        "send_pixels=True": {"override": True, "model": "hosted"},
    }
    with connect(url) as client:
        for message, parameters in refusals.items():
            with pytest.raises(AppError, match=message):
                client.predict(handle_file(knee), **parameters, api_name="/draft")
        assert hosted.films == []
        result = client.predict(handle_file(knee), model="hosted", override=True, send_pixels=True, api_name="/draft")
    assert result["model"] == "hosted" and result["notices"][-1].startswith("Overridden")
    assert [entry.action for entry in store.audit.list_entries()] == [Action.OVERRODE, Action.DRAFTED]


def test_an_upload_is_private_to_its_sender_and_is_read_once(url, store):
    for name in ("ann", "bob"):
        store.users.add(User(name, False), PASSWORD, "test")
    ann, bob = (sign_in_client(url, name, PASSWORD) for name in ("ann", "bob"))
    token = upload(ann, build_chest_film())
    assert call_draft(bob, token)[0] == call_draft(ann, str(sample_film()))[0] == "error"
    event, (result,) = call_draft(ann, token, k=2)
    assert event == "complete" and len(result["drafts"]) == 2
    assert "upload the file again" in call_draft(ann, token)[1]["error"]


def test_an_unused_upload_expires(client, monkeypatch):
    monkeypatch.setattr(uploads, "UPLOAD_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(limits, "QUEUE_DEPTH", 1)
    token = upload(client, b"film")
    wait_until(lambda: client.post("/gradio_api/upload", files={"files": b"film"}).is_success)
    assert "upload the file again" in call_draft(client, token)[1]["error"]
    assert client.post("/gradio_api/upload", content=b"film").status_code == 400
