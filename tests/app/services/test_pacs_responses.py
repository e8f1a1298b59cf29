"""DICOMweb responses that the standard allows, or that real servers and gateways send, from a mock on loopback."""

import json
import threading
from contextlib import ExitStack
from fnmatch import fnmatchcase
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pydicom
import pytest

from sdr_app.services.pacs import PacsClient, PacsQuery
from sdr_core.errors import ServiceError
from tests.app.exports.dicom_samples import file_of, film_dataset

JSON = {"Content-Type": "application/dicom+json; charset=utf-8"}
MORE = '299 pacs "There are 3 additional results that can be requested"'
REFERENCED, FAILED = "00081199", "00081198"


@pytest.fixture
def serve():
    """`serve(respond)` returns a `PacsClient`. `respond(request)` returns the status, the headers and the body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.query = dict(parse_qsl(urlsplit(self.path).query))
            status, headers, body = self.server.respond(self)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        do_POST = do_GET

    def start(respond):
        server = stack.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
        server.respond = respond
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        stack.callback(server.shutdown)
        return PacsClient(f"http://127.0.0.1:{server.server_port}/dicom-web")

    with ExitStack() as stack:
        yield start


@pytest.fixture
def report():
    return pydicom.dcmread(pydicom.filebase.DicomBytesIO(file_of(film_dataset())))


def make_element(vr, *values):
    return {"vr": vr, "Value": list(values)}


def make_study(number, name="Doe^Jane"):
    return {"0020000D": make_element("UI", f"1.2.{number}"), "00100010": make_element("PN", {"Alphabetic": name})}


def make_receipt(tag, uid):
    return {tag: make_element("SQ", {"00081155": make_element("UI", uid)})}


def paginate(request, matches, max_results):
    offset = int(request.query.get("offset", 0))
    end = offset + min(max_results, int(request.query.get("limit", max_results)))
    return 200, JSON | ({"Warning": MORE} if end < len(matches) else {}), matches[offset:end]


@pytest.mark.parametrize(
    ("status", "headers", "body"),
    [
        (200, {"Content-Type": "text/html"}, b"<html>Sign in</html>"),
        (200, {}, b""),
        (204, {}, b""),
        (200, JSON, {}),
        (200, JSON, make_receipt(REFERENCED, "1.2.3")),
    ],
)
def test_a_send_that_is_not_confirmed_fails(serve, report, status, headers, body):
    with pytest.raises(ServiceError, match="did not confirm"):
        serve(lambda _: (status, headers, body)).send(report)


def test_a_failure_whose_content_type_has_a_charset_is_a_refusal(serve, report):
    with pytest.raises(ServiceError, match="refused to store"):
        serve(lambda _: (202, JSON, make_receipt(FAILED, report.SOPInstanceUID))).send(report)


@pytest.mark.parametrize("status", [200, 202])
@pytest.mark.parametrize("media_type", ["json", "xml"])
def test_a_confirmed_send_succeeds_in_either_media_type(serve, report, status, media_type):
    xml = f"""<NativeDicomModel xmlns="http://dicom.nema.org/PS3.19/models/NativeDICOM">
        <DicomAttribute tag="{REFERENCED}" vr="SQ" keyword="ReferencedSOPSequence"><Item number="1">
        <DicomAttribute tag="00081155" vr="UI" keyword="ReferencedSOPInstanceUID">
        <Value number="1">{report.SOPInstanceUID}</Value></DicomAttribute></Item></DicomAttribute></NativeDicomModel>"""
    body = xml.encode() if media_type == "xml" else make_receipt(REFERENCED, report.SOPInstanceUID)
    headers, accepted = {"Content-Type": f"Application/DICOM+{media_type}; charset=UTF-8"}, []
    serve(lambda request: accepted.append(request.headers["Accept"]) or (status, headers, body)).send(report)
    assert accepted[0].startswith("application/dicom+json")


def test_a_search_follows_the_more_results_warning(serve):
    studies = [make_study(number) for number in range(7)]
    pacs = serve(lambda request: paginate(request, studies, max_results=2))
    pages = [pacs.search(PacsQuery(), offset, 5) for offset in (0, 5)]
    assert [(len(page.hits), page.more) for page in pages] == [(5, True), (2, False)]
    assert len({hit.header.study_uid for page in pages for hit in page.hits}) == 7


def test_a_late_page_is_reached_on_a_server_that_sends_no_warning(serve):
    studies = [make_study(number) for number in range(260)]
    found = serve(lambda request: (200, JSON, paginate(request, studies, 100)[2])).search(PacsQuery(), offset=225)
    assert (found.hits[0].header.study_uid, len(found.hits), found.more) == ("1.2.225", 25, True)


@pytest.mark.parametrize(("warning", "more"), [(MORE, True), ("299 pacs: fuzzymatching is not supported", False)])
def test_a_search_ends_on_a_server_that_ignores_the_offset(serve, warning, more):
    found = serve(lambda _: (200, JSON | {"Warning": warning}, [make_study(1)])).search(PacsQuery())
    assert (len(found.hits), found.more) == (1, more)


def test_an_import_fetches_every_page_of_series_and_instances(serve):
    series = [{"0020000E": make_element("UI", f"1.3.{n}"), "00080060": make_element("CS", "DX")} for n in range(2)]
    instances = [{"00080018": make_element("UI", f"1.4.{n}"), "00200013": make_element("IS", "")} for n in range(2)]
    multipart = b"\r\n--b\r\nContent-Type: application/dicom\r\n\r\n" + file_of(film_dataset()) + b"\r\n--b--"

    def respond(request):
        if matches := {"series": series, "instances": instances}.get(urlsplit(request.path).path.split("/")[-1]):
            return paginate(request, matches, max_results=1)
        return 200, {"Content-Type": 'multipart/related; type="application/dicom"; boundary=b'}, multipart

    assert len(list(serve(respond).retrieve_films("1.2"))) == 4


def test_an_import_of_an_incomplete_listing_fails(serve):
    series = [{"0020000E": make_element("UI", "1.3"), "00080060": make_element("CS", "SR")}]
    with pytest.raises(ServiceError, match="only part"):
        list(serve(lambda _: (200, JSON | {"Warning": MORE}, series)).retrieve_films("1.2"))


@pytest.mark.parametrize("element", [make_element("IS", ""), make_element("DS", "1,5"), {"Value": [1]}])
def test_a_malformed_attribute_hides_no_study(serve, element):
    found = serve(lambda _: (200, JSON, [make_study(1) | {"00201208": element}, make_study(2)])).search(PacsQuery())
    assert [hit.header.patient_name for hit in found.hits] == ["Doe^Jane"] * 2


def test_a_json_error_is_not_shown_as_a_study(serve):
    with pytest.raises(ServiceError, match="not DICOMweb"):
        serve(lambda _: (200, JSON, {"error": "sign in"})).search(PacsQuery())


@pytest.mark.parametrize(
    ("query_name", "expected"),
    [("Jane Doe", {0, 1, 2, 3}), ("Doe, Jane", {0, 1, 2, 3}), ("Jane Mary Doe", {1}), ("Jane van Doe", {2})],
)
def test_a_name_is_found_in_either_order(serve, query_name, expected):
    names = ["Doe^Jane", "Doe^Jane^Mary", "van Doe^Jane", "Jane^Doe^Jane", "Doe^John"]

    def respond(request):
        pattern = request.query["PatientName"]
        return paginate(request, [make_study(*each) for each in enumerate(names) if fnmatchcase(each[1], pattern)], 9)

    pacs = serve(respond)
    hits = [hit for offset in (0, 2, 4) for hit in pacs.search(PacsQuery(patient_name=query_name), offset, 2).hits]
    assert sorted(hit.header.study_uid for hit in hits) == [f"1.2.{number}" for number in sorted(expected)]


def test_the_host_header_keeps_its_port(serve, report):
    def respond(request):
        if request.headers["Host"] != f"127.0.0.1:{request.server.server_port}":
            return 421, {}, b""
        return 200, JSON, [make_study(1)] if request.command == "GET" else make_receipt(REFERENCED, uid)

    uid, pacs = report.SOPInstanceUID, serve(respond)
    pacs.send(report)
    assert len(pacs.search(PacsQuery()).hits) == 1
