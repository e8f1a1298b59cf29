"""PNG and JPEG files as radiographs."""

import io

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngImageFile

from sdr_core.errors import InputError
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.imaging.sizes import TOO_MANY_PIXELS, check_frames, check_pixels
from sdr_core.imaging.windows import fit_window, sample_pixels

_PNG_SIGNATURE, _JPEG_SIGNATURE = b"\x89PNG", b"\xff\xd8\xff"
_PNG_BIT_DEPTH_OFFSET = 24


def is_picture(data: bytes) -> bool:
    return data.startswith((_PNG_SIGNATURE, _JPEG_SIGNATURE))


def open_picture(data: bytes) -> Image.Image:
    """Open `data` and check it against the limits. The pixels are not decoded."""
    try:
        picture = Image.open(io.BytesIO(data), formats=("PNG", "JPEG"))
    except Image.DecompressionBombError:
        raise InputError(TOO_MANY_PIXELS) from None
    check_pixels(picture.width * picture.height)
    # A JPEG's further frames are a camera's previews.
    check_frames(picture.n_frames if isinstance(picture, PngImageFile) else 1)
    return picture


def read_picture(data: bytes) -> Radiograph:
    picture = open_picture(data)
    if data.startswith(_PNG_SIGNATURE) and data[_PNG_BIT_DEPTH_OFFSET] == 16 and picture.mode != "I;16":
        # Pillow keeps only the high byte of 16-bit samples that have colour or alpha.
        info, picture = picture.info, build_picture(imagecodecs.png_decode(data))
        picture.info = info
    ImageOps.exif_transpose(picture, in_place=True)
    return render_picture(picture)


def build_picture(samples: NDArray[np.integer]) -> Image.Image:
    """[rows, columns, channels] of 8 or 16 bits as a picture of the same depth."""
    if samples.dtype == np.uint8:
        return Image.fromarray(samples)
    channels = samples.shape[2]
    grey = samples[..., : 3 if channels > 2 else 1].mean(axis=2, dtype=np.float32)
    if channels in (2, 4):
        grey *= samples[..., -1] / np.float32(2**16 - 1)
    return Image.fromarray(grey.astype(np.uint16))


def render_picture(picture: Image.Image) -> Radiograph:
    if picture.mode == "I;16":
        values = np.asarray(picture, np.uint16)
        return Radiograph(values, fit_window(sample_pixels(values)))
    if picture.has_transparency_data:
        grey, alpha = picture.convert("RGBA").convert("LA").split()
        picture = Image.composite(grey, Image.new("L", picture.size), alpha)
    return Radiograph.from_array(np.asarray(picture.convert("L")))
