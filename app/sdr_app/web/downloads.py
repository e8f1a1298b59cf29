"""Downloads, generated for each request so that no copy stays in Gradio's cache. No file name holds an identifier."""

import json
from typing import Annotated, BinaryIO, Literal

from fastapi import APIRouter, Depends, Response
from fastapi.responses import StreamingResponse

from sdr_app.exports.fhir import build_diagnostic_report
from sdr_app.exports.files import ExportOptions, write_export
from sdr_app.exports.formats import ExportFormat
from sdr_app.exports.sr import build_structured_report, encode_dataset
from sdr_app.services.experiments.report import render_report
from sdr_app.services.experiments.results import compute_experiment_results
from sdr_app.services.reviews import load_latest_review
from sdr_app.store.audit import Action
from sdr_app.store.protocols import DEFAULT_EXPERIMENT
from sdr_app.web.access import Access, Caller, require_access
from sdr_app.web.films import UnblindedCaller, open_temporary_file

router = APIRouter(prefix="/api")
AdminCaller = Annotated[Caller, Depends(require_access(Access.ADMIN))]


@router.get("/exports/{kind}")
def download_export(
    kind: ExportFormat,
    caller: AdminCaller,
    file: Annotated[BinaryIO, Depends(open_temporary_file)],
    experiment: str | None = None,
    include_paraphrases: bool = False,
) -> Response:
    write_export(
        caller.store, kind, file, caller.reader.name, ExportOptions(experiment, include_paraphrases=include_paraphrases)
    )
    file.seek(0)
    headers = build_attachment_header(kind.file_name) | {"X-Caution": kind.caution or ""}
    return StreamingResponse(iter(lambda: file.read(2**20), b""), 200, headers, kind.media_type)


@router.get("/report")
def download_experiment_report(caller: AdminCaller, name: str = DEFAULT_EXPERIMENT) -> Response:
    body = render_report(compute_experiment_results(caller.store, caller.store.experiments.get(name)))
    caller.store.audit.record(caller.reader.name, Action.EXPORTED, "report")
    return Response(body, 200, build_attachment_header("sdr-experiment.html"), "text/html")


@router.get("/studies/{study_id}/reports/{kind}")
def download_report(study_id: str, kind: Literal["sr", "fhir"], caller: UnblindedCaller) -> Response:
    study, review, run = load_latest_review(caller.store, study_id, caller.reader.name)
    if kind == "sr":
        body, suffix, media_type = encode_dataset(build_structured_report(study, review, run)), "dcm", "dicom"
    else:
        body = json.dumps(build_diagnostic_report(study, review, run), indent=2).encode()
        suffix, media_type = "json", "fhir+json"
    caller.store.audit.record(caller.reader.name, Action.EXPORTED, study_id)
    headers = build_attachment_header(f"study-{study.number}-{kind}.{suffix}")
    return Response(body, 200, headers, f"application/{media_type}")


def build_attachment_header(file_name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{file_name}"'}
