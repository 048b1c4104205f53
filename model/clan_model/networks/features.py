"""Splits a window into what the towers, the bank and the hourly ceiling read."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clan_model.events.layout import CLOCK_CHANNELS, CONTEXT_COLUMNS

_TAILS = (0.1, 0.3, 1.0)
"""Shares of the fine steps, from the end, that are averaged: 1, 3 and 10 minutes by default."""

FEATURES = len(_TAILS) + len(CONTEXT_COLUMNS)
CEILING_FEATURES = FEATURES - 1
"""All but recency, which is at its ceiling whenever a sensor is used."""

HARMONICS = 3
MINUTES = 10
"""The parts of a window that the ambient towers read."""

_LATEST, _RECENT, _WHOLE, _LAST_HOUR, _MEANS = 0, 1, 2, 3, 5
_CHANGES, _RECENT_CHANGES = 5, 6
"""Features are the three tails, the two look-back means, the two change rates, and recency."""
_FADE_GAIN = 8
"""Three seconds of use in the last three minutes, whose share has a root of 1/8, keep a look-back whole."""
_LEVEL_IN_FOCUS = 0.3
"""What being on counts for beside changing, when the busiest room is chosen."""
_SURE_FOCUS = 1 / 30
"""Below this much use no room is in focus. One firing in three minutes is enough."""


class Parts(NamedTuple):
    steps: Tensor
    """Batch x sensor channels x steps: the roots of the fine steps, or from a `MinuteSplitter` each minute's mean."""
    plain: Tensor
    """Batch x sensor channels x `FEATURES`."""
    clock: Tensor
    """Batch x 2."""

    def hour_angle(self) -> Tensor:
        """Batch: the time of day in radians."""
        return torch.atan2(self.clock[:, 0], self.clock[:, 1])

    def order_of_use(self) -> Tensor:
        """Batch x sensor channels: 1 for the last that was used, 1/2 for the one before, and so on."""
        recency = self.plain[..., -1].contiguous()
        later = recency.shape[1] - torch.searchsorted(recency.sort().values, recency, right=True)
        return (recency > 1e-6) / (1 + later)

    def summary(self) -> Tensor:
        """Batch x sensor channels (`FEATURES` + 1): what activities are named from."""
        return torch.cat([self.plain.flatten(1), self.order_of_use()], 1)

    def ongoing(self, faded: slice) -> Tensor:
        """The plain features, with these faded out for sensors that have not been used lately.

        Otherwise an episode would stay novel for as long as it is in the look-back, and hide the next.
        """
        plain = self.plain
        in_use = (_FADE_GAIN * plain[..., _RECENT, None].abs()).clamp_max(1)
        return torch.cat([plain[..., : faded.start], plain[..., faded] * in_use, plain[..., faded.stop :]], 2)

    def for_bank(self) -> Tensor:
        return self.ongoing(slice(_WHOLE + 1, _MEANS))

    def for_ceiling(self) -> Tensor:
        return self.ongoing(slice(_WHOLE, _MEANS + 1))[..., :CEILING_FEATURES]

    def focus(self, same_room: Tensor) -> Tensor:
        """Batch x sensor channels: 1 in the room that is busiest now, and less elsewhere.

        On the way from one known activity to the next, a window shows both, in a blend that is new almost every time.
        """
        use = (self.plain[..., _RECENT_CHANGES] + _LEVEL_IN_FOCUS * self.plain[..., _LATEST]).square() @ same_room
        return use / use.amax(1, keepdim=True).clamp_min(_SURE_FOCUS)

    def profile(self) -> Tensor:
        """Batch x sensor channels: which sensors were in use, whatever the pace. Near 0 when none was."""
        use = self.plain[..., _WHOLE] + 2 * self.plain[..., _MEANS]
        return use / (use.square().sum(1, keepdim=True) + 0.1).sqrt()


def day_harmonics(hour_angle: Tensor) -> Tensor:
    """Batch, in radians, gives batch x 2 `HARMONICS`."""
    angles = hour_angle[:, None] * torch.arange(1, HARMONICS + 1, device=hour_angle.device)
    return torch.cat([angles.sin(), angles.cos()], 1)


def root(x: Tensor) -> Tensor:
    """Lets a brief use of a sensor count for more than its share of the time."""
    return x * (x.abs() + 1e-12).rsqrt()


class Splitter(nn.Module):
    averages: Tensor
    is_mean: Tensor

    def __init__(self, fine_steps: int) -> None:
        super().__init__()
        context = len(CONTEXT_COLUMNS)
        averages = torch.zeros(context + fine_steps, FEATURES)
        for column, share in enumerate(_TAILS):
            length = max(1, round(share * fine_steps))
            averages[-length:, column] = 1 / length
        averages[:context, len(_TAILS) :] = torch.eye(context)
        self.register_buffer("averages", averages, persistent=False)
        self.register_buffer("is_mean", torch.arange(FEATURES) < _MEANS, persistent=False)

    def forward(self, windows: Tensor) -> Parts:
        sensors = windows[:, : -len(CLOCK_CHANNELS)].contiguous()
        plain = sensors @ self.averages
        plain = torch.where(self.is_mean, root(plain), plain)
        return Parts(root(sensors[..., len(CONTEXT_COLUMNS) :]), plain, windows[:, -len(CLOCK_CHANNELS) :, -1])


class MinuteSplitter(Splitter):
    minutes: Tensor
    can_be_left_on: Tensor
    """Channels: 1 for a lamp or a door, which says nothing more once it has been left so for an hour."""

    def __init__(self, channels: int, fine_steps: int) -> None:
        super().__init__(fine_steps)
        minutes = F.adaptive_avg_pool1d(torch.eye(fine_steps), MINUTES)
        self.register_buffer("minutes", F.pad(minutes, (0, 0, len(CONTEXT_COLUMNS), 0)), persistent=False)
        self.register_buffer("can_be_left_on", torch.zeros(channels))

    def forward(self, windows: Tensor) -> Parts:
        sensors = windows[:, : -len(CLOCK_CHANNELS)].contiguous()
        plain = sensors @ self.averages
        left_on = (2 * plain[..., _LAST_HOUR] - 1).relu() * (plain[..., _CHANGES] == 0) * self.can_be_left_on
        kept = (1 - left_on)[..., None]
        plain = torch.where(self.is_mean, root(plain), plain)
        return Parts((sensors @ self.minutes) * kept, plain * kept, windows[:, -len(CLOCK_CHANNELS) :, -1])
