"""Erasure of what a committed deletion leaves on disk: film files, and copies of rows in SQLite's files."""

import logging
import threading

from sqlalchemy import select

from sdr_app.store.database import Database
from sdr_app.store.files import FilmFiles
from sdr_app.store.schema.studies import films
from sdr_core.errors import SdrError

_RETRY_INTERVAL_SECONDS = 0.5
_MAX_RETRY_INTERVAL_SECONDS = 60

_log = logging.getLogger(__name__)


class Eraser:
    """Retries in the background while a full disk or an open read transaction blocks an erasure.

    The work list is the deletion markers in the film directory, so it survives a crash.
    """

    def __init__(self, database: Database, files: FilmFiles) -> None:
        self._database = database
        self._files = files
        self._lock = threading.Lock()
        self._vacuumed_ids: set[str] = set()
        self._retry_interval = _RETRY_INTERVAL_SECONDS
        self._retry_timer: threading.Timer | None = None
        self._closed = False

    def erase_pending(self) -> None:
        """Make one attempt, and schedule another if it is blocked. It raises no `SdrError`."""
        with self._lock:
            if self._retry_timer:
                self._retry_timer.cancel()
                self._retry_timer = None
            if self._closed:
                return
            try:
                finished = self._erase_marked_films()
                self._retry_interval = _RETRY_INTERVAL_SECONDS
            except SdrError as error:
                _log.warning("Erasure of a deleted study is incomplete and will be retried. %s", error)
                finished = False
                self._retry_interval = min(2 * self._retry_interval, _MAX_RETRY_INTERVAL_SECONDS)
            if not finished:
                self._retry_timer = threading.Timer(self._retry_interval, self.erase_pending)
                self._retry_timer.daemon = True
                self._retry_timer.start()

    def close(self) -> None:
        """Make a last attempt at a blocked erasure. The next `Store` resumes what remains."""
        if self._retry_timer:
            self.erase_pending()
        with self._lock:
            self._closed = True
            if self._retry_timer:
                self._retry_timer.cancel()

    def _erase_marked_films(self) -> bool:
        """Return False if a read transaction still holds the write-ahead log."""
        if not self._files.list_deletion_markers():
            return True
        # Markers are created under the writer lock, so each one seen here is of a transaction that has ended.
        with self._database.begin_write() as connection:
            marked_ids = self._files.list_deletion_markers()
            rolled_back_ids = set(connection.scalars(select(films.c.id).where(films.c.id.in_(marked_ids))))
            self._files.remove_deletion_markers(rolled_back_ids)
        deleted_ids = marked_ids - rolled_back_ids
        if not deleted_ids:
            return True
        for film_id in deleted_ids:
            self._files.remove(film_id)
        try:
            if not deleted_ids <= self._vacuumed_ids:
                self._database.vacuum()
                self._vacuumed_ids = deleted_ids
        finally:
            # Also after a failed VACUUM, whose partial output fills the log.
            truncated = self._database.truncate_log()
        if truncated:
            self._files.remove_deletion_markers(deleted_ids)
        return truncated
