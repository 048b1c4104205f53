"""Learns the ceilings of `clan_model.networks.hourly_ceiling` from the peaks of each training day."""

import torch
from torch import Tensor

from clan_model.networks import SLOTS, Parts, slot_of

_REACH_SLOTS = 4
"""What happens at one time of day is usual for an hour either side."""
_BUSY_SHARE = 0.15
_QUIETEST = 0.3
"""At a time when nothing ever varies, this share of the usual distance is enough."""


def daily_peaks(values: Tensor, hour_angle: Tensor) -> Tensor:
    """One day's windows x ... gives slots x ...: the highest value around each time of day."""
    slot = slot_of(hour_angle).view(-1, *[1] * (values.ndim - 1)).expand_as(values)
    peaks = values.new_zeros(SLOTS, *values.shape[1:]).scatter_reduce_(0, slot, values, "amax")
    return _around(peaks).amax(0)


def _around(by_slot: Tensor) -> Tensor:
    return torch.stack([by_slot.roll(by, 0) for by in range(-_REACH_SLOTS, _REACH_SLOTS + 1)])


def level_peaks(parts: Parts) -> Tensor:
    """One day's windows give slots x channels x features."""
    return daily_peaks(parts.for_ceiling(), parts.hour_angle())


def hourly_weights(peaks: Tensor) -> Tensor:
    """What a distance counts for in each slot, from days x slots of its peaks: 1 at the most varied time of day.

    Ordinary mornings differ from each other by more than a night of wandering differs from the bank.
    """
    usual = _around(peaks.topk(max(1, len(peaks) // 2), 0).values.mean(0)).mean(0)
    return 1 / (_QUIETEST + (1 - _QUIETEST) * usual / usual.max())


def ceiling_of(peaks: Tensor) -> Tensor:
    """The mean of the busiest days' peaks, so that one odd day does not make its oddity usual.

    Takes days x slots x channels x features.
    """
    return peaks.topk(max(1, round(_BUSY_SHARE * len(peaks))), 0).values.mean(0)
