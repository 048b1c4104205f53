"""Batched augmentations: the ten of the CLAN paper's table 9, and three more for the default preset.

Each takes batch x channels x steps and returns the same shape, on the same device.
"""

import math
from collections.abc import Callable
from typing import Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor


class Chance(Protocol):
    """Random numbers that broadcast to batch x `shape`."""

    def uniform(self, x: Tensor, *shape: int) -> Tensor: ...
    def normal(self, x: Tensor, *shape: int) -> Tensor: ...


class FreshChance:
    """New numbers for each window, for training."""

    def uniform(self, x: Tensor, *shape: int) -> Tensor:
        return torch.rand(len(x), *shape, device=x.device)

    def normal(self, x: Tensor, *shape: int) -> Tensor:
        return torch.randn(len(x), *shape, device=x.device)


class FixedChance:
    """The same numbers for every window, for scoring. NumPy keeps `RandomState` stable across releases."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.RandomState(seed)

    def uniform(self, x: Tensor, *shape: int) -> Tensor:
        return torch.from_numpy(self._random.random_sample((1, *shape))).to(x)

    def normal(self, x: Tensor, *shape: int) -> Tensor:
        return torch.from_numpy(self._random.standard_normal((1, *shape))).to(x)


Augmentation = Callable[[Tensor, Chance], Tensor]

_FLAT_TOP = (0.21557895, -0.41663158, 0.277263158, -0.083578947, 0.006947368)


def _resample(x: Tensor, position: Tensor) -> Tensor:
    """Linear interpolation at `position`, batch x steps, counted in steps."""
    left = position.floor().clamp(0, x.shape[2] - 2)
    index = left.long()[:, None].expand_as(x)
    return torch.lerp(x.gather(2, index), x.gather(2, index + 1), (position - left)[:, None])


def _range(x: Tensor) -> tuple[Tensor, Tensor]:
    low = x.amin(2, keepdim=True)
    return low, x.amax(2, keepdim=True) - low


def add_noise(x: Tensor, chance: Chance, scale: float = 0.01) -> Tensor:
    return x + scale * chance.normal(x, *x.shape[1:])


def convolve(x: Tensor, chance: Chance, size: int = 11) -> Tensor:
    angle = torch.linspace(0, 2 * math.pi, size, device=x.device)
    window = torch.stack([weight * torch.cos(k * angle) for k, weight in enumerate(_FLAT_TOP)]).sum(0)
    padded = F.pad(x, (size // 2, size // 2), mode="replicate")
    return padded.unfold(2, size, 1) @ (window / window.sum())


def permute(x: Tensor, chance: Chance, max_segments: int = 5) -> Tensor:
    steps = x.shape[2]
    step = torch.arange(steps, device=x.device)
    if isinstance(chance, FixedChance):  # One segment would make the fixed augmentation the identity.
        segments = torch.full((1, 1), max_segments, device=x.device)
    else:
        segments = (chance.uniform(x, 1) * max_segments).long() + 1
    used = torch.arange(1, max_segments, device=x.device) < segments
    cuts = torch.where(used, chance.uniform(x, max_segments - 1) * steps, steps)
    segment = (step[:, None] >= cuts[:, None]).sum(2)
    rank = chance.uniform(x, max_segments).argsort(1)
    order = (rank.gather(1, segment) * steps + step).argsort(1)
    return x.gather(2, order[:, None].expand_as(x))


def drift(x: Tensor, chance: Chance, max_drift: float = 0.7, points: int = 5) -> Tensor:
    walk = chance.normal(x, x.shape[1], points + 2).cumsum(2)
    curve = F.interpolate(walk - walk[..., :1], x.shape[2], mode="linear", align_corners=True)
    return x + curve / curve.abs().amax(2, keepdim=True).clamp_min(1e-6) * max_drift * _range(x)[1]


def dropout(x: Tensor, chance: Chance, p: float = 0.1) -> Tensor:
    return x * (chance.uniform(x, 1, x.shape[2]) >= p)


def pool(x: Tensor, chance: Chance, size: int = 4) -> Tensor:
    return F.avg_pool1d(x, size, ceil_mode=True).repeat_interleave(size, 2)[..., : x.shape[2]]


def quantize(x: Tensor, chance: Chance, levels: int = 20) -> Tensor:
    low, extent = _range(x)
    level = ((x - low) / extent.clamp_min(1e-6) * levels).floor().clamp_max(levels - 1)
    return low + (level + 0.5) * extent / levels


def scale(x: Tensor, chance: Chance, loc: float = 2.0, sigma: float = 1.1) -> Tensor:
    return x * (loc + sigma * chance.normal(x, 1, x.shape[2]))


def reverse(x: Tensor, chance: Chance) -> Tensor:
    return x.flip(2)


def time_warp(x: Tensor, chance: Chance, changes: int = 5, max_ratio: float = 3.0) -> Tensor:
    steps = x.shape[2]
    elapsed = F.pad((1 + (max_ratio - 1) * chance.uniform(x, 1, changes + 1)).cumsum(2), (1, 0))
    position = F.interpolate(elapsed / elapsed[..., -1:], steps, mode="linear", align_corners=True)
    return _resample(x, position[:, 0] * (steps - 1))


def crop(x: Tensor, chance: Chance, least: float = 0.65) -> Tensor:
    """A random part of the window, stretched back to its length."""
    last = x.shape[2] - 1
    kept = least + (1 - least) * chance.uniform(x, 1)
    start = (1 - kept) * chance.uniform(x, 1)
    return _resample(x, (start + kept * torch.linspace(0, 1, last + 1, device=x.device)) * last)


def shuffle_sensors(x: Tensor, chance: Chance) -> Tensor:
    return x.gather(1, chance.uniform(x, x.shape[1]).argsort(1)[..., None].expand_as(x))


def mix_sensors(x: Tensor, chance: Chance) -> Tensor:
    """Half of the sensors come from the next window of the batch."""
    return torch.where(chance.uniform(x, x.shape[1], 1) < 0.5, x, x.roll(1, 0))


PAPER_AUGMENTATIONS: dict[str, Augmentation] = {
    augment.__name__: augment
    for augment in list[Augmentation](
        (add_noise, convolve, permute, drift, dropout, pool, quantize, scale, reverse, time_warp)
    )
}
AUGMENTATIONS: dict[str, Augmentation] = PAPER_AUGMENTATIONS | {
    "crop": crop,
    "shuffle_sensors": shuffle_sensors,
    "mix_sensors": mix_sensors,
}
