"""Importing films into the store."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from sdr_app.services.context import AppContext
from sdr_app.services.film_cache import decode_film
from sdr_core.errors import InputError, SdrError
from sdr_core.imaging.gate import objection
from sdr_core.imaging.sources import RejectedFile, SourceFile


def import_files(
    context: AppContext, reader: str, files: Iterable[SourceFile | RejectedFile]
) -> Iterator[dict[str, Any]]:
    """Yield one result for each file: `study`, `film_count` and `outcome`, or `source` and `error`."""
    for file in files:
        try:
            if isinstance(file, RejectedFile):
                raise InputError(file.error)
            data = file.read()
            radiograph = decode_film(data)
            result = context.store.studies.import_film(data, file.source, radiograph, objection(radiograph), reader)
        except SdrError as error:
            yield {"source": file.source, "error": str(error)}
        else:
            yield {"study": result.study.id, "film_count": len(result.study.films), "outcome": result.outcome}


def retrieve_pacs_files(context: AppContext, study_uid: str) -> Iterator[SourceFile | RejectedFile]:
    try:
        for data in context.require_pacs().retrieve_films(study_uid):
            yield SourceFile("PACS", partial(bytes, data))
    except SdrError as error:
        yield RejectedFile("PACS", str(error))
