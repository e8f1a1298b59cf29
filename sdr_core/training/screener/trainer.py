"""One resumable training run of a screener network."""

import copy
import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn
from tqdm import trange
from transformers.modeling_layers import GradientCheckpointingLayer

from sdr_core.acceleration import select_dtype
from sdr_core.errors import InputError
from sdr_core.files import create_file_atomically
from sdr_core.modeling.network import Network, pool_logits
from sdr_core.training.recipe import ScreenerStage
from sdr_core.training.screener.augmentation import augment_films
from sdr_core.training.screener.dataset import FilmDataset
from sdr_core.training.screener.losses import compute_box_loss, compute_distillation_loss, compute_label_loss

BOX_WEIGHT = 0.4
HEAD_LEARNING_RATE = 1e-3
OFFSET_LEARNING_RATE = 2e-2
LAYER_DECAY = 0.85
"""Each transformer layer's learning rate, relative to the layer above."""
WARMUP_SHARE = 0.06
EARLY_SIZE_SHARE = 0.7
SAVE_INTERVAL_SECONDS = 300


@dataclass(frozen=True)
class Schedule:
    batches: Tensor
    """(steps, batch size) rows of the dataset."""
    stage: ScreenerStage
    label_mask: Tensor
    """(films,): whose labels and boxes are used."""
    teachers: Sequence[Network] = ()
    teacher_mask: Tensor | None = None
    """(films, outputs): where the teachers' maps are targets."""
    teacher_share: float = 0


def train_network(
    network: Network, dataset: FilmDataset, schedule: Schedule, val_rows: Tensor, state_path: Path
) -> tuple[Network, list[dict[str, Any]]]:
    """The moving average of the trained weights, and the curve on `val_rows`. Resumes from `state_path`."""
    stage = schedule.stage
    average = copy.deepcopy(network).eval()
    # Prevalence differs between datasets. The network keeps the scale of the first one whose labels it uses.
    offsets = nn.Parameter(torch.zeros_like(dataset.labels[:1]).repeat(int(dataset.sources.max()) + 1, 1))
    has_offset = dataset.sources > dataset.sources[schedule.label_mask].min()
    optimizer = _create_optimizer(network, offsets, stage.learning_rate)
    parts: dict[str, Any] = {"network": network, "average": average, "optimizer": optimizer}
    step_count, first_step, curve = len(schedule.batches), 0, []
    if state_path.exists():
        state = torch.load(state_path, dataset.labels.device)
        for name, part in parts.items():
            part.load_state_dict(state[name])
        first_step, curve, offsets.data[:] = state["step"], state["curve"], state["offsets"]
    averaged, current = ([v for v in n.state_dict().values() if v.is_floating_point()] for n in (average, network))
    validation_steps = np.linspace(0, step_count, stage.validations + 1).round()[1:]
    for module in (network.train(), *schedule.teachers):
        _compile_layers(module)
    for frozen_module in find_backbone_modules(network, stage.frozen):
        frozen_module.requires_grad_(False).eval()

    saved_at = time.monotonic()
    for step in trange(first_step, step_count, desc=state_path.stem, mininterval=10):
        progress, rows = step / step_count, schedule.batches[step]
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * min(progress / WARMUP_SHARE + 0.01, (1 + math.cos(math.pi * progress)) / 2)
        network.input_size = (stage.early_size if progress < EARLY_SIZE_SHARE else None) or average.input_size
        row_offsets = offsets[dataset.sources[rows]] * has_offset[rows, None]
        _compute_loss(network, dataset, schedule, rows, row_offsets).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 3.0)
        optimizer.step()
        optimizer.zero_grad()
        get_ema_multi_avg_fn(1 - max(0.002, 8 / (step + 8)))(averaged, current, step)
        if len(val_rows) and step + 1 in validation_steps:
            curve.append({"films_seen": (step + 1) * len(rows), "auc": _measure_auc(average, dataset, val_rows)})
        if step + 1 == step_count or time.monotonic() - saved_at > SAVE_INTERVAL_SECONDS:
            state = {name: part.state_dict() for name, part in parts.items()}
            state |= {"step": step + 1, "curve": curve, "offsets": offsets.data}
            with create_file_atomically(state_path) as temporary_path:
                torch.save(state, temporary_path)
            saved_at = time.monotonic()
    return average, curve


