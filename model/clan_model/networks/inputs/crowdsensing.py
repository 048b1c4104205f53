"""A few minutes of slow, heavy-tailed readings, many of which may be missing."""

from typing import Self

import torch
from torch import Tensor

from clan_model.events.layout import CLOCK_CHANNELS, Layout
from clan_model.networks.features import HARMONICS, day_harmonics
from clan_model.networks.inputs.base import Inputs, ScaledInput, compress, stretch_means

_TAILS = (0.1, 0.3, 1.0)
FEATURES = len(_TAILS) + 4
_RARE = 0.002
_LEVELS = (-1.5, -0.75, 0.0, 0.75, 1.5)
"""In standard deviations from the usual mean."""
_RAMP = 0.6
"""How far from a level a mean is wholly above it or below it."""


class CrowdsensingInput(ScaledInput):
    clock_size = 2 * HARMONICS
    tails: Tensor
    rungs: Tensor
    resting: Tensor
    """Rows x 1: those that mostly read one exact value, as a speed or a switch does."""
    bounds: Tensor
    """2 x rows x 1: the scaled range that all but the rarest training readings stay in."""

    def __init__(self, channels: int, steps: int) -> None:
        super().__init__(channels, steps, FEATURES, torch.eye(channels))
        self.sensor_of_row, self.context_size = tuple(range(channels)), channels + self.clock_size
        self.levels_size = channels * (len(_TAILS) - 1) * len(_LEVELS)
        self.register_buffer("rungs", torch.tensor(_LEVELS), persistent=False)
        self.register_buffer("tails", stretch_means(steps, [(1 - tail, 1) for tail in _TAILS]), persistent=False)
        self.register_buffer("resting", torch.zeros(channels, 1, dtype=torch.bool))
        self.register_buffer("bounds", torch.zeros(2, channels, 1))

    @classmethod
    def of(cls, layout: Layout) -> Self:
        return cls(len(layout.sensor_channels), layout.window.fine_steps)

    def adapt_units(self, windows: Tensor) -> None:
        super().adapt_units(windows)
        scaled = (self.raw_rows(windows)[..., -1] - self.usual.T) / self.unit.T
        self.bounds = scaled.nanquantile(scaled.new_tensor([_RARE, 1 - _RARE]), 0).nan_to_num()[..., None]

    def raw_rows(self, windows: Tensor) -> Tensor:
        return windows[:, : self.rows]

    def scales(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        median = rows.nanmedian(1).values
        departures = (rows - median[:, None]).abs()
        self.resting = departures.nanmedian(1).values[:, None] == 0
        return median, departures.masked_fill(departures == 0, torch.nan).nanmedian(1).values

    def describe(self, scaled: Tensor) -> Tensor:
        steps = compress(scaled)
        spread = ((steps - steps.mean(2, keepdim=True)).square().mean(2, keepdim=True) + 1e-4).sqrt().sqrt()
        extremes = [steps.amin(2, keepdim=True), steps.amax(2, keepdim=True)]
        # On a log scale, four times the worst air ever seen would be a small step.
        (low, high), recent = self.bounds.unbind(0), scaled @ self.tails[:, 1:2]
        beyond = compress(((recent - high).relu() - (low - recent).relu()) / (high - low + 1))
        return torch.cat([steps @ self.tails, spread, *extremes, beyond], 2)

    def levels(self, inputs: Inputs) -> Tensor:
        """A ramp at each level, for the longer means. Few labels then suffice to learn a band, as a bus's speeds."""
        above = (inputs.plain[..., 1 : len(_TAILS), None] - self.rungs) / _RAMP
        return (above.clamp_min(-1).clamp_max(1) * inputs.present[..., None, None]).flatten(1)

    def context(self, windows: Tensor, present: Tensor) -> Tensor:
        sine, cosine = windows[:, -len(CLOCK_CHANNELS) :, -1].unbind(1)
        return torch.cat([1 - present, day_harmonics(torch.atan2(sine, cosine))], 1)
