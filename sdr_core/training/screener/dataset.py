"""The films and labels of several manifests, as tensors with one row a study."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from sdr_core.datasets.labels import Box, list_details
from sdr_core.datasets.manifest import ManifestStudy
from sdr_core.files import create_file_atomically
from sdr_core.imaging.loading import load_radiograph
from sdr_core.modeling.network import resize_film
from sdr_core.reports.details import Zone
from sdr_core.reports.vocabulary import FINDINGS

MAX_BOXES = 8
_ZONE_RANGES = {Zone.UPPER: (0.0, 0.45), Zone.MIDDLE: (0.25, 0.7), Zone.LOWER: (0.45, 1.0), None: (0.0, 1.0)}


@dataclass(frozen=True)
class FilmDataset:
    pixels: Tensor
    """(films, 1, size, size) grey levels. On the GPU if they fit, and otherwise mapped from disk."""
    labels: Tensor
    """(films, outputs) probabilities, NaN where unknown."""
    boxes: Tensor
    """(films, MAX_BOXES, 6): output index, left, top, right, bottom, and 1 if drawn rather than inferred from text."""
    sources: Tensor
    """(films,): the index of each film's manifest."""

    @classmethod
    def build(
        cls,
        manifests: Sequence[Sequence[ManifestStudy]],
        outputs: Sequence[str],
        pixels: np.ndarray,
        device: torch.device,
    ) -> FilmDataset:
        labels = np.concatenate([build_labels(manifest, outputs) for manifest in manifests])
        boxes = np.stack([_build_boxes(study, outputs) for manifest in manifests for study in manifest])
        sources = np.repeat(np.arange(len(manifests)), [len(manifest) for manifest in manifests])
        fits = device.type == "cuda" and pixels.nbytes < torch.cuda.mem_get_info(device)[0] / 3
        tensors = (torch.from_numpy(array).to(device) for array in (labels, boxes, sources))
        return cls(torch.from_numpy(pixels).to(device if fits else "cpu"), *tensors)

    def get_pixels(self, rows: Tensor) -> Tensor:
        return self.pixels[rows.to(self.pixels.device)].to(self.labels.device)


def build_labels(studies: Sequence[ManifestStudy], outputs: Sequence[str]) -> np.ndarray:
    """(studies, outputs). A finding that no study of the manifest has is unknown there, not absent."""
    rows = []
    for study in studies:
        known = study.probabilities or dict.fromkeys(study.true_findings, 1.0)
        rows.append([known.get(name, math.nan if study.probabilities else 0.0) for name in outputs])
    labels = np.array(rows, np.float32).reshape(len(studies), len(outputs))
    labels[:, ~(labels > 0).any(0)] = np.nan
    return labels


def decode_films(studies: Sequence[ManifestStudy], size: int, path: Path) -> np.ndarray:
    """(studies, 1, size, size) grey levels, cached in the file `path` and mapped from it."""
    if not path.exists():
        with create_file_atomically(path) as temporary_path, ThreadPoolExecutor(8) as pool:
            pixels = np.lib.format.open_memmap(temporary_path, "w+", np.uint8, (len(studies), 1, size, size))
            decoded = pool.map(lambda study: resize_film(load_radiograph(study.frontal), size), studies)
            for row, film in enumerate(tqdm(decoded, "Reading films", len(studies))):
                pixels[row] = film
            pixels.flush()
    return np.load(path, mmap_mode="c")


def _build_boxes(study: ManifestStudy, outputs: Sequence[str]) -> np.ndarray:
    """Without drawn boxes, a stated side and zone give a coarse one. Unused rows are empty boxes."""
    boxes = study.boxes or [
        Box(finding, left, _ZONE_RANGES[details.zone][0], right, _ZONE_RANGES[details.zone][1])
        for finding, details in list_details((), study.mesh, study.report.texts)
        if details.side and not FINDINGS[finding].unsided
        for left, right in details.side.x_ranges
    ]
    array = np.zeros((MAX_BOXES, 6), np.float32)
    for row, box in zip(array, dict.fromkeys(box for box in boxes if box.finding in outputs), strict=False):
        row[:] = outputs.index(box.finding), box.left, box.top, box.right, box.bottom, bool(study.boxes)
    return array
