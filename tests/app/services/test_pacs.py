import logging
import socket
import threading
import traceback
from datetime import date
from http.server import BaseHTTPRequestHandler, HTTPServer

import pydicom
import pytest
from dicomweb_client import DICOMwebClient

from sdr_app.exports.sr import build_structured_report
from sdr_app.services import pacs as pacs_module
from sdr_app.services.pacs import PacsClient, PacsQuery
from sdr_core.errors import InputError, ServiceError
from sdr_core.imaging.loading import read_radiograph, sample_film
from sdr_core.settings import Settings
from tests.app.exports.dicom_samples import add_file, file_of, film_dataset
from tests.app.servers import free_port
from tests.app.store.samples import add_review


@pytest.fixture
def pacs(orthanc_url):
    return PacsClient(orthanc_url)


def store_film(pacs, **elements):
    film = pydicom.dcmread(pydicom.filebase.DicomBytesIO(file_of(film_dataset(**elements))))
    pacs.send(film)
    return film


@pytest.mark.services
def test_a_film_goes_from_the_pacs_to_a_draft_to_a_review_and_back(pacs, orthanc_url, store, drafter, caplog):
    film = pydicom.dcmread(sample_film())
    pacs.send(film)
    with caplog.at_level(logging.DEBUG):
        (hit,) = pacs.search(PacsQuery(patient_id=film.PatientID)).hits
        (study,) = (add_file(store, data) for data in pacs.retrieve_films(hit.header.study_uid))
        events = list(drafter.draft(read_radiograph(store.studies.read(study.film)), Settings(k=2, seed=0)))
        run = store.runs.save(study.film.id, events, "reader-a")
        findings = " ".join(run.drafts[run.winner].report.findings)
        review = add_review(store, run, draft=run.winner, findings=findings, impression="Lung masses.")
        for _ in range(2):
            pacs.send(build_structured_report(study, review, run))
        assert [add_file(store, data) for data in pacs.retrieve_films(film.StudyInstanceUID)] == [study]
    assert film.PatientID not in caplog.text and film.StudyInstanceUID not in caplog.text

    instances = DICOMwebClient(orthanc_url).retrieve_study(film.StudyInstanceUID)
    (report,) = (instance for instance in instances if instance.Modality == "SR")
    assert report.PatientID == film.PatientID
    assert {findings, "Lung masses.", film.SOPInstanceUID} <= {str(element.value) for element in report.iterall()}


@pytest.mark.services
def test_search_filters_and_pages(pacs):
    for day in range(1, 6):
        store_film(pacs, PatientName="Seitenprüfung^Eins", PatientID="A-1/2", StudyDate=f"2023030{day}")
    pages = [pacs.search(PacsQuery(patient_name="seiten, Eins"), offset, 2) for offset in (0, 2, 4)]
    assert [(len(page.hits), page.more) for page in pages] == [(2, True), (2, True), (1, False)]
    assert len({hit.header.study_uid for page in pages for hit in page.hits}) == 5
    (hit,) = pacs.search(PacsQuery(patient_id="A-1/2", since=date(2023, 3, 5))).hits
    assert (hit.header.patient_name, hit.header.study_date, hit.modalities) == (
        "Seitenprüfung^Eins",
        "20230305",
        ("CR",),
    )
    assert len(pacs.search(PacsQuery(patient_name="Eins Seiten")).hits) == 5
    assert pacs.search(PacsQuery(accession="none")).hits == ()


@pytest.mark.services
def test_a_study_without_radiographs_is_not_fetched(pacs):
    with pytest.raises(InputError, match="no radiograph"):
        next(pacs.retrieve_films(store_film(pacs, Modality="CT").StudyInstanceUID))


@pytest.mark.services
def test_a_refused_login_and_a_wrong_path_are_named(orthanc_url):
    with pytest.raises(ServiceError, match="refused the login"):
        PacsClient(orthanc_url.replace("secret", "wrong")).search(PacsQuery())
    with pytest.raises(ServiceError, match="not that of a DICOMweb service"):
        PacsClient(orthanc_url.replace("dicom-web", "other")).search(PacsQuery())


def test_a_pacs_that_is_down_or_silent_is_named_without_the_patient(monkeypatch):
    monkeypatch.setattr(pacs_module, "REQUEST_TIMEOUT_SECONDS", 0.2)
    search = PacsQuery(patient_id="ZQ884213")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port, cause in ((free_port(), "cannot be reached"), (silent.getsockname()[1], "in time")):
            with pytest.raises(ServiceError, match=cause) as failure:
                PacsClient(f"http://127.0.0.1:{port}").search(search)
            assert search.patient_id not in "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize(
    ("status", "header", "cause"),
    [
        (200, ("Content-Type", "text/html"), "not DICOMweb"),
        (503, ("Retry-After", "1"), "status 503"),
        (307, ("Location", "/elsewhere"), "redirects"),
        (200, ("Content-Length", str(2**40)), "limit"),
    ],
)
def test_an_unusable_response_is_named(status, header, cause):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header(*header)
            self.end_headers()
            self.wfile.write(b"<html>")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request).start()
        with pytest.raises(InputError if cause == "limit" else ServiceError, match=cause):
            PacsClient(f"http://127.0.0.1:{server.server_port}").search(PacsQuery())


@pytest.mark.parametrize("url", ["127.0.0.1:8042", "dicom://127.0.0.1", "http://", "http://127.0.0.1:x"])
def test_a_url_of_another_kind_is_refused(url):
    with pytest.raises(InputError, match="must look like"):
        PacsClient(url)
