import io
import json
import tempfile
import zipfile

import numpy as np
import pytest
from pydicom.uid import generate_uid

from benchmarks.serving import ServerError
from sdr_app.services import film_cache as film_cache
from sdr_app.store.screenings import Triage
from sdr_core import limits
from sdr_core.imaging.loading import read_radiograph
from tests.app.ui.serving import build_chest_film, build_review


def test_the_viewer_gets_every_bit_and_the_film_is_decoded_once(client, monkeypatch):
    decoded = []
    monkeypatch.setattr(film_cache, "read_radiograph", lambda data: decoded.append(data) or read_radiograph(data))
    data = build_chest_film()
    study_id = client.upload(data)[0]["study"]
    client.draft(study_id)
    (film,) = client.call("get_study", study_id=study_id)["films"]
    response = client.get(f"/api/studies/{study_id}/films/{film['id']}")
    shape = json.loads(response.headers["X-Film"])
    values = np.frombuffer(response.content, "<u2").reshape(shape["height"], shape["width"])
    assert values.max() > 255 and np.array_equal(values, read_radiograph(data).values)
    assert decoded == [data]


def test_a_zip_is_grouped_and_its_bad_file_named_and_no_temporary_file_remains(client, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    uid, archive = generate_uid(), io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writing:
        writing.writestr("1", build_chest_film(StudyInstanceUID=uid, ViewPosition="LL", PixelData=bytes(2 * 489 * 461)))
        writing.writestr("2", build_chest_film(StudyInstanceUID=uid))
        writing.writestr("notes.txt", "Not a film.")
    lateral, frontal, refused = client.upload(archive.getvalue(), "films.zip")
    assert refused == {"source": "films.zip/notes.txt", "error": "The file is not a DICOM, PNG or JPEG image."}
    shown = client.call("get_study", study_id=lateral["study"])
    assert frontal["study"] == shown["id"]
    assert [film["view"] for film in shown["films"]] == ["Frontal", "Lateral"]
    assert shown["film_id"] == shown["films"][0]["id"]
    assert list(scratch.iterdir()) == []


def test_a_file_past_the_limit_is_refused(client, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 2**20)
    refused = client.post("/api/films", content=bytes(2**21))
    assert refused.status_code == 400 and "limit" in refused.json()["detail"]


def test_only_an_upload_may_be_large(client):
    assert client.post("/gradio_api/component_server", json={"text": "a" * limits.REQUEST_BYTES}).status_code == 413
    assert "not a DICOM" in client.upload(bytes(2 * limits.REQUEST_BYTES))[0]["error"]


def test_the_worklist_filters_and_knows_the_neighbours(client, study_id):
    other = client.upload(build_chest_film(PatientName="Other^One"))[0]["study"]
    page = client.call("get_worklist", study_id=study_id)
    assert (page["position"], page["previous"], page["next"]) == ("1 of 2", None, other)
    filtered = client.call("get_worklist", text="other")
    assert filtered["position"] == "1 study" and "Other One" in filtered["html"]


def test_standard_reports_need_a_review_and_their_names_identify_nobody(client, study_id):
    run = client.draft(study_id)["id"]
    assert client.get(f"/api/studies/{study_id}/reports/sr").status_code == 404
    client.call("save_review", **build_review(study_id, run, "Edited text."))
    for kind, name in (("sr", "study-1-sr.dcm"), ("fhir", "study-1-fhir.json")):
        response = client.get(f"/api/studies/{study_id}/reports/{kind}")
        assert b"ZQ884213" in response.content and name in response.headers["Content-Disposition"]
    assert b"Edited text." in client.get("/api/exports/csv").content


def test_deleting_a_study_drops_its_pixels_everywhere(client, study_id, data_dir):
    client.draft(study_id)
    client.call("delete_study", study_id=study_id)
    with pytest.raises(ServerError) as refused:
        client.call("get_study", study_id=study_id)
    assert refused.value.status == 404
    assert list((data_dir / "films").iterdir()) == [] and len(film_cache.decode_film.cache) == 0


def test_the_next_study_to_do_skips_reviewed_ones_and_puts_an_urgent_one_first(client, store, study_id):
    second, third, fourth = (client.upload(build_chest_film())[0]["study"] for _ in range(3))
    store.reviews.save_note(
        third, store.studies.get(third).film.id, "reader", findings="Text.", impression="", seconds=1, based_on=0
    )
    pages = [client.call("get_worklist", study_id=each) for each in (second, fourth)]
    assert [(page["next"], page["next_to_do"]) for page in pages] == [(third, fourth), (None, study_id)]
    store.screenings.save(store.studies.get(study_id).film.id, "test", Triage(("pneumothorax",), True))
    assert client.call("get_worklist", study_id=second)["next_to_do"] == study_id
