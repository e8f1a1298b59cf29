"""Trains the gate's network: `python -m sdr_core.training.gate MANIFEST...`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
from PIL import Image
from safetensors.numpy import save_file
from torch import nn
from torch.nn import functional
from tqdm import trange

from sdr_core.acceleration import select_dtype
from sdr_core.datasets.manifest import ManifestStudy, Split, read_manifest
from sdr_core.imaging.gate_network import MIN_STANDARD_DEVIATION, STRIDES, THUMBNAIL_SIZE, WEIGHTS_PATH, ImageKind
from sdr_core.imaging.loading import load_radiograph
from sdr_core.training.negative_images import NegativeImageGenerator

# Images of each kind in a batch. CHEST comes first: the mirror loss uses the leading rows.
_BATCH_COUNTS = {
    ImageKind.CHEST: 35,
    ImageKind.INVERTED: 4,
    ImageKind.TURNED: 3,
    ImageKind.LATERAL: 2,
    ImageKind.OTHER: 12,
    ImageKind.PARTIAL: 8,
}
# Larger than the network's input, so that zoom augmentation does not upsample.
_STORED_SIDE = 88
_CHANNELS = (1, 16, 32, 32, 64, 64, 96, 96)


class GateNetwork(nn.Module):
    """`gate_network.compute_logits` as a trainable module, with batch normalization."""

    def __init__(self) -> None:
        super().__init__()
        shapes = zip(_CHANNELS, _CHANNELS[1:], STRIDES, strict=False)
        self.convolutions = nn.ModuleList(nn.Conv2d(a, b, 3, stride, 1, bias=False) for a, b, stride in shapes)
        self.norms = nn.ModuleList(nn.BatchNorm2d(channels) for channels in _CHANNELS[1:])
        self.head = nn.Linear(_CHANNELS[-1] * (THUMBNAIL_SIZE // math.prod(STRIDES)) ** 2, len(ImageKind) + 1)

    def forward(self, thumbnails: torch.Tensor) -> torch.Tensor:
        """[images, 1, SIDE, SIDE] in 0..1 -> logits [images, kinds + 1]. The last is the mirror logit."""
        deviation, mean = torch.std_mean(thumbnails, dim=(2, 3), correction=0, keepdim=True)
        maps = (thumbnails - mean) / (deviation + MIN_STANDARD_DEVIATION)
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            maps = norm(convolution(maps)).relu()
        return self.head(maps.flatten(1))

    def export_weights(self) -> dict[str, np.ndarray]:
        self.eval()
        pairs: Iterable[tuple[Any, Any]] = zip(self.convolutions, self.norms, strict=True)
        layers = {str(layer): nn.utils.fuse_conv_bn_eval(*pair) for layer, pair in enumerate(pairs)}
        state = nn.ModuleDict({**layers, "head": self.head}).state_dict()
        return {name: tensor.contiguous().numpy() for name, tensor in state.items()}


def split_laterals(studies: Sequence[ManifestStudy]) -> tuple[list[Path], list[Path]]:
    """The laterals for training, and every fourth one for measurement. Excludes the test split."""
    laterals = [study.lateral for study in studies if study.lateral and study.split is not Split.TEST]
    return [path for index, path in enumerate(laterals) if index % 4], laterals[::4]


def train_gate(frontals: Sequence[Path], laterals: Sequence[Path], steps: int) -> GateNetwork:
    torch.manual_seed(0)
    chests = [load_radiograph(path).resize_to(256, 256) for path in frontals]
    negatives = NegativeImageGenerator(chests, seed=0)
    pools = dict.fromkeys((ImageKind.CHEST, ImageKind.INVERTED, ImageKind.TURNED), _stack_images(chests))
    pools[ImageKind.LATERAL] = _stack_images(load_radiograph(path).resize_to(256, 256) for path in laterals)
    pools[ImageKind.OTHER] = _stack_images(negatives.sample_image() for _ in trange(steps, desc="negatives"))
    pools[ImageKind.PARTIAL] = _stack_images(map(negatives.crop_partial_chest, chests))
    kinds = torch.tensor([kind for kind, count in _BATCH_COUNTS.items() for _ in range(count)])

    network = GateNetwork().to(memory_format=torch.channels_last)
    bfloat16 = select_dtype(torch.device("cpu")) is torch.bfloat16
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps, pct_start=0.15)
    for _ in (progress := trange(steps, desc="gate")):
        mirrored = torch.rand(len(kinds)) < 0.5
        thumbnails = _sample_batch(pools, mirrored)
        with torch.autocast("cpu", enabled=bfloat16):
            loss = _compute_loss(network(thumbnails), kinds, mirrored)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        progress.set_postfix(loss=loss.item(), refresh=False)
    return network


def _compute_loss(logits: torch.Tensor, kinds: torch.Tensor, mirrored: torch.Tensor) -> torch.Tensor:
    """Cross-entropy over the kinds, plus binary cross-entropy of the mirror logit on whole upright chests."""
    chest_count = _BATCH_COUNTS[ImageKind.CHEST]
    mirror_targets = mirrored[:chest_count].float().clamp(0.002, 0.998)
    mirror_loss = functional.binary_cross_entropy_with_logits(logits[:chest_count, -1], mirror_targets)
    return functional.cross_entropy(logits[:, :-1], kinds, label_smoothing=0.02) + mirror_loss


def _stack_images(images: Iterable[Image.Image]) -> torch.Tensor:
    return torch.from_numpy(np.array([image.resize((_STORED_SIDE, _STORED_SIDE)) for image in images]))[:, None]


def _sample_batch(pools: Mapping[ImageKind, torch.Tensor], mirrored: torch.Tensor) -> torch.Tensor:
    samples = {
        kind: pools[kind][torch.randint(len(pools[kind]), (count,))] / 255 for kind, count in _BATCH_COUNTS.items()
    }
    images = _augment_images(torch.cat([*samples.values()]), mirrored)
    thumbnails = dict(zip(_BATCH_COUNTS, images.split([*_BATCH_COUNTS.values()]), strict=True))
    thumbnails[ImageKind.INVERTED] = 1 - thumbnails[ImageKind.INVERTED]
    thirds = thumbnails[ImageKind.TURNED].chunk(3)
    thumbnails[ImageKind.TURNED] = torch.cat([third.rot90(turns, (2, 3)) for turns, third in enumerate(thirds, 1)])
    return torch.cat([*thumbnails.values()])


def _augment_images(images: torch.Tensor, mirrored: torch.Tensor) -> torch.Tensor:
    """Randomizes framing, exposure and markers: [n, 1, any, any] -> [n, 1, SIDE, SIDE]."""
    count = len(images)

    def uniform(low: float, high: float, probability: float = 1) -> torch.Tensor:
        """One value for each image: uniform in [low, high] with `probability`, and otherwise 0."""
        return torch.empty(count, 1, 1, 1).uniform_(low, high) * (torch.rand(count, 1, 1, 1) < probability)

    x = torch.linspace(-1, 1, THUMBNAIL_SIZE).view(1, 1, 1, THUMBNAIL_SIZE)
    y = x.transpose(2, 3)
    angle, zoom = uniform(-0.1, 0.1) + uniform(-0.25, 0.25, 0.25), uniform(-0.15, 0.12) + uniform(0, 0.4, 0.25)
    scaled_x = (zoom + uniform(-0.1, 0.25, 0.5)).exp() * torch.where(mirrored, -1, 1).view(count, 1, 1, 1) * x
    scaled_y = (zoom + uniform(-0.1, 0.25, 0.5)).exp() * y
    grid_x = scaled_x * angle.cos() - scaled_y * angle.sin() + uniform(-0.17, 0.17, 0.6)
    grid_y = scaled_x * angle.sin() + scaled_y * angle.cos() + uniform(-0.17, 0.17, 0.6)
    grid = torch.stack([grid_x[:, 0], grid_y[:, 0]], dim=3)
    images = functional.grid_sample(images, grid, padding_mode="border", align_corners=False)

    # A soft white patch simulates an effusion or a collapsed lung.
    patch = ((grid_x - uniform(-0.6, 0.6)) / uniform(0.2, 0.4)) ** 2
    patch = patch + ((grid_y - uniform(-0.3, 0.5)) / uniform(0.3, 0.9)) ** 2
    images = images.lerp(uniform(0.6, 0.9), (1.5 - patch).clamp(0, 1) * uniform(0.5, 1, 0.1))
    # An opaque hemithorax, on either side, must count neither as a partial chest nor as a mirrored heart.
    offset_x = (grid_x - uniform(-1, 1).sign() * uniform(0.33, 0.5)).abs() / uniform(0.3, 0.55)
    offset_y = (grid_y - uniform(-0.15, 0.2)).abs() / uniform(0.55, 1)
    radius = torch.hypot(offset_x, offset_y).lerp(offset_x.maximum(offset_y), uniform(0, 1.3).clamp(max=1))
    mask = (0.5 + (1 - radius) / uniform(0.03, 0.6)).clamp(0, 1) * uniform(0.7, 1.2, 0.2).clamp(max=1)
    level = uniform(0.55, 1)
    images = images.lerp(level.lerp(images.maximum(level), uniform(0, 1).round()), mask)
    images = images + uniform(-1, 1.5, 0.5) * (images - functional.avg_pool2d(images, 3, 1, 1, count_include_pad=False))
    images = images + uniform(-0.15, 0.15, 0.4) * x + uniform(-0.15, 0.15, 0.4) * y
    low, high = uniform(-0.5, 0.35, 0.5), 1 + uniform(-0.3, 0.5, 0.5)
    images = ((images - low) / (high - low)).clamp(1e-4, 1) ** uniform(-0.9, 0.9, 0.7).exp()

    is_border = (grid_x.abs() > 1 - uniform(0, 0.2, 0.2)) | (grid_y.abs() > 1 - uniform(0, 0.2, 0.2))
    images = images.where(~is_border | (uniform(0, 1) < 0.15), uniform(0, 2, 0.35).clamp(max=1))
    for _ in range(2):
        marker = ((x - uniform(-1, 1)).abs() < uniform(0, 0.3, 0.3)) & ((y - uniform(-1, 1)).abs() < uniform(0, 0.2))
        images = images.where(~marker, uniform(0, 1).round())
    return (images + uniform(0, 0.03, 0.3) * torch.randn(THUMBNAIL_SIZE, THUMBNAIL_SIZE)).clamp(0, 1)


@click.command()
@click.argument("manifests", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--steps", default=9000, show_default=True, type=click.IntRange(10))
@click.option(
    "--out", "output_path", default=WEIGHTS_PATH, type=click.Path(path_type=Path), help="Default: the served weights."
)
def main(manifests: tuple[Path, ...], steps: int, output_path: Path) -> None:
    """Train the gate on the train frontals and the laterals of MANIFESTS."""
    studies = [study for manifest in manifests for study in read_manifest(manifest)]
    frontals = [study.frontal for study in studies if study.split is Split.TRAIN]
    laterals, _ = split_laterals(studies)
    if not frontals or not laterals:
        raise click.UsageError("The manifests must hold train frontals and some laterals.")
    save_file(train_gate(frontals, laterals, steps).export_weights(), output_path)


if __name__ == "__main__":
    main()
