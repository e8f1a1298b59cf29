"""The manifest: a table of studies, each with its split, its films, and its report or labels."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from sdr_core.datasets.labels import (
    ABNORMAL,
    LABEL_COLUMNS,
    Box,
    list_details,
    merge_details,
    parse_boxes,
    parse_label_columns,
    parse_label_list,
)
from sdr_core.errors import InputError
from sdr_core.reports.assertions import list_named_findings
from sdr_core.reports.details import Details
from sdr_core.reports.parser import parse_report
from sdr_core.reports.report import Report, Section
from sdr_core.reports.vocabulary import parse_mesh_findings
from sdr_core.tables import ITEM_BREAK, Row, read_table

COLUMNS = ("study_id", "patient_id", "split", "frontal", "lateral", "findings", "impression", "mesh", "labels")


class Split(StrEnum):
    TRAIN = "train"
    VAL = "val"
    TEST = "test"


SPLITS_BY_NAME = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validate", "validation"), Split.VAL),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}
_MAX_FILE_NAME_BYTES = 255


@dataclass(frozen=True)
class ManifestStudy:
    study_id: str
    split: Split
    frontal: Path
    lateral: Path | None = None
    patient_id: str = ""
    report: Report = field(default_factory=Report)
    mesh: str = ""
    labels: frozenset[str] | None = None
    """The findings that the dataset itself codes, as MeSH or as labels. `None` if it codes nothing."""
    location: str = ""
    """Its row in the manifest, which identifies it in messages without patient data."""
    probabilities: Mapping[str, float] | None = None
    """The values of the manifest's label columns, if it has them. A finding that is missing here is unknown."""
    boxes: tuple[Box, ...] = ()
    view: str = ""
    """Such as `PA` or `AP`, if the manifest says."""

    @property
    def true_findings(self) -> frozenset[str]:
        """The coded findings or, failing those, the ones that its report names."""
        return list_named_findings(self.report.texts) if self.labels is None else self.labels

    @property
    def is_normal(self) -> bool:
        """MeSH and the `abnormal` column also code abnormalities that we have no finding for."""
        if self.probabilities and ABNORMAL in self.probabilities:
            return self.probabilities[ABNORMAL] == 0 and not self.true_findings
        return self.mesh.casefold() == "normal" if self.mesh else not self.true_findings

    @property
    def details(self) -> dict[str, Details]:
        """The side, zone and severity of each finding for which the manifest states any."""
        return merge_details(list_details(self.boxes, self.mesh, self.report.texts))

    def get_label(self, finding: str) -> bool | None:
        """Whether the film has the finding, or `None` if its label is empty or between 0 and 1."""
        if self.probabilities is None:
            return finding in self.true_findings
        return {0.0: False, 1.0: True}.get(self.probabilities.get(finding, 0.5))


def read_manifest(path: Path, split: str | None = None) -> list[ManifestStudy]:
    """The studies of one split, or of all. Ids and the separation of the splits are checked over the whole file."""
    table = read_table(path, (*COLUMNS, "boxes", "view", *LABEL_COLUMNS))
    has_labels = not table.columns.isdisjoint(("labels", *LABEL_COLUMNS))
    has_reports = not has_labels or not table.columns.isdisjoint(Section)
    table.require_columns("split", "frontal", *(("study_id", *Section) if has_reports else ()))
    _check_identities(table.rows, path.parent)
    studies = [_parse_study(row, path.parent, has_reports) for row in table.rows if split in (None, parse_split(row))]
    if not studies:
        raise InputError(f"{path.name} has no study in the {split} split.")
    return studies


def parse_split(row: Row) -> Split:
    if split := SPLITS_BY_NAME.get(row["split"].casefold()):
        return split
    raise row.build_error(f"the split must be one of {', '.join(Split)}, not {row['split'][:40]!r}")


def parse_row_report(row: Row, text: str) -> Report:
    """Parse a row's report, naming the row if it cannot be used."""
    try:
        return parse_report(text)
    except InputError as error:
        raise row.build_error(str(error)[0].lower() + str(error)[1:].rstrip(".")) from None


def join_sections(row: Row) -> str:
    return str(Report((row["findings"],), (row["impression"],)))


def parse_film_paths(row: Row, directory: Path) -> dict[str, Path]:
    names = {view: row[view].replace("\\", "/") for view in ("frontal", "lateral") if row[view]}
    for view, name in names.items():
        if "\0" in name or any(len(part.encode(errors="replace")) > _MAX_FILE_NAME_BYTES for part in name.split("/")):
            raise row.build_error(f"{view} is not the path of a file")
    return {view: directory / name for view, name in names.items()}


def _check_identities(rows: Iterable[Row], directory: Path) -> None:
    first_rows: dict[tuple[str, object], Row] = {}
    for row in rows:
        split = parse_split(row)
        if not row["frontal"] or row.cells.get("study_id") == "":
            raise row.build_error(f"{'study_id' if row['frontal'] else 'frontal'} is empty")
        if (earlier := first_rows.setdefault(("study", row.cells.get("study_id", row["frontal"])), row)) is not row:
            raise row.build_error(f"the same study is in {earlier.location}")
        keys: list[tuple[str, object]] = [("patient", row["patient_id"])] if row["patient_id"] else []
        keys += [("film", film.resolve()) for film in parse_film_paths(row, directory).values()]
        for key in keys:
            earlier = first_rows.setdefault(key, row)
            if parse_split(earlier) is not split:
                raise row.build_error(
                    f"this {key[0]} is in {split} here and in {parse_split(earlier)} in {earlier.location}"
                )


def _parse_study(row: Row, directory: Path, has_reports: bool) -> ManifestStudy:
    films = parse_film_paths(row, directory)
    for view, film in films.items():
        if not film.is_file():
            raise row.build_error(f"there is no {view} film at {film}")
    split = parse_split(row)
    report = parse_row_report(row, join_sections(row)) if has_reports else Report()
    for section in Section:
        if has_reports and split is not Split.TRAIN and not report.get_section(section):
            raise row.build_error(f"the {section} section is empty, and a {split} study needs both")
    mesh, boxes = row["mesh"].replace(ITEM_BREAK, ";"), parse_boxes(row)
    probabilities = None
    labels = parse_label_list(row) if row["labels"] else parse_mesh_findings(mesh) if mesh else None
    if not has_reports and not row["labels"]:
        if "labels" in row.cells or not (probabilities := parse_label_columns(row)):
            raise row.build_error(
                "it has no label; for a normal film, write No Finding in labels, or 0 in a label column"
            )
        labels = frozenset(name for name, value in probabilities.items() if value == 1 and name != ABNORMAL)
    return ManifestStudy(
        study_id=row.cells.get("study_id", row["frontal"]),
        split=split,
        frontal=films["frontal"],
        lateral=films.get("lateral"),
        patient_id=row["patient_id"],
        report=report,
        mesh=mesh,
        labels=labels,
        location=row.location,
        probabilities=probabilities,
        boxes=boxes,
        view=row["view"].upper(),
    )
