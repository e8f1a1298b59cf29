"""The labels of a manifest row: findings, probabilities and bounding boxes."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from sdr_core.reports.assertions import read_assertions
from sdr_core.reports.details import Details, Side, Zone, merge_sides, read_details
from sdr_core.reports.vocabulary import FINDINGS, parse_mesh_findings
from sdr_core.tables import Row

ABNORMAL = "abnormal"
"""A label column for any abnormality, known finding or not."""
LABEL_COLUMNS = (*FINDINGS, ABNORMAL)
ZONE_BOUNDARIES = (0.36, 0.52)
"""The heights, in fractions of the film, at which the middle and the lower zone begin."""

_NO_FINDING = {"no_finding", "normal"}
# NIH ChestX-ray14's names, where they differ from ours.
_LABEL_SPELLINGS = {"infiltration": "opacity", "fibrosis": "scarring"}
_BOOLEANS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_UNKNOWN = {"", "na", "n/a", "nan", "null"}


@dataclass(frozen=True)
class Box:
    """The bounding box of a finding, in fractions of the displayed film."""

    finding: str
    left: float
    top: float
    right: float
    bottom: float

    def contains(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    @property
    def details(self) -> Details:
        """The side and zone of the box's center. A box over most of a lung's height has no zone."""
        center_x, center_y = (self.left + self.right) / 2, (self.top + self.bottom) / 2
        side = Side.RIGHT if center_x < Side.RIGHT.x_ranges[0][1] else Side.LEFT
        zone = list(Zone)[sum(center_y >= boundary for boundary in ZONE_BOUNDARIES)]
        return Details(side=side, zone=zone if self.bottom - self.top < 0.45 else None)


def parse_label_list(row: Row) -> frozenset[str]:
    """The findings in the `labels` cell."""
    names = {_normalize_name(label) for label in re.split(r"[;|,\n]", row["labels"]) if label.strip()}
    return frozenset(_require_finding(row, name) for name in sorted(names - _NO_FINDING))


def parse_label_columns(row: Row) -> dict[str, float]:
    """The probability in each label column that is not empty."""
    probabilities = {}
    for column, cell in row.cells.items():
        if column not in LABEL_COLUMNS or (text := cell.casefold()) in _UNKNOWN:
            continue
        text = _BOOLEANS.get(text, text).replace(",", ".")
        if not re.fullmatch(r"\d*\.?\d+(e[-+]?\d+)?", text) or float(text) > 1:
            raise row.build_error(f"{column} must be 1, 0, a probability or empty, not {cell[:40]!r}")
        probabilities[column] = float(text)
    return probabilities


def parse_boxes(row: Row) -> tuple[Box, ...]:
    """The `boxes` cell: a JSON list of `[finding, left, top, right, bottom]`. Further items of a box are ignored."""
    try:
        entries = json.loads(row["boxes"] or "[]")
        boxes = tuple(Box(_normalize_name(name), *map(float, corners[:4])) for name, *corners in entries)
    except ValueError, TypeError, AttributeError, RecursionError:
        raise row.build_error("boxes must be a JSON list of [finding, left, top, right, bottom]") from None
    boxes = tuple(replace(box, finding=_require_finding(row, box.finding)) for box in boxes)
    for box in boxes:
        if not (0 <= box.left < box.right <= 1 and 0 <= box.top < box.bottom <= 1):
            corners = [box.left, box.top, box.right, box.bottom]
            raise row.build_error(
                f"the {box.finding} box {corners} is empty or outside the image; "
                "give left, top, right and bottom as fractions from 0 to 1"
            )
    return boxes


def list_details(boxes: Sequence[Box], mesh: str, sentences: Iterable[str]) -> list[tuple[str, Details]]:
    """Each stated occurrence of a finding: from the boxes, else from the MeSH codes, else from the report."""
    if boxes:
        return [(box.finding, box.details) for box in boxes]
    if mesh:
        codes = mesh.lower().split(";")
        return [(name, read_details(code.replace("/", " "))) for code in codes for name in parse_mesh_findings(code)]
    return [(a.finding, a) for sentence in sentences for a in read_assertions(sentence) if a.named]


def merge_details(occurrences: Iterable[tuple[str, Details]]) -> dict[str, Details]:
    """Each finding's side, zone and severity. Different sides are bilateral; other differences leave no value."""
    grouped = defaultdict(list)
    for finding, details in occurrences:
        grouped[finding].append(details)
    merged = {}
    for finding, group in grouped.items():
        stated = {key: {getattr(details, key) for details in group} - {None} for key in ("zone", "severity")}
        unanimous = {key: values.pop() for key, values in stated.items() if len(values) == 1}
        merged[finding] = Details(side=merge_sides(details.side for details in group), **unanimous)
    return merged


def _normalize_name(label: str) -> str:
    return "_".join(label.casefold().split())


def _require_finding(row: Row, name: str) -> str:
    name = _LABEL_SPELLINGS.get(name, name)
    if name not in FINDINGS:
        raise row.build_error(f"{name[:40]!r} is not a known finding; the known ones are {', '.join(FINDINGS)}")
    return name
