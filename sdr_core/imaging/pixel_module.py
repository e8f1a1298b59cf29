"""Repair of the Image Pixel module (DICOM PS3.3 C.7.6.3), whose required attributes some writers omit."""

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset

from sdr_core.imaging.elements import read_code_string, read_numbers


def repair_pixel_module(dataset: Dataset) -> None:
    """Infer, in place, each missing or out-of-range attribute that the others or the pixel data determine."""
    native = dataset.file_meta.TransferSyntaxUID in uid.UncompressedTransferSyntaxes
    bytes_per_pixel = len(dataset.PixelData) // (dataset.Rows * dataset.Columns) if native else 0
    interpretation = read_code_string(dataset, "PhotometricInterpretation")
    is_color = interpretation.startswith(("RGB", "YBR")) if interpretation else bytes_per_pixel in (3, 6)
    sample_count = _read_integer(dataset, "SamplesPerPixel") or (3 if is_color else 1)

    significant_bits = _read_integer(dataset, "HighBit") + 1
    bits_stored = _read_integer(dataset, "BitsStored") or (significant_bits if significant_bits > 1 else 0)
    bits_allocated = _read_integer(dataset, "BitsAllocated") or 8 * (bytes_per_pixel // sample_count)
    bits_allocated = bits_allocated or (8 if 0 < bits_stored <= 8 else 16)
    bits_stored = min(bits_stored or bits_allocated, bits_allocated)
    if not bits_stored <= significant_bits <= bits_allocated:
        significant_bits = bits_stored

    interpretation = interpretation or ("RGB" if sample_count == 3 else "MONOCHROME2")
    dataset.add_new("PhotometricInterpretation", "CS", interpretation)
    dataset.add_new("NumberOfFrames", "IS", _read_integer(dataset, "NumberOfFrames") or 1)
    dataset.add_new("SamplesPerPixel", "US", sample_count)
    dataset.add_new("BitsAllocated", "US", bits_allocated)
    dataset.add_new("BitsStored", "US", bits_stored)
    dataset.add_new("HighBit", "US", significant_bits - 1)
    dataset.add_new("PixelRepresentation", "US", _read_integer(dataset, "PixelRepresentation"))
    if sample_count == 3 and not read_numbers(dataset, "PlanarConfiguration"):
        planar = bytes_per_pixel == 3 * bits_allocated // 8 and _is_planar(dataset)
        dataset.add_new("PlanarConfiguration", "US", int(planar))


def _read_integer(dataset: Dataset, keyword: str) -> int:
    """The first value, or 0 if the element is absent or empty. A value that is not a number is damage."""
    text = read_code_string(dataset, keyword)
    return int(read_numbers(dataset, keyword)[0]) if text else 0


def _is_planar(dataset: Dataset) -> bool:
    """A radiograph is grey, so in the correct layout a pixel's last two samples (G, B or Cb, Cr) are nearly equal."""
    dtype = np.uint8 if dataset.BitsAllocated == 8 else np.uint16
    samples = np.frombuffer(dataset.PixelData, dtype, 3 * dataset.Rows * dataset.Columns)
    planar, interleaved = samples.reshape(3, -1), samples.reshape(-1, 3).T
    return bool(np.count_nonzero(planar[1] != planar[2]) < np.count_nonzero(interleaved[1] != interleaved[2]))
