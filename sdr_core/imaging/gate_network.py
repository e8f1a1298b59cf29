"""The gate's classifier: a small convolutional network on a thumbnail.

It runs in NumPy, so the gate neither imports torch nor competes for its threads.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from safetensors.numpy import load_file

from sdr_models import ROOT

WEIGHTS_PATH = ROOT / "gate.safetensors"
THUMBNAIL_SIZE = 64
STRIDES = (2, 2, 1, 2, 1, 2, 1)
MIN_STANDARD_DEVIATION = 0.01

# Chosen on val films. Above 0, since a false alarm refuses a correct film.
MIRROR_LOGIT_THRESHOLD = 2.0

_load_weights = cache(load_file)
type Weights = Mapping[str, NDArray[np.float32]]


class ImageKind(IntEnum):
    CHEST = 0
    INVERTED = 1
    TURNED = 2
    LATERAL = 3
    OTHER = 4
    PARTIAL = 5


@dataclass(frozen=True)
class Prediction:
    kind: ImageKind
    mirror_logit: float
    """The log-odds that the film is mirrored. It is meaningful only for `Kind.CHEST`."""


def classify_thumbnail(thumbnail: NDArray[np.float32]) -> Prediction:
    """The mean over the thumbnail and its reflection, which has the same kind and the opposite mirror logit."""
    logits = np.array([compute_logits(image, _load_weights(WEIGHTS_PATH)) for image in (thumbnail, thumbnail[:, ::-1])])
    exponentials = np.exp(logits[:, :-1] - logits[:, :-1].max(axis=1, keepdims=True))
    chest, *others = np.mean(exponentials / exponentials.sum(axis=1, keepdims=True), axis=0)
    kind = ImageKind.CHEST if chest >= sum(others) else ImageKind(1 + int(np.argmax(others)))
    return Prediction(kind, float(logits[0, -1] - logits[1, -1]) / 2)


def compute_logits(thumbnail: NDArray[np.float32], weights: Weights) -> NDArray[np.float32]:
    """[SIDE, SIDE] in 0..1 -> [kinds + 1]. The last is the mirror logit."""
    maps = (thumbnail[None] - thumbnail.mean()) / (thumbnail.std() + MIN_STANDARD_DEVIATION)
    for layer, stride in enumerate(STRIDES):
        patches = sliding_window_view(np.pad(maps, ((0, 0), (1, 1), (1, 1))), (3, 3), (1, 2))[:, ::stride, ::stride]
        patches = patches.transpose(1, 2, 0, 3, 4).reshape(*patches.shape[1:3], -1)
        # `einsum` is single-threaded. A BLAS matrix product is ten times slower while a model occupies the cores.
        maps = np.einsum("ck,yxk->cyx", weights[f"{layer}.weight"].reshape(-1, patches.shape[2]), patches)
        maps = np.maximum(maps + weights[f"{layer}.bias"][:, None, None], 0)
    return weights["head.weight"] @ maps.ravel() + weights["head.bias"]
