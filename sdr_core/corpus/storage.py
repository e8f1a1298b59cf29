"""A corpus on disk: its text as JSON and its arrays as safetensors, so that opening one runs no code."""

import json
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from sdr_core.corpus.index import SectionIndex
from sdr_core.errors import InputError, ResourceError
from sdr_core.files import create_directory_atomically
from sdr_core.reports.report import Section
from sdr_core.scoring.encoder import MODEL

FORMAT = 1
TEXT_FILE = "sdr-corpus.json"
ARRAY_FILE = "sdr-corpus.safetensors"
ARRAY_KEYS = ("vectors", "members", "bounds", "cells", "centres")
DTYPES = {"F16": "<f2", "F32": "<f4", "I32": "<i4", "I64": "<i8"}


def check_replaceable(directory: Path) -> None:
    """Raise `InputError` if `directory` contains anything but a corpus, since writing would delete it."""
    corpus_files = {TEXT_FILE, ARRAY_FILE, ".DS_Store"}
    if directory.exists() and not (directory.is_dir() and {path.name for path in directory.iterdir()} <= corpus_files):
        raise InputError(f"{directory} contains something other than a corpus, so name a new or empty directory.")


def write_corpus(
    directory: Path, name: str, report_ids: Sequence[str], indexes: Mapping[Section, SectionIndex]
) -> None:
    metadata = {"format": FORMAT, "encoder": MODEL, "name": name, "report_ids": report_ids}
    metadata |= {section: index.texts for section, index in indexes.items()}
    values = [array for i in indexes.values() for array in (i.vectors, i.members, i.bounds, i.cells, i.centroids)]
    arrays = dict(zip((f"{section}.{key}" for section in indexes for key in ARRAY_KEYS), values, strict=True))
    try:
        check_replaceable(directory)
        with create_directory_atomically(directory.resolve()) as staging:
            save_file(arrays, staging / ARRAY_FILE)
            metadata["arrays_crc32"] = _compute_crc32(staging / ARRAY_FILE)
            (staging / TEXT_FILE).write_text(json.dumps(metadata), encoding="utf-8")
    except (OSError, SafetensorError) as error:
        error_type = ResourceError if "No space left" in str(error) else InputError
        raise error_type(f"The corpus could not be written to {directory}: {error}.") from error


def read_corpus(directory: Path) -> tuple[str, list[str], dict[Section, SectionIndex]]:
    """The name, the report ids and the index of each section."""
    if not (directory / TEXT_FILE).is_file():
        raise InputError(f"{directory} is not a corpus: create one with `sdr corpus build`.")
    damaged = InputError(f"The corpus in {directory} is damaged or unreadable: build it again.")
    try:
        metadata = json.loads((directory / TEXT_FILE).read_bytes())
        if metadata["format"] > FORMAT:
            raise InputError(f"The corpus in {directory} was built by a newer release of SDR: upgrade to open it.")
        if metadata["encoder"] != MODEL:
            raise InputError(f"The corpus in {directory} uses the encoder {metadata['encoder']}, not {MODEL}.")
        arrays = _map_arrays(directory / ARRAY_FILE)
        indexes = {s: SectionIndex(metadata[s], *(arrays[f"{s}.{key}"] for key in ARRAY_KEYS)) for s in Section}
        name, report_ids = metadata["name"], metadata["report_ids"]
        # Corpora that were saved without a checksum can be checked only for their structure.
        if "arrays_crc32" in metadata:
            is_intact = metadata["arrays_crc32"] == _compute_crc32(directory / ARRAY_FILE)
        else:
            is_intact = all(index.is_well_formed() for index in indexes.values())
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise damaged from error
    if not is_intact or any(
        (len(i.texts), len(report_ids)) != (len(i.vectors), len(i.bounds) - 1) for i in indexes.values()
    ):
        raise damaged
    return name, report_ids, indexes


def _compute_crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _map_arrays(path: Path) -> dict[str, np.ndarray]:
    """Memory-map the arrays: `safetensors.numpy` copies them, and a search reads few of a large corpus's vectors."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    header, body = np.split(data[8:], [int.from_bytes(data[:8].tobytes(), "little")])
    return {
        name: body[slice(*entry["data_offsets"])].view(DTYPES[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in json.loads(header.tobytes()).items()
    }
