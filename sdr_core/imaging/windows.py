"""Estimation of a display window for a film whose header has none."""

import numpy as np
from numpy.typing import NDArray

type Window = tuple[float, float]


def sample_pixels(pixels: NDArray[np.integer]) -> NDArray[np.int64]:
    """An even grid of a few hundred thousand pixels, or all of a small film's."""
    rows, columns = (max(1, side // 512) for side in pixels.shape)
    return pixels[::rows, ::columns].astype(np.int64).ravel()


def fit_window(sample: NDArray[np.integer | np.floating]) -> Window:
    """The range of `sample` without outliers, such as a burnt-in marker or dead pixel, that would reduce contrast."""
    if not sample.size:
        return 0.0, 1.0
    low, high = np.quantile(sample, [0.01, 0.99], method="nearest").tolist()
    spread = (high - low) or np.inf
    inliers = sample[(low - spread / 2 <= sample) & (sample <= high + spread / 2)]
    minimum, maximum = float(inliers.min()), float(inliers.max())
    return minimum, maximum if maximum > minimum else minimum + 1
