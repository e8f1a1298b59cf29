"""Files uploaded for the API. Each is an unnamed temporary file that only its sender can read, once."""

import secrets
import threading
from typing import BinaryIO

from sdr_app.store.errors import NotFoundError
from sdr_core import limits
from sdr_core.errors import ResourceError

UPLOAD_TIMEOUT_SECONDS = 600


class UploadStore:
    def __init__(self) -> None:
        self._files: dict[tuple[str, str], tuple[BinaryIO, threading.Timer]] = {}

    def add(self, reader: str, file: BinaryIO) -> str:
        """Take ownership of `file`, and return its token. It is closed after `UPLOAD_TIMEOUT_SECONDS` if unread."""
        if sum(owner == reader for owner, _ in list(self._files)) >= limits.QUEUE_DEPTH:
            file.close()
            raise ResourceError(f"The limit of {limits.QUEUE_DEPTH} unused uploads is reached; try again later.")
        token = secrets.token_hex(16)
        timer = threading.Timer(UPLOAD_TIMEOUT_SECONDS, self._discard, [reader, token])
        timer.daemon = True
        self._files[reader, token] = file, timer
        timer.start()
        return token

    def pop(self, reader: str, token: str) -> bytes:
        try:
            file, timer = self._files.pop((reader, token))
        except KeyError:
            raise NotFoundError("film is not an unused upload of this account; upload the file again.") from None
        timer.cancel()
        with file:
            file.seek(0)
            return file.read()

    def _discard(self, reader: str, token: str) -> None:
        if entry := self._files.pop((reader, token), None):
            entry[0].close()
