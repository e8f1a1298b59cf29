"""The attributes of a finding: side, zone, severity, size, change and age."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import StrEnum

from sdr_core.reports.vocabulary import WORDING, WORDS, compile_term_groups


class Side(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    BILATERAL = "bilateral"

    @property
    def x_ranges(self) -> list[tuple[float, float]]:
        """The halves of the displayed film, in fractions of its width. The patient's right is the left half."""
        return {"right": [(0.0, 0.5)], "left": [(0.5, 1.0)], "bilateral": [(0.0, 0.5), (0.5, 1.0)]}[self]


class Zone(StrEnum):
    UPPER = "upper"
    MIDDLE = "middle"
    LOWER = "lower"


class Severity(StrEnum):
    """Small counts as mild, and large as severe."""

    MILD = "mild"
    MODERATE = "moderate"
    SEVERE = "severe"


class Change(StrEnum):
    NEW = "new"
    WORSE = "worse"
    STABLE = "stable"
    BETTER = "better"


class Age(StrEnum):
    ACUTE = "acute"
    OLD = "old"


_DETAILS = {kind: compile_term_groups(WORDING[kind]) for kind in ("side", "zone", "severity", "change", "age")}
_NUMBER = r"\d{1,3}(?:\.\d{1,2})?|\.\d"
_SIZE = re.compile(
    rf"(?<![\d.])(?<!from )((?:(?:{_NUMBER}) ?(?:x|\u00d7|by) ?){{0,2}}(?:{_NUMBER})) ?(mm|millimet|cm|centimet)"
)


@dataclass(frozen=True, kw_only=True)
class Details:
    """`None` means that the report does not say."""

    side: Side | None = None
    zone: Zone | None = None
    severity: Severity | None = None
    size_mm: float | None = None
    change: Change | None = None
    age: Age | None = None

    @property
    def location(self) -> Details:
        return Details(side=self.side, zone=self.zone)

    def fill_from(self, other: Details) -> Details:
        """A copy in which each `None` is replaced by the value in `other`."""
        return Details(**{name: value or getattr(other, name) for name, value in vars(self).items()})

    def merge_with(self, other: Details) -> Details:
        """The union of two locations, as in "left upper and right lower lobe"."""
        details = self.fill_from(other)
        zone = details.zone if other.zone in (None, details.zone) else None
        return replace(details, side=merge_sides([self.side, other.side]), zone=zone)

    def exclude_sign(self, sign: str) -> Details:
        """Drop the details read from `sign`. In "increased heart size", "increased" names the finding, not a change."""
        word = read_details(sign)
        severity = None if word.severity is Severity.SEVERE else self.severity
        return replace(self, severity=severity, change=None if word.change is self.change else self.change)

    def to_denial_scope(self) -> Details:
        """The details that narrow a denial."""
        return replace(self, size_mm=None, change=self.change if self.change is Change.NEW else None)


def merge_sides(sides: Iterable[Side | None]) -> Side | None:
    """The side of a finding that is stated several times. Different sides are bilateral."""
    stated = set(sides) - {None}
    return Side.BILATERAL if len(stated) > 1 else next(iter(stated), None)


def read_details(text: str) -> Details:
    """
    >>> details = read_details("a new 1.2 x 0.8 cm nodule at the left apex")
    >>> print(details.change, details.size_mm, details.side, details.zone)
    new 12.0 left upper
    """
    sides, zones = _find_values("side", WORDS["positioning"].sub("", text)), _find_values("zone", text)
    severities = _find_values("severity", WORDS["amount_of_change"].sub("", text))
    changes, ages = _find_values("change", text), _find_values("age", text)
    size = _SIZE.search(text)
    return Details(
        side=merge_sides(map(Side, sides)),
        zone=Zone(zones[0]) if len(set(zones)) == 1 else None,
        severity=max(map(Severity, severities), key=list(Severity).index, default=None),
        size_mm=max(map(float, re.findall(_NUMBER, size[1]))) * (10 if size[2][0] == "c" else 1) if size else None,
        change=min(map(Change, changes), key=lambda change: change is Change.STABLE, default=None),
        age=Age(ages[0]) if ages else None,
    )


def strip_details(text: str) -> str:
    for pattern in _DETAILS.values():
        text = pattern.sub("", text)
    return text


def _find_values(detail: str, text: str) -> list[str]:
    return [str(word.lastgroup) for word in _DETAILS[detail].finditer(text)]
