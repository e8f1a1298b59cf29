"""Code shared by the importers: path lookup, film selection and manifest writing."""

import csv
import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from sdr_core.datasets.manifest import COLUMNS, Split
from sdr_core.errors import InputError
from sdr_core.files import create_file_atomically
from sdr_core.reports.parser import parse_report
from sdr_core.tables import ITEM_BREAK, read_text

_FRONTAL = ("PA", "POSTERO_ANTERIOR", "AP", "ANTERO_POSTERIOR")
_LATERAL = ("LATERAL", "LL", "RL")


@dataclass(frozen=True)
class DatasetDirectory:
    """The directories that a dataset's archives were unpacked into."""

    directories: Sequence[Path]

    def find_path(self, *paths: str) -> Path | None:
        """The first of the relative `paths` that exists in any of the directories."""
        return next(
            (directory / path for path in paths for directory in self.directories if (directory / path).exists()), None
        )

    def require_path(self, *paths: str) -> Path:
        if found := self.find_path(*paths):
            return found
        raise InputError(f"{paths[0]} is not in {' or '.join(map(str, self.directories))}.")


@dataclass(frozen=True)
class DatasetRecord:
    """A study as its dataset lists it."""

    study_id: str
    patient_id: str
    split: Split
    films: Sequence[tuple[str, Path | None]]
    """Each film's view position, and its file if that was downloaded."""
    text: str
    mesh: str = ""

    def find_film(self, views: Sequence[str]) -> Path | None:
        """The film whose view comes first in `views`."""
        return next(
            (path for view in views for film_view, path in self.films if path and film_view.upper() == view), None
        )


def read_dataset_rows(path: Path, *columns: str) -> Iterator[Any]:
    """Tuples of text from these columns of a dataset's own CSV file, which may be compressed."""
    try:
        table = pd.read_csv(path, usecols=list(columns), dtype=str, keep_default_na=False)
    except OSError, ValueError, EOFError:
        raise InputError(f"{path.name} is damaged, or lacks one of the columns {', '.join(columns)}.") from None
    return table[list(columns)].itertuples(index=False, name=None)


def read_dataset_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path.name} is damaged at line {error.lineno}.") from None


def write_manifest(records: Iterable[DatasetRecord], path: Path) -> Counter[str]:
    """Write the usable `records` to `path`. Return the count for each split and for each reason of exclusion."""
    if path.exists():
        raise InputError(f"{path} already exists: remove it, or choose another name.")
    counts: Counter[str] = Counter()
    rows, directory = [], path.parent.resolve()
    for record in tqdm(records, desc="Importing", unit=" studies", disable=None):
        frontal, lateral, report = record.find_film(_FRONTAL), record.find_film(_LATERAL), parse_report(record.text)
        if frontal is None:
            counts["left out, with no film known to be frontal"] += 1
        elif not report.texts:
            counts["left out, with no report"] += 1
        elif record.split is not Split.TRAIN and not (report.findings and report.impression):
            counts[f"left out of {record.split}, with one section only"] += 1
        else:
            counts[f"in {record.split}"] += 1
            cells = {
                "study_id": record.study_id,
                "patient_id": record.patient_id,
                "split": record.split,
                "frontal": Path(os.path.relpath(frontal, directory)).as_posix(),
                "lateral": Path(os.path.relpath(lateral, directory)).as_posix() if lateral else "",
                "findings": ITEM_BREAK.join(report.findings),
                "impression": ITEM_BREAK.join(report.impression),
                "mesh": record.mesh,
            }
            # A leading tab stops a spreadsheet from evaluating a cell as a formula. `read_table` strips it.
            rows.append({column: re.sub(r"^[=+@-]", r"\t\g<0>", cell) for column, cell in cells.items()})
    if not rows:
        raise InputError(f"No study could be imported: {'; '.join(f'{n} {reason}' for reason, n in counts.items())}.")

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with create_file_atomically(path) as temporary_path:
            pd.DataFrame(rows, columns=COLUMNS).to_csv(temporary_path, index=False, quoting=csv.QUOTE_ALL)
            temporary_path.chmod(0o600)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from None
    return counts
