"""How active each sensor gets at each time of day, and how far a window goes beyond that.

Distance to a bank drowns one sensor's odd behaviour in the others' ordinary variety. This does not.
"""

import math

import torch
from torch import Tensor, nn

SLOTS = 96
_FLOOR = 0.4
"""Added to the ceiling before dividing by it, so that a trace on a silent sensor counts for little."""


def slot_position(hour_angle: Tensor) -> Tensor:
    """The time of day, from 0 to `SLOTS`."""
    return (hour_angle * (SLOTS / (2 * math.pi))).remainder(SLOTS)


def slot_of(hour_angle: Tensor) -> Tensor:
    return slot_position(hour_angle).long() % SLOTS


class HourlyCeiling(nn.Module):
    ceiling: Tensor
    """Slots x channels x features: the level that the busiest days reach around that time."""

    def __init__(self, channels: int, features: int) -> None:
        super().__init__()
        self.register_buffer("ceiling", torch.zeros(SLOTS, channels, features))

    def forward(self, levels: Tensor, hour_angle: Tensor, ceiling: Tensor | None = None) -> Tensor:
        """Batch x channels x features gives each channel's squared excess, batch x channels."""
        table = self.ceiling if ceiling is None else ceiling
        position = slot_position(hour_angle) - 0.5
        slot = position.floor()
        index = slot.long()
        usual = torch.lerp(table[index % SLOTS], table[(index + 1) % SLOTS], (position - slot)[:, None, None])
        return ((levels - usual).relu() / (usual + _FLOOR)).square().sum(2)
