"""Enumeration of the files in a path, directory or zip. Nothing is extracted to disk."""

import io
import shutil
import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePath
from typing import BinaryIO

from sdr_core import limits
from sdr_core.errors import InputError, SdrError
from sdr_core.imaging.loading import read_file
from sdr_core.imaging.parser_errors import convert_parser_errors
from sdr_core.imaging.sizes import check_bytes

_IGNORED_NAMES = frozenset({"__macosx", "dicomdir", "thumbs.db", "desktop.ini"})
_ENCRYPTED_FLAG = 0x1
_MAX_CENTRAL_DIRECTORY_BYTES = 2048 * limits.ZIP_ENTRIES
_DAMAGED_MESSAGE = "The zip is damaged or truncated."
_TOO_MANY_FILES_MESSAGE = f"The zip holds more than the limit of {limits.ZIP_ENTRIES:,} files."


@dataclass(frozen=True)
class SourceFile:
    source: str
    read: Callable[[], bytes]


@dataclass(frozen=True)
class RejectedFile:
    source: str
    error: str


class _ReopeningReader(io.RawIOBase):
    """Reopens its file for each read, since a directory may hold more zips than the process has file descriptors."""

    def __init__(self, open_file: Callable[[], AbstractContextManager[BinaryIO]]) -> None:
        self.open_file, self.position = open_file, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with self.open_file() as file:
            file.seek(self.position)
            self.position = file.seek(offset, whence)
        return self.position

    def read(self, size: int = -1) -> bytes:
        # Only the central directory is read in one call this large, and parsing it takes ten times its size.
        if size > _MAX_CENTRAL_DIRECTORY_BYTES:
            raise InputError(_TOO_MANY_FILES_MESSAGE)
        with self.open_file() as file:
            file.seek(self.position)
            data = file.read(size)
        self.position += len(data)
        return data

    def read_all(self) -> bytes:
        check_bytes(self.seek(0, io.SEEK_END))
        self.seek(0)
        return self.read()


def list_source_files(path: str | Path) -> list[SourceFile | RejectedFile]:
    source, path = str(path), Path(path)
    try:
        if path.is_dir():
            paths = sorted(file for file in path.rglob("*") if not _is_ignored(file.relative_to(path)))
            files = [source_file for file in paths if not file.is_dir() for source_file in list_source_files(file)]
            return files or [RejectedFile(source, "The directory holds no files.")]
        if path.is_file() and _is_zip(reader := _ReopeningReader(lambda: path.open("rb"))):
            return _list_zip_files(reader, source)
    except OSError as error:
        return [RejectedFile(source, f"The file cannot be read: {error.strerror}.")]
    return [SourceFile(source, partial(read_file, path))]


def list_uploaded_files(name: str, file: BinaryIO) -> list[SourceFile | RejectedFile]:
    """Like `list_source_files`, for a file object. `file` must stay open while the results are read."""
    if _is_ignored(PurePath(name)):
        return []
    reader = _ReopeningReader(lambda: nullcontext(file))
    return _list_zip_files(reader, name) if _is_zip(reader) else [SourceFile(name, reader.read_all)]


def _is_zip(reader: _ReopeningReader) -> bool:
    return reader.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _is_ignored(path: PurePath) -> bool:
    return any(part.lower() in _IGNORED_NAMES or (part.startswith(".") and part != "..") for part in path.parts)


def _list_zip_files(reader: _ReopeningReader, source: str) -> list[SourceFile | RejectedFile]:
    try:
        with convert_parser_errors(_DAMAGED_MESSAGE):
            archive = zipfile.ZipFile(reader)
            entries = _list_zip_entries(archive)
    except SdrError as error:
        return [RejectedFile(source, str(error))]
    return [SourceFile(f"{source}/{entry.filename}", partial(_read_entry, archive, entry)) for entry in entries]


def _list_zip_entries(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    entries = [entry for entry in archive.infolist() if not (entry.is_dir() or _is_ignored(PurePath(entry.filename)))]
    if not entries:
        raise InputError("The zip holds no files.")
    if len(entries) > limits.ZIP_ENTRIES:
        raise InputError(_TOO_MANY_FILES_MESSAGE)
    if sum(entry.file_size for entry in entries) > limits.ZIP_EXPANDED_BYTES:
        raise InputError(f"The zip expands to more than the limit of {limits.ZIP_EXPANDED_BYTES // 2**30} GiB.")
    return entries


def _read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    check_bytes(entry.file_size)
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise InputError("The zip is protected by a password: unpack it first.")
    # Python sets no bound on what the other methods expand to.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InputError("The zip is compressed by a method other than Deflate: unpack it first.")
    data = io.BytesIO()
    with convert_parser_errors(_DAMAGED_MESSAGE), archive.open(entry) as file:
        shutil.copyfileobj(file, data)
    return data.getvalue()
