"""Routes that carry films. Gradio's own would re-encode them, cache them on disk and serve them to any reader."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from tempfile import TemporaryFile
from typing import Annotated, BinaryIO, cast
from urllib.parse import unquote

from fastapi import APIRouter, Body, Depends, Header, Request, Response
from fastapi.responses import StreamingResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from sdr_app.services.drafting import encode_outgoing_image
from sdr_app.services.film_cache import decode_film
from sdr_app.services.intake import import_files, retrieve_pacs_files
from sdr_app.web.access import Access, Caller, require_access
from sdr_core import limits
from sdr_core.errors import InputError, ResourceError
from sdr_core.imaging.loading import read_file, sample_film
from sdr_core.imaging.sizes import check_bytes
from sdr_core.imaging.sources import RejectedFile, SourceFile, list_uploaded_files

router = APIRouter()


def open_temporary_file() -> Iterator[BinaryIO]:
    """A dependency. The file has no name, so it does not outlive a killed process."""
    with TemporaryFile() as file:
        yield file


AnyCaller = Annotated[Caller, Depends(require_access(Access.ANY))]
UnlockedCaller = Annotated[Caller, Depends(require_access(Access.UNLOCKED))]
UnblindedCaller = Annotated[Caller, Depends(require_access(Access.UNBLINDED))]


@router.post("/api/films", max_body_size=limits.ZIP_EXPANDED_BYTES)
async def import_upload(
    request: Request,
    caller: UnlockedCaller,
    file: Annotated[BinaryIO, Depends(open_temporary_file)],
    content_length: Annotated[int, Header()],
    x_file_name: Annotated[str, Header()] = "",
) -> Response:
    """The body is one film or one zip."""
    try:
        async for chunk in request.stream():
            if file.tell() == 0 and chunk and not chunk.startswith(b"PK"):
                check_bytes(content_length)
            await run_in_threadpool(file.write, chunk)
        file.seek(0)
    except ClientDisconnect:
        raise InputError("The upload was interrupted.") from None
    except OSError as error:
        raise ResourceError(f"The upload could not be written: {error.strerror}.") from None
    return _stream_import(caller, await run_in_threadpool(list_uploaded_files, unquote(x_file_name), file))


@router.post("/api/sample")
def import_sample(caller: UnlockedCaller) -> Response:
    return _stream_import(caller, [SourceFile("Sample film", partial(read_file, sample_film()))])


@router.post("/api/pacs/import")
def import_from_pacs(study_uid: Annotated[str, Body(embed=True)], caller: UnblindedCaller) -> Response:
    return _stream_import(caller, retrieve_pacs_files(caller.context, study_uid))


@router.post("/gradio_api/upload", max_body_size=limits.FILE_BYTES + limits.REQUEST_BYTES)
async def upload_for_api(request: Request, caller: UnblindedCaller) -> list[str]:
    """Shadows Gradio's upload route. Clients get a token where they expect a path, and pass it to `/draft`."""
    try:
        form = await MultiPartParser(request.headers, request.stream(), max_files=1, max_fields=0).parse()
    except MultiPartException, KeyError, ClientDisconnect:
        form = None
    if form is None or not isinstance(upload := form.get("files"), UploadFile):
        raise InputError("The body must be multipart/form-data with one file in the field `files`.")
    return [caller.context.uploads.add(caller.reader.name, cast(BinaryIO, upload.file))]


@router.get("/api/studies/{study_id}/films/{film_id}")
def get_pixels(study_id: str, film_id: str, caller: AnyCaller) -> Response:
    """The stored values, row by row, as little-endian uint16. `X-Film` holds the shape and the default window."""
    film = caller.store.studies.get(study_id).get_film(film_id)
    radiograph = decode_film(caller.store.studies.read(film))
    height, width = radiograph.values.shape
    shape = {"width": width, "height": height, "window": [float(limit) for limit in radiograph.window]}
    pixels = radiograph.values.astype("<u2", copy=False).tobytes()
    return Response(pixels, 200, {"X-Film": json.dumps(shape)}, "application/octet-stream")


@router.get("/api/studies/{study_id}/outgoing/{model}")
def get_outgoing_image(study_id: str, model: int, caller: AnyCaller) -> Response:
    """The exact image that the model's host would receive."""
    destination = caller.context.models.get(model).generator.info.destination
    if destination is None:
        raise InputError("This model runs on this machine, so nothing is sent.")
    studies = caller.store.studies
    png, consent = encode_outgoing_image(decode_film(studies.read(studies.get(study_id).film)), destination)
    return Response(png, 200, {"X-Destination": destination, "X-Consent": consent}, "image/png")


def _stream_import(caller: Caller, files: Iterable[SourceFile | RejectedFile]) -> Response:
    lines = (json.dumps(result) + "\n" for result in import_files(caller.context, caller.reader.name, files))
    return StreamingResponse(lines, media_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})
