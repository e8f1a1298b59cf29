"""The geometry of a chart of running distances. Coordinates are percentages of the plot area, from its top left."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

_TICK_STEPS = [factor * 10.0**exponent for exponent in range(-3, 1) for factor in (1, 2, 5)]
_MIN_LABEL_SPACING_PERCENT = 16
# Widths, in units of one numbered mark. Marks of one sentence stand side by side, since many have equal values.
_DOT_WIDTH = 0.3
_MIN_COLUMN_WIDTH = 2


@dataclass(frozen=True)
class Series:
    draft_index: int
    values: Sequence[float]
    """The distance after each sentence, up to the end of the run."""
    visible_count: int
    end_index: int
    """The index of the value that decided the draft's outcome."""


@dataclass(frozen=True)
class Band:
    low: float
    high: float


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    value: float
    is_end: bool
    has_room: bool
    """No other numbered mark is in the way of a label on its right."""


@dataclass(frozen=True)
class Column:
    left: float
    width: float
    band: Band | None
    """`None` until a draft has reached this sentence."""
    band_top: float
    band_bottom: float


@dataclass(frozen=True)
class Chart:
    is_aligned: bool
    width: float
    """In numbered marks."""
    ticks: list[tuple[float, float]]
    """Each tick's value and y."""
    columns: list[Column]
    marks: dict[int, list[Mark]]
    """By draft index."""


def build_chart(series: Sequence[Series], bands: Sequence[Band], is_aligned: bool) -> Chart:
    """One column for each of `bands`. The axis covers every value and band, so that nothing is clipped.

    If `is_aligned`, a column starts at its band's `low`, on a square-root scale: a margin is about 1% of a distance.
    """
    floor = min((band.low for band in bands), default=0)
    origins = [band.low if is_aligned else floor for band in bands]
    heights = [value - origin for s in series for value, origin in zip(s.values, origins, strict=False)]
    span = max([*heights, *(band.high - origin for band, origin in zip(bands, origins, strict=True)), 0.01])

    def get_y(height: float) -> float:
        return round(100 - 100 * (max(height, 0) / span) ** (0.5 if is_aligned else 1), 2)

    members = [sorted((s for s in series if i < len(s.values)), key=lambda s: s.values[i]) for i in range(len(bands))]
    widths = [[1 if i == s.end_index else _DOT_WIDTH for s in column] for i, column in enumerate(members)]
    column_widths = [max(sum(column) + _DOT_WIDTH, _MIN_COLUMN_WIDTH) for column in widths]
    scale, left = 100 / (sum(column_widths) or 1), 0.0
    columns, marks = [], {s.draft_index: list[Mark]() for s in series}
    for index, (band, origin, width) in enumerate(zip(bands, origins, column_widths, strict=True)):
        x = left + (width - sum(widths[index])) / 2
        end_ys = [get_y(s.values[index] - origin) for s in members[index] if s.end_index == index]
        for member, mark_width in zip(members[index], widths[index], strict=True):
            value, is_end = member.values[index], index == member.end_index
            y = get_y(value - origin)
            end_ys = end_ys[1:] if is_end else end_ys
            has_room = all(y - other >= _MIN_LABEL_SPACING_PERCENT for other in end_ys)
            if index < member.visible_count:
                marks[member.draft_index].append(Mark((x + mark_width / 2) * scale, y, value, is_end, has_room))
            x += mark_width
        visible_band = band if any(index < s.visible_count for s in members[index]) else None
        top, bottom = get_y(band.high - origin), get_y(band.low - origin)
        columns.append(Column(left * scale, width * scale, visible_band, top, bottom))
        left += width

    if is_aligned:
        ticks = [(0.0, 100.0)]
        for step in _TICK_STEPS:
            if step <= span and ticks[-1][1] - get_y(step) >= _MIN_LABEL_SPACING_PERCENT:
                ticks.append((step, get_y(step)))
    else:
        step = next(step for step in _TICK_STEPS if span / step <= 5)
        multiples = range(math.ceil(floor / step), math.floor((floor + span) / step) + 1)
        ticks = [(multiple * step, get_y(multiple * step - floor)) for multiple in multiples]
    return Chart(is_aligned, left, ticks, columns, marks)
