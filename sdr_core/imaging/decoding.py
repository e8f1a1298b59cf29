"""Decoding of DICOM pixel data, through pydicom's pipeline with an imagecodecs plugin.

The stock plugins size their output from the codestream, whatever the header says, and the one for lossless JPEG
(GDCM) aborts the process on some damaged files.
"""

import os
import re
import struct
from functools import cache
from itertools import pairwise
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.dataset import Dataset
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import as_pixel_options, get_decoder
from pydicom.pixels.decoders.base import Decoder, DecodeRunner
from pydicom.pixels.utils import get_expected_length

from sdr_core.errors import InputError
from sdr_core.imaging.dicom import TRUNCATED_MESSAGE
from sdr_core.imaging.sizes import check_frames

_JPEG_2000_START = b"\xff\x4f\xff\x51"
# A marker that starts a segment with a length. `frame` matches SOF0 to SOF15, and SOF55 of JPEG-LS.
_JPEG_MARKER = re.compile(rb"\xff(?:(?P<frame>[\xc0-\xc3\xc5-\xc7\xc9-\xcb\xcd-\xcf\xf7])|[^\0\x01\xd0-\xd9\xff])")
_END_OF_IMAGE = b"\xff\xd9"
# The maximum padding that is accepted after a codestream or an RLE segment.
_MAX_PADDING_BYTES = 4096


def decode_stored_pixels(dataset: Dataset) -> NDArray[np.integer]:
    """[rows, columns], or [rows, columns, 3] in RGB, with unused bits cleared and the sign applied."""
    pixels = _decode_pixels(dataset)
    shift = dataset.HighBit + 1 - dataset.BitsStored
    if not shift:
        return pixels
    # Some writers state a High Bit that they do not use, and most codestreams hold values that are already aligned.
    value_count = 2**dataset.BitsStored
    fits_bits_stored = -value_count // 2 <= int(pixels.min()) and int(pixels.max()) < value_count
    if fits_bits_stored and (pixels & (2**shift - 1)).any():
        unused_bits = dataset.BitsAllocated - dataset.BitsStored
        return pixels << unused_bits >> unused_bits
    return pixels >> shift


def _decode_pixels(dataset: Dataset) -> NDArray[np.integer]:
    """Bits 0 to High Bit of each sample. pydicom ignores High Bit, and would keep only the lowest Bits Stored."""
    syntax, bit_count = dataset.file_meta.TransferSyntaxUID, dataset.HighBit + 1
    if dataset.BitsAllocated not in (8, 16) or dataset.SamplesPerPixel not in (1, 3):
        raise InputError("The DICOM file must have 8 or 16 for Bits Allocated, and 1 or 3 for Samples per Pixel.")
    if syntax in uid.UncompressedTransferSyntaxes:
        check_frames(len(dataset.PixelData) // max(2, get_expected_length(dataset)))
        return get_decoder(syntax).as_array(dataset, index=0, bits_stored=bit_count)[0]
    if not is_available(syntax):
        name = syntax.name if syntax.type == "Transfer Syntax" else "an unknown transfer syntax"
        raise InputError(f"The DICOM file is encoded in {name}, which SDR cannot decode.")

    frame = _extract_frame(dataset, syntax)
    options: dict[str, Any] = {**as_pixel_options(dataset), "extended_offsets": None, "index": 0}
    options["bits_stored"] = bit_count
    if syntax != uid.JPEGExtended12Bit or dataset.BitsStored <= 8:
        return _get_decoder(syntax).as_array(encapsulate([frame]), **options)[0]
    if "pylibjpeg" not in get_decoder(syntax).available_plugins:
        raise InputError('12-bit JPEG needs pylibjpeg-libjpeg: run pip install ".[jpeg12]" in the SDR directory.')
    # Some writers end a scan's header with 0 for its last coefficient, which this decoder refuses.
    frame = re.sub(rb"(?s)(?<=\xff\xda\x00\x08\x01..\x00)\x00", b"\x3f", frame, count=1)
    return get_decoder(syntax).as_array(encapsulate([frame]), decoding_plugin="pylibjpeg", **options)[0]


def is_available(syntax: str) -> bool:
    """Part of pydicom's plugin interface, as is `decode_frame`."""
    jpeg = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes)
    return syntax in (*jpeg, uid.RLELossless)


def decode_frame(frame: bytes, runner: DecodeRunner) -> bytes:
    syntax, is_color = runner.transfer_syntax, runner.samples_per_pixel == 3
    runner.set_option("planar_configuration", 0)
    if syntax == uid.RLELossless:
        return _decode_rle(frame, runner)
    if syntax in uid.JPEG2000TransferSyntaxes:
        pixels = imagecodecs.jpeg2k_decode(frame, planar=False, numthreads=min(8, os.cpu_count() or 1))
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
    elif syntax in uid.JPEGLSTransferSyntaxes:
        pixels = imagecodecs.jpegls_decode(frame)
    else:
        # Equal input and output color spaces leave the conversion to pydicom, which follows the header.
        color_space = "RGB" if is_color else None
        pixels = imagecodecs.jpeg8_decode(frame, colorspace=color_space, outcolorspace=color_space)
    return pixels.astype(runner.pixel_dtype, copy=False).tobytes()


@cache
def _get_decoder(syntax: uid.UID) -> Decoder:
    decoder = Decoder(syntax)
    decoder.add_plugin("imagecodecs", (__name__, decode_frame.__name__))
    return decoder


def _extract_frame(dataset: Dataset, syntax: uid.UID) -> bytes:
    """The codestream. Raises `InputError` if it is truncated or its dimensions differ from the header's."""
    frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
    if syntax == uid.RLELossless:
        return frame
    if syntax in uid.JPEG2000TransferSyntaxes:
        # Some writers wrap it in JP2 boxes, and pydicom never returns from a box of length 0.
        frame = frame[frame.index(_JPEG_2000_START) :]
        right, bottom, left, top, samples = struct.unpack_from(">4I16xH", frame, 8)
        size = (bottom - top, right - left, samples)
    else:
        offset = 0
        while (marker := _JPEG_MARKER.search(frame, offset)) and not marker["frame"]:
            offset = marker.end() + int.from_bytes(frame[marker.end() : marker.end() + 2])
        size = struct.unpack_from(">3x2HB", frame, marker.end() if marker else len(frame))
    if size != (dataset.Rows, dataset.Columns, dataset.SamplesPerPixel):
        raise InputError("The DICOM file is damaged: its header and its pixel data disagree on the image's size.")
    # A JPEG decoder would fill the missing rows with gray and raise no error.
    if _END_OF_IMAGE not in frame.rstrip(b"\0")[-_MAX_PADDING_BYTES:]:
        raise InputError(TRUNCATED_MESSAGE)
    return frame


def _decode_rle(frame: bytes, runner: DecodeRunner) -> bytes:
    """PS3.5 Annex G: one PackBits segment for each byte of each sample, the most significant first."""
    segment_count, *starts = struct.unpack_from("<16I", frame)
    size = runner.rows * runner.columns
    planes = np.empty((size, runner.samples_per_pixel, runner.bits_allocated // 8), np.uint8)
    plane_indexes = np.ndindex(planes.shape[1:])
    for (sample, byte), (start, end) in zip(
        plane_indexes, pairwise([*starts[:segment_count], len(frame)]), strict=True
    ):
        segment = imagecodecs.packbits_decode(frame[start:end], out=size + _MAX_PADDING_BYTES)
        planes[:, sample, -1 - byte] = np.frombuffer(segment, np.uint8, size)
    return planes.tobytes()
