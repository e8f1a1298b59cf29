"""Studies and their films."""

import hashlib
import secrets
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, BinaryIO

from sqlalchemy import ColumnElement, Connection, Row, select

from sdr_app.store.audit import Action, insert_audit_entry
from sdr_app.store.database import Database
from sdr_app.store.erasure import Eraser
from sdr_app.store.errors import NotFoundError
from sdr_app.store.files import FilmFiles
from sdr_app.store.schema.studies import films, studies
from sdr_app.store.serialization import deserialize_header, serialize_header
from sdr_core.errors import InputError, SdrError
from sdr_core.imaging.loading import read_header, read_radiograph
from sdr_core.imaging.radiograph import Header, Radiograph
from sdr_core.imaging.studies import get_selection_rank


@dataclass(frozen=True)
class StoredFilm:
    id: str
    study_id: str
    name: str = field(repr=False)
    """The original file name, which may hold patient data."""
    header: Header
    notices: tuple[str, ...]
    objection: str | None
    """The gate's reason for refusing the film."""
    overridden_by: str | None

    @property
    def refused(self) -> bool:
        return self.objection is not None and self.overridden_by is None

    @property
    def selection_rank(self) -> tuple[bool, ...]:
        return get_selection_rank(self.header, self.refused)


@dataclass(frozen=True)
class StoredStudy:
    id: str
    """Random, so it is safe in URLs, logs and exports."""
    number: int
    """The sequence number in import order: a display name that holds no patient data."""
    films: tuple[StoredFilm, ...]
    film: StoredFilm
    """The film to draft from."""
    created: datetime

    def get_film(self, film_id: str) -> StoredFilm:
        for film in self.films:
            if film.id == film_id:
                return film
        raise NotFoundError("The study has no such film.")


class ImportOutcome(StrEnum):
    ADDED = "added"
    DUPLICATE = "duplicate"
    RESTORED = "restored"
    """The film was already listed, and its file was missing or damaged."""


@dataclass(frozen=True)
class ImportResult:
    study: StoredStudy
    outcome: ImportOutcome


class Studies:
    def __init__(self, database: Database, film_directory: Path) -> None:
        self._database = database
        self.files = FilmFiles(film_directory, self._has_film)
        self._eraser = Eraser(database, self.files)
        self._eraser.erase_pending()

    def import_film(
        self, data: bytes, name: str, radiograph: Radiograph, objection: str | None, actor: str
    ) -> ImportResult:
        """Store the file that decoded to `radiograph`, in its study. A duplicate only replaces a lost file."""
        film = StoredFilm(secrets.token_hex(16), "", name, radiograph.header, radiograph.notices, objection, None)
        film_key = compute_film_key(radiograph)
        with self.files.add_provisionally(film.id, data):
            with self._database.begin_write() as connection:
                stored = connection.execute(select(films.c.id, films.c.study_id).filter_by(key=film_key)).first()
                if stored is None:
                    study_id = insert_film(connection, film, film_key)
                    insert_audit_entry(connection, actor, Action.IMPORTED, study_id)
                    return ImportResult(find_study(connection, study_id), ImportOutcome.ADDED)
            # This may decode a film, so it runs outside the writer lock.
            if self._is_file_intact(stored.id, data, film_key):
                return ImportResult(self.get(stored.study_id), ImportOutcome.DUPLICATE)
            with self._database.begin_write() as connection:
                study = find_study(connection, stored.study_id)
                self.files.move(film.id, stored.id)
                connection.execute(
                    films.update().filter_by(id=stored.id).values(_serialize_header_columns(film.header))
                )
                insert_audit_entry(connection, actor, Action.IMPORTED, study.id)
                return ImportResult(study, ImportOutcome.RESTORED)

    def add(self, data: bytes, name: str, radiograph: Radiograph, objection: str | None, actor: str) -> StoredStudy:
        """`import_film`, for callers that need only the study."""
        return self.import_film(data, name, radiograph, objection, actor).study

    def get(self, study_id: str) -> StoredStudy:
        with self._database.begin_read() as connection:
            return find_study(connection, study_id)

    def open(self, study_id: str, reader: str) -> StoredStudy:
        """Like `get`, with an audit entry, and with the header fields that an earlier release did not store."""
        for film_id in self.list_outdated_films(study_id):
            with suppress(SdrError):
                self.refresh_header(film_id)
        with self._database.begin_write() as connection:
            study = find_study(connection, study_id)
            insert_audit_entry(connection, reader, Action.OPENED, study_id)
            return study

    def list_same_patient(self, header: Header) -> list[StoredStudy]:
        """The studies whose `Header.patient_key` is that of `header`, in import order."""
        is_candidate = films.c.search.startswith(_format_search_prefix(header), autoescape=True)
        with self._database.begin_read() as connection:
            candidates = load_studies(connection, studies.c.id.in_(select(films.c.study_id).where(is_candidate)))
        return [study for study in candidates if study.film.header.patient_key == header.patient_key]

    def list_outdated_films(self, study_id: str | None = None, limit: int | None = None) -> list[str]:
        """The ids of the films whose header was stored by an earlier release."""
        query = select(films.c.id).filter_by(is_stat=None).limit(limit)
        return [row.id for row in self._database.fetch_rows(query.filter_by(study_id=study_id) if study_id else query)]

    def refresh_header(self, film_id: str) -> None:
        """Read the header from the file again. If the file is lost or damaged, the stored header stays."""
        try:
            columns = _serialize_header_columns(read_header(self.files.read(film_id)))
        except InputError:
            columns = {"is_stat": False}
        with self._database.begin_write() as connection:
            connection.execute(films.update().filter_by(id=film_id).values(columns))

    def read(self, film: StoredFilm) -> bytes:
        """The original file's bytes."""
        return self.files.read(film.id)

    def open_file(self, film: StoredFilm) -> BinaryIO:
        """Like `read`, for callers that need only a part of the file."""
        return self.files.open(film.id)

    def override(self, film_id: str, reader: str) -> StoredStudy:
        """Make this the film to draft from, and record that `reader` overrode any refusal by the gate."""
        with self._database.begin_write() as connection:
            film = find_film(connection, film_id)
            connection.execute(studies.update().filter_by(id=film.study_id).values(film_id=film_id))
            if film.refused:
                connection.execute(films.update().filter_by(id=film_id).values(overridden_by=reader))
            insert_audit_entry(connection, reader, Action.OVERRODE, film.study_id)
            return find_study(connection, film.study_id)

    def record_objection(self, film_id: str, objection: str) -> StoredFilm:
        """Store the current gate's objection to a film that was imported under an earlier gate."""
        with self._database.begin_write() as connection:
            connection.execute(films.update().filter_by(id=film_id).values(objection=objection))
            return find_film(connection, film_id)

    def delete(self, study_id: str, actor: str) -> None:
        """Remove the study's films, identifiers, runs, reviews and answers. If it raises, the study is unchanged."""
        try:
            with self._database.begin_write() as connection:
                study = find_study(connection, study_id)
                connection.execute(studies.delete().filter_by(id=study_id))
                insert_audit_entry(connection, actor, Action.DELETED, study_id)
                self.files.create_deletion_markers(film.id for film in study.films)
        finally:
            self._eraser.erase_pending()

    def close(self) -> None:
        self._eraser.close()

    def _is_file_intact(self, film_id: str, data: bytes, film_key: str) -> bool:
        """Whether the stored file is `data`, or another encoding of the film with `film_key`."""
        try:
            stored_data = self.files.read(film_id)
            return stored_data == data or compute_film_key(read_radiograph(stored_data)) == film_key
        except SdrError:
            return False

    def _has_film(self, film_id: str) -> bool:
        return bool(self._database.fetch_rows(select(films.c.id).filter_by(id=film_id)))


