"""Statistics of a score map: its logit, side, vertical position and bounding boxes."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import logsumexp, softmax

from sdr_core.reports.details import Side

REGION_LEVEL = 0.25
"""A region holds the connected cells that have at least this share of the peak's softmax mass."""
_UPSAMPLING = 4


@dataclass(frozen=True)
class MapSummary:
    logit: float
    side_gap: float
    """The logit of the patient's right half, which is the film's left, minus that of the other half."""
    centre_y: float
    """The height of the centre of softmax mass, from 0 at the top to 1."""


def summarize_maps(maps: np.ndarray) -> list[MapSummary]:
    """`maps` is (count, height, width)."""
    _, height, width = maps.shape
    half_width = width // 2
    logits = logsumexp(maps, (1, 2)) - np.log(height * width)
    gaps = logsumexp(maps[:, :, :half_width], (1, 2)) - logsumexp(maps[:, :, -half_width:], (1, 2))
    centres = softmax(maps, (1, 2)).sum(2) @ ((np.arange(height) + 0.5) / height)
    return [MapSummary(*values) for values in np.stack([logits, gaps, centres], 1).tolist()]


def find_boxes(score_map: np.ndarray, side: Side | None) -> list[tuple[float, float, float, float]]:
    """The box around the map's peak on each side that `side` names, the strongest first.

    >>> score_map = np.zeros((4, 4))
    >>> score_map[3, 0] = 9
    >>> find_boxes(score_map, Side.RIGHT)
    [(0.0, 0.812, 0.188, 1.0)]
    """
    scores = ndimage.zoom(score_map, _UPSAMPLING, order=1, mode="nearest", grid_mode=True)
    height, width = scores.shape
    x = np.arange(width) / width
    masks = [(start <= x) & (x < end) for start, end in (side.x_ranges if side else [(0, 1)])]
    boxes = []
    for masked in sorted((np.where(mask, scores, -np.inf) for mask in masks), key=lambda m: -m.max()):
        components, _ = ndimage.label(masked >= masked.max() + np.log(REGION_LEVEL))
        ys, xs = np.nonzero(components == components.flat[masked.argmax()])
        corners = (xs.min() / width, ys.min() / height, (xs.max() + 1) / width, (ys.max() + 1) / height)
        left, top, right, bottom = (round(float(corner), 3) for corner in corners)
        boxes.append((left, top, right, bottom))
    return boxes
