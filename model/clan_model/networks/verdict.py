"""What a network is built for, and what it says of a window."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from msgspec import Struct
from torch import Tensor

from clan_model.events.layout import Layout


class Shape(Struct, frozen=True):
    channels: int
    """Not counting the clock."""
    fine_steps: int
    activities: int

    @classmethod
    def of(cls, layout: Layout, activities: int) -> "Shape":
        return cls(len(layout.sensor_channels), layout.window.fine_steps, activities)

    def fine(self, windows: Tensor) -> Tensor:
        """Windows without their clock and their longer look-backs."""
        return windows[:, : self.channels, -self.fine_steps :]


class Verdict(NamedTuple):
    score: Tensor
    """Batch. Positive, and higher is newer."""
    logits: Tensor
    """Batch x activities."""
    blame: Tensor
    """Batch x sensor channels: each one's part in the score, negative where it is less active than usual."""
    embedding: Tensor
    """Batch x size. A home's own and taught windows are compared in this space."""
    distance: Tensor
    """Batch: how far the embedding is from the bank."""
    nearest: Tensor
    """Batch: the nearest row of the bank."""


def blame_of(gap: Tensor, excess: Tensor, terms: Tensor) -> Tensor:
    """Shares out an ambient score's two `terms`, batch x (distance, excess), among the channels.

    `gap` is batch x channels x features, from the nearest known window. `excess` is over the hourly ceiling.
    """
    shares = F.normalize(torch.stack([gap.square().sum(2), excess], 1), p=1, dim=2)
    far, beyond = (shares * terms[..., None]).unbind(1)
    return (far + beyond).copysign(far * gap.sum(2).sign() + beyond)
