"""Random views of a film: other framing, and other vendors' processing."""

import torch
from torch import Tensor
from torch.nn import functional

MIRRORED_SHARE = 0.3
"""Boxes are mirrored with their film, and a side is read from the map, so mirroring teaches no wrong side."""


def augment_films(pixels: Tensor) -> tuple[Tensor, Tensor]:
    """The views of (films, 1, size, size) grey levels, and the (films, 2, 3) affine maps from each view to its film."""

    def sample_uniform(limit: float) -> Tensor:
        return torch.empty(len(pixels), 1, 1, 1, device=pixels.device).uniform_(-limit, limit)

    angle, zoom = sample_uniform(0.16), 0.94 + sample_uniform(0.15)
    direction = torch.where(torch.rand_like(angle) < MIRRORED_SHARE, -1, 1)
    scale_x, scale_y = direction * (zoom + sample_uniform(0.07)), zoom + sample_uniform(0.07)
    first_row = [scale_x * angle.cos(), -scale_y * angle.sin(), sample_uniform(0.09)]
    second_row = [scale_x * angle.sin(), scale_y * angle.cos(), sample_uniform(0.09)]
    transforms = torch.cat(first_row + second_row, 1).view(-1, 2, 3)
    grid = functional.affine_grid(transforms, list(pixels.shape), align_corners=False)
    views = functional.grid_sample(pixels / 255, grid, mode="bicubic", align_corners=False).clamp(1e-4, 1)

    views = views ** sample_uniform(0.55).exp()
    views = torch.lerp(torch.full_like(views, 0.5), views, 1 + sample_uniform(0.3)).clamp(0, 1)
    background = functional.interpolate(functional.avg_pool2d(views, 16), views.shape[2:], mode="bilinear")
    blurred = functional.avg_pool2d(views, 3, stride=1, padding=1, count_include_pad=False)
    local_contrast = (0.25 + sample_uniform(0.5)) * (views - background)
    edges, noise = sample_uniform(0.7) * (views - blurred), sample_uniform(0.012) * torch.randn_like(views)
    return 255 * (views + local_contrast + edges + noise).clamp(0, 1), transforms
