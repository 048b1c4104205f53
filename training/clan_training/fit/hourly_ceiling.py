"""Learns the ceilings of `clan_model.networks.hourly_ceiling` from the peaks of each training day."""

import torch
from torch import Tensor

from clan_model.networks import SLOTS, Parts, slot_position

_REACH_SLOTS = 4
"""What happens at one time of day is usual for an hour either side."""
_BUSY_SHARE = 0.15


def daily_peaks(parts: Parts) -> Tensor:
    """One day's windows give slots x channels x features."""
    levels = parts.for_ceiling()
    slot = (slot_position(parts.hour_angle()).long() % SLOTS)[:, None, None].expand_as(levels)
    peaks = levels.new_zeros(SLOTS, *levels.shape[1:]).scatter_reduce_(0, slot, levels, "amax")
    return torch.stack([peaks.roll(by, 0) for by in range(-_REACH_SLOTS, _REACH_SLOTS + 1)]).amax(0)


class Ceilings:
    """The mean of the busiest days' peaks, so that one odd day does not make its oddity usual."""

    def __init__(self, peaks: Tensor) -> None:
        """Takes days x slots x channels x features, with two days at least."""
        self._peaks = peaks
        self._busy = max(1, round(_BUSY_SHARE * len(peaks)))
        self._top = peaks.topk(self._busy + 1, 0).values
        self.overall = self._top[: self._busy].mean(0)

    def without(self, day: int) -> Tensor:
        return (self._top.sum(0) - torch.maximum(self._peaks[day], self._top[-1])) / self._busy
