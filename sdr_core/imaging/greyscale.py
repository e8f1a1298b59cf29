"""From stored pixel values to a radiograph's values and window (DICOM PS3.3 C.11).

The transforms run on the film's distinct levels, 65,536 at most, and the pixels are looked up in the result.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pydicom.dataset import Dataset
from pydicom.pixels import apply_color_lut

from sdr_core.imaging.dicom import build_header, list_notices
from sdr_core.imaging.elements import read_code_string, read_numbers
from sdr_core.imaging.lookup_tables import read_lookup_table
from sdr_core.imaging.pictures import build_picture, render_picture
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.imaging.windows import Window, fit_window, sample_pixels

_MAX_VALUE = 2**16 - 1


def render_dicom(dataset: Dataset, stored: NDArray[np.integer]) -> Radiograph:
    header = build_header(dataset)
    notices = list_notices(header)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        stored = apply_color_lut(stored, dataset)
    if stored.ndim == 3:
        return replace(render_picture(build_picture(stored)), header=header, notices=notices)

    levels = np.arange(int(stored.min()), int(stored.max()) + 1)
    is_visible = ~_find_padding_levels(dataset, levels, stored.dtype)
    output, window = _transform_levels(dataset, levels)
    if window and not (window[0] < output[is_visible].max() and output[is_visible].min() < window[1]):
        window = None
        notices += ("The header's window would hide the whole film, so it is not used.",)
    if window is None and stored.dtype == np.uint8 and np.array_equal(output, levels):
        window = (0.0, 2.0**dataset.BitsStored - 1)
    if window is None:
        sample = sample_pixels(stored) - levels[0]
        window = fit_window(output[sample[is_visible[sample]]])

    low, high = window
    # The two attributes state one fact, so a film that has both is inverted once.
    presentation_shape = read_code_string(dataset, "PresentationLUTShape")
    if dataset.PhotometricInterpretation == "MONOCHROME1" or presentation_shape == "INVERSE":
        output, low, high = -output, -high, -low
    # Padding takes the value 0, so 0 must lie below the window if the 16-bit range allows it.
    darkest, brightest = output[is_visible].min(), output[is_visible].max()
    origin = darkest - max(0, min(np.ceil(darkest - low), np.floor(_MAX_VALUE - (brightest - darkest))))
    # Negative levels index the table from its end, here and in the look-up alike.
    table = np.zeros(_MAX_VALUE + 1, np.uint16)
    table[levels[is_visible]] = (output[is_visible] - origin).round()
    return Radiograph(table[stored], (float(low - origin), float(high - origin)), header, notices)


def _find_padding_levels(dataset: Dataset, levels: NDArray[np.int64], dtype: np.dtype) -> NDArray[np.bool_]:
    """A mask of the `levels` that are pixel padding. It is all false if every level would be padding."""
    bounds = read_numbers(dataset, "PixelPaddingValue") + read_numbers(dataset, "PixelPaddingRangeLimit")
    if not bounds:
        return np.zeros(len(levels), bool)
    # Writers confuse US and SS, so the sign comes from the pixels.
    typed_bounds = np.array(bounds, np.int64).astype(np.int16 if dtype.kind == "i" else np.uint16)
    padding = (typed_bounds.min() <= levels) & (levels <= typed_bounds.max())
    return padding & ~padding.all()


def _transform_levels(dataset: Dataset, levels: NDArray[np.int64]) -> tuple[NDArray[np.float64], Window | None]:
    """Each level after the modality and VOI transforms, and the header's window on that scale.

    A linear window is left to the viewer, which can then move it at full depth. A curve is applied here.
    """
    if modality_table := read_lookup_table(dataset, "ModalityLUTSequence"):
        output, step = modality_table.apply(levels), 1.0
    else:
        slopes, intercepts = read_numbers(dataset, "RescaleSlope"), read_numbers(dataset, "RescaleIntercept")
        slope, intercept = next(iter(slopes), 1.0), next(iter(intercepts), 0.0)
        output, step = (levels * slope + intercept, abs(slope)) if slope else (levels.astype(float), 1.0)

    # A VOI transform only sets contrast, so a malformed table falls back to the window.
    with suppress(ValueError):
        if (voi_table := read_lookup_table(dataset, "VOILUTSequence")) and np.ptp(voi_table.entries):
            return voi_table.apply(output), (float(voi_table.entries.min()), float(voi_table.entries.max()))

    centers, widths = read_numbers(dataset, "WindowCenter"), read_numbers(dataset, "WindowWidth")
    if not centers or not widths or widths[0] <= 0:
        return output / step, None
    center, width, function = centers[0], widths[0], read_code_string(dataset, "VOILUTFunction")
    if function == "SIGMOID":
        with np.errstate(over="ignore"):
            return _MAX_VALUE / (1 + np.exp(-4 * (output - center) / width)), (0.0, float(_MAX_VALUE))
    if function != "LINEAR_EXACT":
        center, width = center - 0.5, max(width - 1, 0.01)
    return output / step, ((center - width / 2) / step, (center + width / 2) / step)
