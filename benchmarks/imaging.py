"""Time to open a 3,000 x 3,000 film in each transfer syntax, against pydicom's documented pipeline."""

import argparse
import io
from collections.abc import Callable
from dataclasses import replace
from statistics import median
from typing import Any

import imagecodecs
import numpy as np
import pydicom
from numpy.typing import NDArray
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate, get_frame
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from benchmarks.timing import summarize_seconds, time_interleaved
from sdr_core.imaging.gate import objection
from sdr_core.imaging.loading import read_radiograph, sample_film


def _encode_rle(pixels: NDArray[np.uint16]) -> bytes:
    high, low = (bytes(imagecodecs.packbits_encode(plane.astype(np.uint8))) for plane in divmod(pixels, 256))
    high += bytes(len(high) % 2)
    return np.array([2, 64, 64 + len(high), *[0] * 13], "<u4").tobytes() + high + low


ENCODERS: dict[str, tuple[uid.UID, Callable[..., Any] | None]] = {
    "native": (uid.ExplicitVRLittleEndian, None),
    "deflated": (uid.DeflatedExplicitVRLittleEndian, None),
    "rle": (uid.RLELossless, _encode_rle),
    "jpeg": (uid.JPEGBaseline8Bit, lambda pixels: imagecodecs.jpeg8_encode(pixels, 90)),
    "jpeg-lossless": (
        uid.JPEGLosslessSV1,
        lambda pixels: imagecodecs.jpeg8_encode(pixels, lossless=True, bitspersample=12),
    ),
    "jpeg-ls": (uid.JPEGLSLossless, imagecodecs.jpegls_encode),
    "jpeg-2000": (uid.JPEG2000Lossless, lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k")),
}


def encode_film(name: str, side: int) -> bytes:
    """The sample film at 12 bits (8 for baseline JPEG), with noise in place of the grain that enlarging smooths."""
    dataset, (syntax, encode) = pydicom.dcmread(sample_film()), ENCODERS[name]
    bits = 8 if syntax == uid.JPEGBaseline8Bit else 12
    enlarged = np.asarray(Image.fromarray(dataset.pixel_array / np.float32(2**15)).resize((side, side)))
    noisy = enlarged + np.random.default_rng(0).standard_normal(enlarged.shape, np.float32) / 1000
    pixels = (noisy.clip(0, 1) * (2**bits - 1)).astype(np.uint8 if bits == 8 else np.uint16)
    dataset.set_pixel_data(pixels, "MONOCHROME1", bits)
    dataset.WindowCenter, dataset.WindowWidth = 2 ** (bits - 1), 2**bits
    dataset.file_meta.TransferSyntaxUID = syntax
    if encode:
        dataset.PixelData = encapsulate([bytes(encode(pixels))])
    file = io.BytesIO()
    dataset.save_as(file)
    return file.getvalue()


def render_with_pydicom(data: bytes) -> NDArray[np.uint8]:
    dataset = pydicom.dcmread(io.BytesIO(data))
    if dataset.file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1:
        # pydicom's only plugins for it are GDCM and the GPL-licensed libjpeg, so the baseline uses SDR's codec.
        pixels = imagecodecs.jpeg8_decode(get_frame(dataset.PixelData, 0))
    else:
        pixels = dataset.pixel_array
    greys = apply_voi_lut(apply_modality_lut(pixels, dataset), dataset)
    return (255 - greys * (255 / (2**dataset.BitsStored - 1))).round().astype(np.uint8)


def render_with_sdr(data: bytes) -> NDArray[np.uint8]:
    return read_radiograph(data).display()


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks imaging", description=__doc__)
    parser.add_argument("--side", type=int, default=3000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--syntaxes", nargs="+", choices=ENCODERS, default=list(ENCODERS))
    options = parser.parse_args(argv)
    results: dict[str, dict] = {}
    for name in options.syntaxes:
        data = encode_film(name, options.side)
        if not np.array_equal(render_with_pydicom(data), render_with_sdr(data)):
            raise SystemExit(f"pydicom and SDR render the {name} film differently.")
        seconds = time_interleaved(
            {"pydicom": render_with_pydicom, "sdr": render_with_sdr}, [data] * options.repeats, data
        )
        ratio = median(seconds["pydicom"]) / median(seconds["sdr"])
        results[name] = {
            "ratio": round(ratio, 2),
            **{side: summarize_seconds(times) for side, times in seconds.items()},
        }
    radiograph = read_radiograph(data)
    # Each copy misses the gate's cache.
    gate = time_interleaved({"gate": objection}, [replace(radiograph) for _ in range(20)], radiograph)["gate"]
    return {"ratio": min(result["ratio"] for result in results.values()), **results, "gate": summarize_seconds(gate)}