def find_backbone_modules(network: Network, names: Sequence[str]) -> list[nn.Module]:
    modules = dict(getattr(network.backbone, "timm_model", network.backbone).named_modules())
    if unknown := set(names) - modules.keys():
        known = ", ".join(name for name in modules if name and "." not in name)
        raise InputError(f"`frozen` names {min(unknown)!r}, which is not a module of the backbone. It has {known}.")
    return [modules[name] for name in names]


@torch.no_grad()
def predict_maps(network: Network, dataset: FilmDataset, rows: Tensor) -> Tensor:
    """(rows, outputs, height, width), on the CPU."""
    with _autocast(dataset.labels.device):
        return torch.cat([network(dataset.get_pixels(batch)).cpu() for batch in rows.split(32)])


def _compute_loss(network: Network, dataset: FilmDataset, schedule: Schedule, rows: Tensor, offsets: Tensor) -> Tensor:
    views, transforms = augment_films(dataset.get_pixels(rows))
    with _autocast(views.device):
        maps = network(views) + offsets[:, :, None, None]
        with torch.no_grad():
            teacher_maps = [teacher(views) for teacher in schedule.teachers]
    is_labelled = schedule.label_mask[rows, None]
    loss = compute_label_loss(pool_logits(maps), dataset.labels[rows].where(is_labelled, math.nan))
    loss = loss + BOX_WEIGHT * compute_box_loss(maps, dataset.boxes[rows] * is_labelled[:, None], transforms)
    if schedule.teacher_mask is None or not teacher_maps:
        return loss
    return loss.lerp(compute_distillation_loss(maps, teacher_maps, schedule.teacher_mask[rows]), schedule.teacher_share)


def _create_optimizer(network: Network, offsets: nn.Parameter, learning_rate: float) -> torch.optim.AdamW:
    layer_count = getattr(network.backbone.config, "num_hidden_layers", 0)
    groups: dict[tuple[float, float], list[nn.Parameter]] = {(OFFSET_LEARNING_RATE, 0.0): [offsets]}
    for name, parameter in network.named_parameters():
        rate = learning_rate if name.startswith("backbone") else HEAD_LEARNING_RATE
        if layer := re.search(r"\.layers?\.(\d+)\.", name):
            rate *= LAYER_DECAY ** max(0, layer_count - 1 - int(layer[1]))
        elif ".embeddings." in name:
            rate *= LAYER_DECAY**layer_count
        groups.setdefault((rate, 0.05 if parameter.ndim > 1 else 0.0), []).append(parameter)
    options = [{"params": group, "peak": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
    return torch.optim.AdamW(options, fused=True)


def _compile_layers(network: Network) -> None:
    """On CUDA, compiles each transformer layer. They share one graph, so it takes seconds."""
    for module in network.modules() if network.whole.weight.is_cuda else ():
        if isinstance(module, GradientCheckpointingLayer):
            module.compile(dynamic=False)


def _measure_auc(network: Network, dataset: FilmDataset, rows: Tensor) -> list[list[float | None]]:
    """[source][output], or `None` where the rows lack positives or negatives."""
    logits = pool_logits(predict_maps(network, dataset, rows)).numpy()
    labels, sources = dataset.labels[rows].cpu().numpy(), dataset.sources[rows].cpu().numpy()

    def measure_output(source: int, output: int) -> float | None:
        is_known = (sources == source) & np.isin(labels[:, output], (0, 1))
        truth = labels[is_known, output]
        return round(float(roc_auc_score(truth, logits[is_known, output])), 4) if len(set(truth)) == 2 else None

    outputs = range(labels.shape[1])
    return [[measure_output(source, output) for output in outputs] for source in range(sources.max() + 1)]


def _autocast(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=select_dtype(device) is torch.bfloat16)
