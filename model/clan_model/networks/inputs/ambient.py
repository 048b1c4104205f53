"""Ambient windows, which the engine has already scaled."""

from typing import Self

import torch
from torch import Tensor

from clan_model.events.layout import Layout
from clan_model.networks.features import FEATURES, HARMONICS, Splitter, day_harmonics
from clan_model.networks.inputs.base import InputLayer, Inputs


class AmbientInput(InputLayer):
    """The longer look-backs are not in the steps, so the plain features are part of the context."""

    def __init__(self, channels: int, steps: int) -> None:
        super().__init__()
        self.rows, self.steps, self.features = channels, steps, FEATURES
        self.sensor_of_row, self.context_size = tuple(range(channels)), channels * (FEATURES + 1) + 2 * HARMONICS
        self.split = Splitter(steps)

    @classmethod
    def of(cls, layout: Layout) -> Self:
        return cls(len(layout.sensor_channels), layout.window.fine_steps)

    def forward(self, windows: Tensor) -> Inputs:
        parts = self.split(windows)
        context = torch.cat([parts.summary(), day_harmonics(parts.hour_angle())], 1)
        return Inputs(parts.steps, parts.plain, torch.ones_like(parts.plain[..., 0]), context)
