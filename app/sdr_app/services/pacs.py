"""A DICOMweb client: search (QIDO-RS), retrieve (WADO-RS) and store (STOW-RS)."""

import io
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import requests
from pydicom import Dataset

from sdr_core import limits
from sdr_core.errors import InputError, SdrError, ServiceError
from sdr_core.extras import require_extra
from sdr_core.imaging.dicom import build_header
from sdr_core.imaging.elements import read_texts
from sdr_core.imaging.parser_errors import suppress_parser_messages
from sdr_core.imaging.radiograph import Header
from sdr_core.imaging.sizes import check_bytes

if TYPE_CHECKING:
    from dicomweb_client import DICOMwebClient

# Both log URLs, which in DICOMweb hold names and UIDs.
for _library in ("dicomweb_client", "urllib3"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)

REQUEST_TIMEOUT_SECONDS = 20
_RADIOGRAPH_MODALITIES = {"CR", "DX", "RG", "OT", "SC"}
_RETURNED_FIELDS = ("StudyDescription", "IssuerOfPatientID", "PatientBirthDate")
_MAX_NAME_PATTERNS = 6
_MAX_PAGE_SIZE = 100
_MAX_STUDY_MATCHES = 1000
# PS3.18 8.3.4.4.1, and its earlier wording. Other 299 warnings concern unsupported query parameters.
_MORE_RESULTS_WARNING = re.compile(r"\b299\b.*(additional|more|exceeded)", re.IGNORECASE)


@dataclass(frozen=True, repr=False)
class PacsQuery:
    patient_name: str = ""
    """Any part of it, with the family name first or last."""
    patient_id: str = ""
    accession: str = ""
    since: date | None = None
    until: date | None = None


@dataclass(frozen=True, repr=False)
class PacsStudy:
    header: Header
    description: str
    modalities: tuple[str, ...]

    @property
    def may_have_radiograph(self) -> bool:
        return not self.modalities or not _RADIOGRAPH_MODALITIES.isdisjoint(self.modalities)


@dataclass(frozen=True)
class PacsSearchResult:
    hits: tuple[PacsStudy, ...]
    more: bool


class PacsClient:
    def __init__(self, url: str) -> None:
        """`url` is the DICOMweb root, with `USER:PASSWORD@` if the server asks for them."""
        require_extra("pacs")
        try:
            parts = urlsplit(url)
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise InputError("The PACS URL must look like https://USER:PASSWORD@HOST/dicom-web.")
        self._url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl().rstrip("/")
        self._credentials = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None

    def search(self, search: PacsQuery, offset: int = 0, limit: int = 25) -> PacsSearchResult:
        dates = "-".join(f"{value:%Y%m%d}" if value else "" for value in (search.since, search.until))
        filters = {
            "PatientID": search.patient_id.strip(),
            "AccessionNumber": search.accession.strip(),
            "StudyDate": "" if dates == "-" else dates,
        }
        # The matches of several name patterns overlap, so `offset` indexes their union and cannot go to the server.
        end, studies, complete = offset + limit, dict[str, Dataset](), True
        with self._connect() as (client, session):
            for pattern in _build_name_patterns(search.patient_name):
                terms = {keyword: value for keyword, value in (filters | {"PatientName": pattern}).items() if value}
                query = partial(client.search_for_studies, fields=_RETURNED_FIELDS, search_filters=terms)
                matches, complete_matches = _fetch_matches(session, query, "StudyInstanceUID", end + 1)
                studies, complete = studies | matches, complete and complete_matches
                if len(studies) > end:
                    break
            page = tuple(map(_build_study, list(studies.values())[offset:end]))
        return PacsSearchResult(page, more=len(studies) > end or not complete)

    def retrieve_films(self, study_uid: str) -> Iterator[bytes]:
        """The study's radiographs as DICOM files, fetched one at a time."""
        with self._connect() as (client, session):
            all_series = _fetch_all_matches(session, partial(client.search_for_series, study_uid), "SeriesInstanceUID")
            instances = [
                (series_uid, sop_uid)
                for series_uid, series in all_series.items()
                if series.get("Modality") in _RADIOGRAPH_MODALITIES
                for sop_uid in _fetch_all_matches(
                    session, partial(client.search_for_instances, study_uid, series_uid), "SOPInstanceUID"
                )
            ]
        if not instances:
            raise InputError("The PACS holds no radiograph in this study.")
        if len(instances) > limits.PACS_FILMS:
            raise InputError(f"The study has more than the limit of {limits.PACS_FILMS} films.")
        for series_uid, sop_uid in instances:
            with self._connect() as (client, _), io.BytesIO() as file:
                client.retrieve_instance(study_uid, series_uid, sop_uid).save_as(file)
                data = file.getvalue()
            yield data

    def send(self, report: Dataset) -> None:
        """Return only if the PACS lists the report's UID as stored (PS3.18 I.1). A 2xx status alone proves nothing."""
        with self._connect() as (client, session):
            session.headers["Accept"] = "application/dicom+json, application/dicom+xml;q=0.9, */*;q=0.1"
            receipt = client.store_instances([report])
            if receipt.get("FailedSOPSequence"):
                raise ServiceError("The PACS refused to store the report.")
            stored_uids = [item.get("ReferencedSOPInstanceUID") for item in receipt.get("ReferencedSOPSequence") or ()]
        if report.SOPInstanceUID not in stored_uids:
            raise ServiceError("The PACS did not confirm that it stored the report; check its URL and its login.")

    @contextmanager
    def _connect(self) -> Iterator[tuple[DICOMwebClient, _Session]]:
        from dicomweb_client import DICOMwebClient

        with _Session(self._credentials) as session, suppress_parser_messages():
            try:
                client = DICOMwebClient(self._url, session, permissive_uid=True, timeout=REQUEST_TIMEOUT_SECONDS)
                client.set_http_retry_params(retry=True, max_attempts=1, retriable_error_codes=())
                yield client, session
            except SdrError:
                raise
            except Exception as error:
                # The original message may quote the URL or the response, which hold patient data.
                raise ServiceError(_describe_error(error)) from None


