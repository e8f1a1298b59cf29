"""What the screener's maps are trained on: labels, boxes and teachers. Each loss is a mean over films."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from sdr_core.modeling.network import pool_logits

_SUBSAMPLES = 4
_EPSILON = 1e-6


def compute_label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Binary cross-entropy, summed over the (films, outputs) labels that are not NaN."""
    losses = functional.binary_cross_entropy_with_logits(logits, labels.nan_to_num(), reduction="none")
    return (losses * ~labels.isnan()).sum(1).mean()


def compute_box_loss(maps: Tensor, boxes: Tensor, transforms: Tensor) -> Tensor:
    """The negative log of each map's softmax mass inside a box. A drawn box must also be covered evenly."""
    film_count, _, height, width = maps.shape
    grid_shape = [film_count, 1, _SUBSAMPLES * height, _SUBSAMPLES * width]
    points = (functional.affine_grid(transforms, grid_shape, align_corners=False)[:, None] + 1) / 2
    top_left, bottom_right = boxes[:, :, None, None, 1:3], boxes[:, :, None, None, 3:5]
    is_inside = ((top_left <= points) & (points < bottom_right)).all(-1)
    coverage = functional.avg_pool2d(is_inside.float(), _SUBSAMPLES).flatten(2)
    area = coverage.sum(-1)

    log_mass = maps.flatten(2).take_along_dim(boxes[:, :, :1].long(), 1).log_softmax(-1)
    log_coverage = (coverage / (coverage.amax(-1, keepdim=True) + _EPSILON) + _EPSILON).log()
    outside_loss = -(log_mass + log_coverage).logsumexp(-1)
    spread_loss = -(log_mass * coverage).sum(-1) / (area + _EPSILON)
    return ((outside_loss + 0.5 * boxes[:, :, 5] * spread_loss) * (area > 0)).sum(1).mean()


def compute_distillation_loss(maps: Tensor, teacher_maps: Sequence[Tensor], mask: Tensor) -> Tensor:
    """Cross-entropy to the teachers' mean probability, and KL to their mean map weighted by that probability.

    `mask` is (films, outputs): the outputs that the teachers were trained on.
    """
    probabilities = torch.stack([pool_logits(teacher) for teacher in teacher_maps]).mean(0).sigmoid()
    presence_loss = functional.binary_cross_entropy_with_logits(pool_logits(maps), probabilities, reduction="none")
    resized = [functional.interpolate(teacher, maps.shape[2:], mode="bilinear") for teacher in teacher_maps]
    mass = torch.stack(resized).flatten(3).softmax(-1).mean(0)
    location_loss = functional.kl_div(maps.flatten(2).log_softmax(-1), mass, reduction="none").sum(-1)
    return ((presence_loss + 0.5 * probabilities * location_loss) * mask).sum(1).mean()
