"""The films' original bytes, in a private directory, under opaque names."""

import errno
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sdr_app.store.errors import NotFoundError
from sdr_core.errors import ResourceError, ServiceError

_PENDING_TIMEOUT_SECONDS = 600


class FilmFiles:
    def __init__(self, directory: Path, is_recorded: Callable[[str], bool]) -> None:
        """`is_recorded` tells whether a film id is in the database. Files of an interrupted import are removed."""
        self._directory = directory
        self._is_recorded = is_recorded
        for marker in directory.glob("*.pending"):
            # A recent marker may belong to an import in progress in another process.
            if time.time() - marker.stat().st_mtime > _PENDING_TIMEOUT_SECONDS:
                self._resolve_marker(marker)

    @contextmanager
    def add_provisionally(self, film_id: str, data: bytes) -> Iterator[None]:
        """Write the file. It is removed unless the block inserts `film_id` into the database."""
        marker = self._directory / f"{film_id}.pending"
        with _translate_os_errors("stored"):
            marker.touch(mode=0o600)
        try:
            self._write(film_id, data)
            yield
        finally:
            self._resolve_marker(marker)

    def open(self, film_id: str) -> BinaryIO:
        with _translate_os_errors("read"):
            try:
                return (self._directory / film_id).open("rb")
            except FileNotFoundError:
                raise NotFoundError("The film is missing from the data directory; import it again.") from None

    def read(self, film_id: str) -> bytes:
        with self.open(film_id) as file, _translate_os_errors("read"):
            return file.read()

    def move(self, source_id: str, target_id: str) -> None:
        """Atomically replace the file of `target_id` with that of `source_id`."""
        with _translate_os_errors("stored"):
            (self._directory / source_id).replace(self._directory / target_id)

    def remove(self, film_id: str) -> None:
        with _translate_os_errors("deleted"):
            (self._directory / film_id).unlink(missing_ok=True)

    def create_deletion_markers(self, film_ids: Iterable[str]) -> None:
        """A marker is an empty file, so it needs no data block on a full disk."""
        with _translate_os_errors("deleted"):
            for film_id in film_ids:
                (self._directory / f"{film_id}.deleting").touch(mode=0o600)

    def list_deletion_markers(self) -> set[str]:
        return {marker.stem for marker in self._directory.glob("*.deleting")}

    def remove_deletion_markers(self, film_ids: Iterable[str]) -> None:
        with _translate_os_errors("deleted"):
            for film_id in film_ids:
                (self._directory / f"{film_id}.deleting").unlink(missing_ok=True)

    def _write(self, film_id: str, data: bytes) -> None:
        path = self._directory / film_id
        with _translate_os_errors("stored"):
            path.touch(mode=0o600)
            with path.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())

    def _resolve_marker(self, marker: Path) -> None:
        if not self._is_recorded(marker.stem):
            self.remove(marker.stem)
        with _translate_os_errors("stored"):
            marker.unlink(missing_ok=True)


@contextmanager
def _translate_os_errors(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        read_only = action != "read" and error.errno in (errno.EROFS, errno.EACCES, errno.EPERM)
        cause = "the data directory is read-only" if read_only else error.strerror
        error_type = ResourceError if error.errno in (errno.ENOSPC, errno.EDQUOT) else ServiceError
        raise error_type(f"The film could not be {action}: {cause}.") from None
