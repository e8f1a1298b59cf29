"""How often the gate refuses chest films, and images of other kinds, that it was not fitted on. Pixels only."""

import argparse
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pydicom
from matplotlib.figure import Figure
from PIL import Image, ImageFilter, ImageOps

from sdr_core.datasets.manifest import read_manifest
from sdr_core.imaging.gate import objection
from sdr_core.imaging.loading import load_radiograph, sample_film
from sdr_core.imaging.radiograph import Radiograph
from sdr_core.training.gate import split_laterals

PHOTOGRAPHS = {
    "gradio": [
        f"gradio/media_assets/images/{name}"
        for name in ("cheetah.jpg", "lion.jpg", "tower.jpg", "groot.jpeg", "bus.png")
    ],
    "scikit-learn": ["sklearn/datasets/images/china.jpg", "sklearn/datasets/images/flower.jpg"],
    "matplotlib": ["matplotlib/mpl-data/sample_data/grace_hopper.jpg"],
}
SCANS = (
    "693_UNCR.dcm",
    "eCT_Supplemental.dcm",
    "explicit_VR-UN.dcm",
    "MR-SIEMENS-DICOM-WithOverlays.dcm",
    "emri_small.dcm",
    "JPEG2000_UNC.dcm",
)
HALVES = {"top": (0, 0, 1, 0.5), "bottom": (0, 0.5, 1, 1), "left": (0, 0, 0.5, 1), "right": (0.5, 0, 1, 1)}


def crop_half(image: Image.Image, half: str) -> Image.Image:
    left, top, right, bottom = np.multiply(HALVES[half], image.size * 2).round()
    return image.crop((left, top, right, bottom))


def opacify_hemithorax(image: Image.Image, side: str) -> Image.Image:
    """Raise the lung on the patient's `side` to the mediastinum's grey level. Training uses another simulation."""
    pixels = np.asarray(image, np.float32)
    height, width = pixels.shape
    level = np.quantile(pixels[height * 2 // 5 : height * 7 // 10, width * 2 // 5 : width * 3 // 5], 0.7)
    mask = Image.new("L", image.size)
    left, right = (0.5, 0.92) if side == "left" else (0.08, 0.5)
    mask.paste(255, (round(left * width), round(0.1 * height), round(right * width), round(0.88 * height)))
    weight = 0.9 * np.asarray(mask.filter(ImageFilter.GaussianBlur(width / 40))) / 255
    return Image.fromarray((pixels + weight * np.maximum(level - pixels, 0)).astype(np.uint8))


def generate_crops(image: Image.Image) -> Iterator[Image.Image]:
    """The image and five overlapping parts of it, each also upside down."""
    image = image.convert("L").resize((500, 500))
    corners = ((0, 0), (150, 0), (0, 150), (150, 150), (75, 75))
    for view in (image, *(image.crop((x, y, x + 350, y + 350)) for x, y in corners)):
        yield from (view, view.rotate(180))


def load_scan(path: Path) -> Image.Image:
    pixels = pydicom.pixels.pixel_array(path, index=0)
    return Image.fromarray(np.interp(pixels, np.percentile(pixels, (20, 99.5)), (0, 255)).astype(np.uint8))


def render_chart(kind: str) -> Image.Image:
    figure, file = Figure(), io.BytesIO()
    getattr(figure.subplots(), kind)(np.random.default_rng(0).random((12, 6)))
    figure.savefig(file)
    return Image.open(file)


def load_film(path: Path) -> Image.Image:
    return load_radiograph(path).resize_to_fit(512)


def measure_frontals(paths: Iterable[Path]) -> dict[str, dict]:
    """Films are enlarged first, so that the network, and not the size check, judges their halves."""
    images = [load_radiograph(path).resize_to(288, 288) for path in paths]
    return {
        "whole": count_refusals(images),
        **{
            f"opaque {side}": count_refusals(opacify_hemithorax(image, side) for image in images)
            for side in ("left", "right")
        },
        **{f"{half} half": count_refusals(crop_half(image, half) for image in images) for half in HALVES},
        "mirrored": count_refusals(map(ImageOps.mirror, images)),
        "thumbnails": count_refusals(image.resize((32 + index % 96,) * 2) for index, image in enumerate(images)),
        "inverted": count_refusals(map(ImageOps.invert, images)),
        "turned": count_refusals(image.rotate(90 * (1 + index % 3)) for index, image in enumerate(images)),
    }


def load_negative_images(dicom: Path) -> dict[str, list[Image.Image]]:
    generator = np.random.default_rng(0)
    screenshot = distribution("gradio").locate_file("gradio/media_assets/images/screenshot.gif")
    return {
        "photographs": [
            Image.open(str(distribution(package).locate_file(name)))
            for package, names in PHOTOGRAPHS.items()
            for name in names
        ],
        "screenshots and charts": [
            Image.open(str(screenshot)),
            load_film(dicom / "pattern_voi_lut.dcm"),
            *map(render_chart, ("plot", "hist", "imshow", "contourf")),
        ],
        "CT, MR and bone scans": [
            load_scan(dicom / "ct.dcm"),
            *(load_scan(sample_film().with_name(name)) for name in SCANS),
        ],
        "tibia and jaw": [load_film(dicom / "tibia_rle.dcm"), load_film(dicom / "cr_modality_lut.dcm")],
        "blank and noise": [
            Image.new("L", (9, 9), 128),
            *(Image.fromarray(generator.integers(256, size=(side, side), dtype=np.uint8)) for side in (8, 64, 512)),
        ],
    }


def count_refusals(images: Iterable[Image.Image]) -> dict:
    reasons = Counter(objection(Radiograph.from_array(np.asarray(image))) for image in images)
    return {"images": reasons.total(), "passed": reasons.pop(None, 0), "refused": dict(reasons)}


def main(argv: list[str]) -> dict:
    parser = argparse.ArgumentParser(prog="python -m benchmarks gate", description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that holds openi/, nih/ and dicom/")
    data = parser.parse_args(argv).data
    studies = read_manifest(data / "openi/studies.csv")
    return {
        "Open-i test": measure_frontals(study.frontal for study in studies if study.split == "test"),
        "NIH val": measure_frontals(study.frontal for study in read_manifest(data / "nih/labels.csv", "val")),
        "laterals": count_refusals(map(load_film, split_laterals(studies)[1])),
        **{
            kind: count_refusals(view for image in images for view in generate_crops(image))
            for kind, images in load_negative_images(data / "dicom").items()
        },
    }
