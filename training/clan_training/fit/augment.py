"""Plausible variants of raw windows, so that what is learnt from a few people carries over to others."""

import math

import torch
from torch import Tensor

from clan_model.events import CLOCK_CHANNELS
from clan_model.networks import CrowdsensingInput, FreshChance, InputLayer, WearableInput

CLOCK_JITTER = math.pi / 24
"""Half an hour, in radians. Without it a network learns the training days' timetables by heart."""
_TILT = 0.3
"""Radians about each axis: no two people wear a device alike."""
_VIGOUR = 0.15
_LOSS = 0.05
_OFFSET = 2.0
"""In a channel's own units: no two kits read alike."""


def vary(front: InputLayer, windows: Tensor) -> Tensor:
    """Takes and gives batch x channels x steps."""
    if isinstance(front, WearableInput):
        return _lose_sensors(front, _move_differently(front, windows), _LOSS)
    if isinstance(front, CrowdsensingInput):
        windows = windows.clone()
        windows[:, : front.rows] += _OFFSET * front.unit * ~front.resting * FreshChance().normal(windows, front.rows, 1)
        return _shift_clock(_lose_sensors(front, windows, _LOSS), 3 * CLOCK_JITTER)
    return _shift_clock(windows, CLOCK_JITTER)


def _move_differently(front: WearableInput, windows: Tensor) -> Tensor:
    chance = FreshChance()
    mean = windows.nanmean(2, keepdim=True)
    windows = mean + (windows - mean) * (_VIGOUR * chance.normal(windows, 1, 1)).exp()
    turn = chance.normal(windows, 3, 3).triu(1) * _TILT / 2
    turn, identity = turn - turn.mT, torch.eye(3, device=windows.device)
    rotation = torch.linalg.solve(identity - turn, identity + turn)  # The Cayley transform.
    for axes in front.members.bool():
        if axes.sum() == 3:
            windows[:, axes] = rotation @ windows[:, axes]
    return windows


def _lose_sensors(front: InputLayer, windows: Tensor, share: float) -> Tensor:
    """One sensor, chosen at random, is always kept."""
    draws = FreshChance().uniform(windows, max(front.sensor_of_row) + 1, 1)
    lost = ((draws < share) & (draws < draws.amax(1, keepdim=True)))[:, front.sensor_of_row[: windows.shape[1]]]
    windows[:, : lost.shape[1]].masked_fill_(lost, torch.nan)
    return windows


def _shift_clock(windows: Tensor, radians: float) -> Tensor:
    sensors, clock = windows[:, : -len(CLOCK_CHANNELS)], windows[:, -len(CLOCK_CHANNELS) :]
    angle = radians * FreshChance().normal(windows, 1, 1)
    return torch.cat([sensors, clock * angle.cos() + torch.stack([clock[:, 1], -clock[:, 0]], 1) * angle.sin()], 1)
