"""Reads an experiment's studies and imported drafts. Every error names its file and row."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sdr_app.store.experiments import NewFilm
from sdr_app.store.store import Store
from sdr_app.store.studies import StoredFilm, compute_film_key
from sdr_core.datasets.manifest import Split, join_sections, parse_film_paths, parse_row_report, parse_split
from sdr_core.errors import InputError
from sdr_core.imaging.loading import load_radiograph
from sdr_core.reports.report import Report
from sdr_core.tables import Row, read_table

_MAX_NAME_CHARACTERS = 200


@dataclass(frozen=True)
class ManifestEntry:
    """A study of a manifest. Unlike training, an experiment needs neither a split nor a report."""

    row: Row
    paths: dict[str, Path]
    reference: Report | None

    @property
    def key(self) -> str:
        return self.row["study_id"]

    @property
    def location(self) -> str:
        return f"{self.row.file}, {self.row.location}"

    def load_film(self, view: str) -> NewFilm:
        path = self.paths[view]
        try:
            radiograph = load_radiograph(path)
        except InputError as error:
            raise InputError(f"{self.location}: the {view} film cannot be used. {error}") from None
        header = radiograph.header if radiograph.header.projection else replace(radiograph.header, view=view.upper())
        # Drafting applies the gate, so an import needs no model.
        film = StoredFilm(secrets.token_hex(16), "", path.name, header, radiograph.notices, None, None)
        return NewFilm(film, compute_film_key(radiograph), path.read_bytes)


@dataclass(frozen=True)
class WorklistEntry:
    number: int
    film_id: str

    @property
    def key(self) -> str:
        return str(self.number)

    @property
    def location(self) -> str:
        return f"Study {self.number} of the worklist"


type StudyEntry = ManifestEntry | WorklistEntry


@dataclass(frozen=True)
class StudySelection:
    entries: Sequence[StudyEntry]
    known_keys: Collection[str]
    """The keys of `entries`, and of the studies that the selection omits."""


def read_manifest_studies(path: Path, split: Split | None, root: Path | None = None) -> StudySelection:
    """With `root`, a film outside that directory counts as missing."""
    table = read_table(path, ("study_id", "split", "frontal", "lateral", "findings", "impression"))
    table.require_columns("study_id", "frontal", *(["split"] if split else []))
    rows_by_id: dict[str, Row] = {}
    entries = []
    for row in table.rows:
        _require_cells(row, "study_id", "frontal")
        if (first := rows_by_id.setdefault(row["study_id"], row)) is not row:
            raise row.build_error(f"the same study_id is in {first.location}")
        if split is None or parse_split(row) is split:
            reference = parse_row_report(row, join_sections(row)) if row["findings"] or row["impression"] else Report()
            entries.append(
                ManifestEntry(row, parse_film_paths(row, path.parent), reference if reference.texts else None)
            )
            for view, film_path in entries[-1].paths.items():
                if (root and not film_path.resolve().is_relative_to(root)) or not film_path.is_file():
                    raise row.build_error(f"there is no {view} film at {row[view]}")
    if not entries:
        raise InputError(f"{path.name} has no study in the {split} split.")
    return StudySelection(entries, rows_by_id.keys())


def list_worklist_studies(store: Store, numbers: Collection[int]) -> StudySelection:
    """The studies with these numbers or, if there are none, every study that the gate has not refused."""
    studies = {study.number: study for study in store.readings.list_studies()}
    if unknown := sorted(set(numbers) - studies.keys()):
        raise InputError(f"The worklist has no study with the number {unknown[0]}.")
    selected = sorted(set(numbers)) or [number for number, study in studies.items() if not study.film.refused]
    if not selected:
        raise InputError("The worklist has no study to draft from; add films, or pass a manifest.")
    entries = [WorklistEntry(number, studies[number].film.id) for number in selected]
    return StudySelection(entries, set(map(str, studies)))


def read_drafts(
    paths: Iterable[Path], selection: StudySelection, drafts_per_arm: int
) -> dict[str, dict[str, list[Report]]]:
    """The drafts by model and then by study key. Each model must have a draft of every selected study."""
    rows: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for path in paths:
        table = read_table(path, ("study_id", "model", "text"))
        table.require_columns("study_id", "model", "text")
        for row in table.rows:
            _require_cells(row, "study_id", "model", "text")
            if row["study_id"] not in selection.known_keys:
                raise row.build_error("study_id is not the id of a study of the experiment")
            if len(row["model"]) > _MAX_NAME_CHARACTERS:
                raise row.build_error(f"model is longer than {_MAX_NAME_CHARACTERS} characters")
            earlier = rows[row["model"]][row["study_id"]]
            if len(earlier) == drafts_per_arm:
                first = f"{earlier[0].location} of {earlier[0].file}"
                raise row.build_error(
                    f"it repeats the study_id and model of {first}, and drafts_per_arm is {drafts_per_arm}"
                )
            earlier.append(row)
    # A misspelled model has the fewest rows, so it is reported before the model that lacks its row.
    for model, rows_by_key in sorted(rows.items(), key=lambda pair: len(pair[1])):
        if missing := [entry for entry in selection.entries if entry.key not in rows_by_key]:
            raise next(iter(rows_by_key.values()))[0].build_error(
                f"the model {model!r} has no draft for {len(missing)} of {len(selection.entries)} studies, "
                f"the first of which is {missing[0].location}"
            )
    return {
        model: {entry.key: list(map(_parse_draft, rows_by_key[entry.key])) for entry in selection.entries}
        for model, rows_by_key in rows.items()
    }


def _parse_draft(row: Row) -> Report:
    report = parse_row_report(row, row["text"])
    if not report.texts:
        raise row.build_error("text has no sentence")
    return report


def _require_cells(row: Row, *columns: str) -> None:
    if empty := [column for column in columns if not row[column]]:
        raise row.build_error(f"{empty[0]} is empty")
