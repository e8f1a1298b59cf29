"""An experiment's uploaded files, in a private temporary directory that is removed afterwards."""

import io
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from sdr_app.services.experiments.sources import StudySelection, read_manifest_studies
from sdr_core import limits
from sdr_core.errors import InputError, ResourceError

_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl")


@contextmanager
def open_uploaded_manifest(data: bytes) -> Iterator[StudySelection]:
    """`data` is a zip of one manifest and its films. The manifest may name no file outside the zip."""
    with tempfile.TemporaryDirectory() as name:
        root = Path(name).resolve()
        _extract_zip(data, root)
        tables = [path for path in root.rglob("[!.]*") if path.suffix.lower() in _TABLE_SUFFIXES and path.is_file()]
        if len(tables) != 1:
            raise InputError(f"The zip must hold exactly 1 manifest ({', '.join(_TABLE_SUFFIXES)}), got {len(tables)}.")
        yield read_manifest_studies(tables[0], None, root)


@contextmanager
def open_uploaded_drafts(files: Sequence[tuple[str, bytes]]) -> Iterator[list[Path]]:
    """Each of `files` is a name and the contents. A path keeps the name, which error messages quote."""
    with tempfile.TemporaryDirectory() as directory:
        paths = [
            Path(directory, str(index), Path(name).name.strip(".") or "drafts") for index, (name, _) in enumerate(files)
        ]
        for path, (_, data) in zip(paths, files, strict=True):
            path.parent.mkdir()
            path.write_bytes(data)
        yield paths


def _extract_zip(data: bytes, directory: Path) -> None:
    try:
        with ZipFile(io.BytesIO(data)) as archive:
            entries = archive.infolist()
            if (
                len(entries) > limits.ZIP_ENTRIES
                or sum(entry.file_size for entry in entries) > limits.ZIP_EXPANDED_BYTES
            ):
                raise InputError(
                    f"The zip exceeds the limit of {limits.ZIP_ENTRIES:,} entries or {limits.ZIP_EXPANDED_BYTES:,} "
                    "bytes; use `sdr experiment create`."
                )
            archive.extractall(directory)
    except BadZipFile, RuntimeError, EOFError, zlib.error:
        raise InputError("The studies file is not a zip, or it is damaged or encrypted.") from None
    except OSError as error:
        raise ResourceError(f"The zip could not be extracted: {error.strerror}.") from None