def load_studies(connection: Connection, condition: ColumnElement[bool]) -> list[StoredStudy]:
    grouped: dict[str, dict[str, StoredFilm]] = defaultdict(dict)
    for row in connection.execute(select(films).join(studies).where(condition).order_by(films.c.created)):
        grouped[row.study_id][row.id] = _load_film(row)
    return [
        StoredStudy(row.id, row.number, tuple(grouped[row.id].values()), grouped[row.id][row.film_id], row.created)
        for row in connection.execute(select(studies).where(condition).order_by(studies.c.number))
    ]


def find_study(connection: Connection, study_id: str) -> StoredStudy:
    for study in load_studies(connection, studies.c.id == study_id):
        return study
    raise NotFoundError("The study does not exist; it may have been deleted.")


def find_film(connection: Connection, film_id: str) -> StoredFilm:
    for row in connection.execute(select(films).filter_by(id=film_id)).all():
        return _load_film(row)
    raise NotFoundError("The film does not exist; its study may have been deleted.")


def _load_film(row: Row[Any]) -> StoredFilm:
    header = deserialize_header(row.header)
    return StoredFilm(row.id, row.study_id, row.name, header, tuple(row.notices), row.objection, row.overridden_by)


def insert_film(connection: Connection, film: StoredFilm, film_key: str) -> str:
    """Insert a film into `film.study_id` or, if that is empty, its header's study. Return the study's id."""
    header = film.header
    study_key = compute_digest(header.study_key) if header.study_key else film_key
    study_id = film.study_id or connection.scalar(select(studies.c.id).filter_by(key=study_key))
    if study_id is None:
        study_id = secrets.token_hex(16)
        connection.execute(studies.insert().values(id=study_id, key=study_key, film_id=film.id))
    elif film.selection_rank < find_study(connection, study_id).film.selection_rank:
        connection.execute(studies.update().filter_by(id=study_id).values(film_id=film.id))
    date = header.study_date
    words = header.accession, header.view, film.name, date, f"{date[:4]}-{date[4:6]}-{date[6:]}"
    search = _format_search_prefix(header) + " ".join(words).casefold()
    row = {"name": film.name, "notices": film.notices, "objection": film.objection, **_serialize_header_columns(header)}
    connection.execute(films.insert().values(id=film.id, study_id=study_id, key=film_key, search=search, **row))
    return study_id


def _format_search_prefix(header: Header) -> str:
    return f"{header.patient_name} {header.patient_id} ".casefold()


def _serialize_header_columns(header: Header) -> dict[str, Any]:
    return {"header": serialize_header(header), "is_stat": header.is_stat}


def compute_film_key(radiograph: Radiograph) -> str:
    """A pixel digest: a PACS may send one film in two encodings, and an anonymizer may give two films one UID."""
    pixels = hashlib.sha256(radiograph.values.tobytes()).hexdigest()
    header = radiograph.header
    return compute_digest((*(header.study_key or (header.patient_id, header.patient_name)), pixels))


def compute_digest(parts: tuple[str, ...]) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