class _Session(requests.Session):
    def __init__(self, credentials: tuple[str, str] | None) -> None:
        super().__init__()
        # Patient data must reach only the configured host, so proxies and redirects are disabled.
        self.trust_env, self.max_redirects = False, 0
        self.verify = os.environ.get("REQUESTS_CA_BUNDLE", True)
        self.auth = credentials
        self.has_more_results = False
        self.hooks["response"].append(self._inspect_response)

    def prepare_request(self, request: requests.Request) -> requests.PreparedRequest:
        """Unescape the characters that a query may hold literally, since Debian 12's Orthanc does not decode them."""
        path, separator, query = str(request.url).partition("?")
        request.url = path + separator + re.sub("%(2A|2F|3A|27|40)", lambda escape: unquote(escape[0]), query)
        # dicomweb-client sets Host without the port. With none set, http.client derives it from the URL.
        request.headers = {name: value for name, value in request.headers.items() if name != "Host"}
        return super().prepare_request(request)

    def _inspect_response(self, response: requests.Response, **_: Any) -> None:
        check_bytes(int(response.headers.get("Content-Length", 0)))
        self.has_more_results = bool(_MORE_RESULTS_WARNING.search(response.headers.get("Warning", "")))
        if response.request.method == "POST":
            # dicomweb-client ignores a store response unless its Content-Type is exactly a bare media type.
            response.headers["Content-Type"] = response.headers.get("Content-Type", "").split(";")[0].strip().lower()


type _Query = Callable[..., list[dict[str, Any]]]


def _build_name_patterns(name: str) -> list[str]:
    """A wildcard pattern for each rotation of the words, since DICOM stores the family name first.

    >>> _build_name_patterns("Jane Doe"), _build_name_patterns(" ")
    (['*Jane*Doe*', '*Doe*Jane*'], [''])
    """
    words = re.findall(r"[^\s,^]+", name)
    rotations = (words[index:] + words[:index] for index in range(min(len(words), _MAX_NAME_PATTERNS)))
    return list(dict.fromkeys(f"*{'*'.join(rotation)}*" for rotation in rotations)) or [""]


def _fetch_matches(session: _Session, query: _Query, uid_keyword: str, limit: int) -> tuple[dict[str, Dataset], bool]:
    """Page through a query until it has `limit` matches. Return them by UID, and whether no others remain."""
    matches: dict[str, Dataset] = {}
    offset = 0
    while True:
        page_size = min(limit - len(matches), _MAX_PAGE_SIZE)
        page = [_parse_match(match) for match in query(offset=offset, limit=page_size)]
        previous_count = len(matches)
        matches |= {str(match[uid_keyword].value): match for match in page}
        offset += len(page)
        last_page = len(page) < page_size and not session.has_more_results
        # A page with no new UID means that the server ignores `offset`.
        if last_page or len(matches) >= limit or len(matches) == previous_count:
            return matches, not session.has_more_results and len(matches) < limit


def _fetch_all_matches(session: _Session, query: _Query, uid_keyword: str) -> dict[str, Dataset]:
    matches, complete = _fetch_matches(session, query, uid_keyword, _MAX_STUDY_MATCHES)
    if not complete:
        raise ServiceError("The PACS listed only part of this study, so none of it was imported.")
    return matches


def _parse_match(attributes: dict[str, Any]) -> Dataset:
    """Skips each malformed attribute, such as an empty string for an integer."""
    match = Dataset()
    for tag, attribute in attributes.items():
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            match.update(Dataset.from_json({tag: attribute}))
    return match


def _build_study(study: Dataset) -> PacsStudy:
    modalities = tuple(read_texts(study, "ModalitiesInStudy"))
    return PacsStudy(build_header(study), str(study.get("StudyDescription") or ""), modalities)


def _describe_error(error: Exception) -> str:
    match error:
        case requests.HTTPError(response=requests.Response(status_code=401 | 403)):
            return "The PACS refused the login; check the name and password in its URL."
        case requests.HTTPError(response=requests.Response(status_code=404)):
            return "The PACS has no such study, or its URL is not that of a DICOMweb service."
        case requests.HTTPError(response=requests.Response(status_code=status)):
            return f"The PACS refused the request, with HTTP status {status}."
        case requests.Timeout():
            return "The PACS did not respond in time; try again."
        case requests.TooManyRedirects():
            return "The PACS redirects to another address; give that address as its URL."
        case requests.exceptions.SSLError():
            return "The PACS's certificate is not trusted; name its authority's file in REQUESTS_CA_BUNDLE."
        case requests.ConnectionError() | requests.exceptions.ChunkedEncodingError():
            return "The PACS cannot be reached, or stopped responding; check that it is running, and try again."
    return "The PACS's response is not DICOMweb; check its URL."
