"""Simulated falls, made from known windows, and the small network that learns to spot them.

A fall is no further from the bank than a stranger's jump is. What sets it apart is a blow that leaves the
device facing another way, and that can be taught with no real fall.
"""

from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.core import SECOND_MS
from clan_model.events import Layout, split_axis
from clan_model.networks import ActivityHead, ScaledInput, tumble_spotter
from clan_model.windows import modality_of
from clan_training.fit.augment import vary
from clan_training.fit.bank import CHUNK
from clan_training.fit.head import HeadTrainer
from clan_training.progress import quietly

_SHORTEST_MS = 2 * SECOND_MS
_STEADY = 0.7
"""An accelerometer that feels gravity has a mean of at least this share of its magnitude in most windows."""
_TOPPLE, NEAR_MISS = (0.7, 2.4), (0.0, 0.4)
"""Radians by which gravity turns."""
_WINDOWS_A_STEP = 4


def _triad(layout: Layout, word: str) -> slice | None:
    sensors = [split_axis(name)[0] for name in layout.sensor_channels]
    first = next((at for at, name in enumerate(sensors) if word in name.lower() and sensors.count(name) == 3), None)
    return None if first is None else slice(first, first + 3)


@dataclass(frozen=True)
class Device:
    acceleration: slice
    gravity: float
    rotation: slice | None
    step_s: float

    @classmethod
    def of(cls, layout: Layout, windows: Tensor) -> Self | None:
        """None unless a three-axis sensor named like `acc` feels gravity, and the window can hold a fall."""
        rows = _triad(layout, "acc")
        if not modality_of(layout).shows_falls or not rows or layout.window.length_ms < _SHORTEST_MS:
            return None
        gravity = float(windows[:, rows].mean(2).norm(dim=1).nanmedian())
        if not gravity > _STEADY * float(windows[:, rows].norm(dim=1).mean(1).nanmedian()):
            return None
        return cls(rows, gravity, _triad(layout, "gyr"), layout.window.step_ms / SECOND_MS)

    def fall(self, windows: Tensor, units: Tensor, turn: tuple[float, float]) -> Tensor:
        """Adds a drop, a blow and a turn of gravity to each window, and calms what follows. Times are seconds."""
        count, _, steps = windows.shape

        def between(low: float, high: float) -> Tensor:
            return low + (high - low) * torch.rand(count, 1, 1, device=windows.device)

        def noise(seconds: float) -> Tensor:
            width = max(round(seconds / self.step_s), 1)
            smooth = F.avg_pool1d(torch.randn(count, 3, steps + width - 1, device=windows.device), width, 1)
            return F.normalize(smooth, dim=2) * float(steps**0.5)

        since = (torch.arange(steps, device=windows.device) - steps * between(0.35, 0.75)) * self.step_s
        fallen = (1 + since / between(0.4, 1.3)).clamp(0, 1)
        fallen = fallen.square() * (3 - 2 * fallen)
        blow, flail = (-since.abs() / between(0.08, 0.45)).exp(), (-((since + 0.2) / between(0.2, 0.5)).square()).exp()

        felt = windows[:, self.acceleration] / self.gravity
        down, angle = F.normalize(felt.mean(2, keepdim=True)), between(*turn)
        after = down * angle.cos() + F.normalize(torch.linalg.cross(down, torch.randn_like(down), dim=1)) * angle.sin()
        quiet = (0.15 / felt.std(2).norm(dim=1)).clamp_max(1).sqrt()[:, None, None]
        kept = quiet * (1 - (since / 0.2).clamp(0, 1) * (1 - between(0, 1) * quiet))
        weight = F.normalize(torch.lerp(down, after, fallen)) * (1 - between(0, 3.2) * fallen * (1 - fallen))
        hit = noise(0.06) * between(0.4, 1.8) + F.normalize(after + torch.randn_like(after) / 2) * between(0.5, 3)
        moved = kept * (felt - felt.mean(2, keepdim=True)) + blow * hit + flail * noise(0.24) * between(0.2, 0.9)

        falls = windows.clone()
        falls[:, self.acceleration] = self.gravity * (weight + moved)
        if self.rotation:
            spin = flail * noise(0.3) * between(1, 3) + blow * noise(0.08) * between(0.3, 2)
            falls[:, self.rotation] = kept * windows[:, self.rotation] + units[self.rotation] * spin
        return falls


@dataclass(frozen=True)
class SpotterTrainer:
    """Known windows and near misses, which are blows with no turn, against falls."""

    trainer: HeadTrainer
    origin: Tensor
    """The known window that each row was made from."""
    front: ScaledInput

    @classmethod
    def of(cls, device: Device, front: ScaledInput, windows: Tensor, weights: Tensor, steps: int) -> Self:
        origin = torch.multinomial(weights, _WINDOWS_A_STEP * steps, replacement=True)
        known, few = windows[origin], origin[: len(origin) // 3 + 1]
        misses, falls = device.fall(windows[few], front.unit, NEAR_MISS), device.fall(known, front.unit, _TOPPLE)
        plain = torch.cat([front(vary(front, own)).plain for own in torch.cat([known, misses, falls]).split(CHUNK)])
        toppled = (torch.arange(len(plain), device=plain.device) >= len(known) + len(misses)).long()
        trainer = HeadTrainer(plain.flatten(1).__getitem__, toppled, plain.new_ones(len(plain)), steps // 4 + 1)
        return cls(trainer, torch.cat([origin, few, origin]), front)

    def spotter(self, without: Tensor | None = None) -> ActivityHead:
        """`without` marks known windows that it must not learn from."""
        spotter = tumble_spotter(self.front).to(self.origin.device)
        self.trainer.fit(spotter, quietly, None if without is None else without[self.origin])
        return spotter
