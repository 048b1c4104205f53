"""The towers of ambient sensors. They read each sensor's last ten minutes and the time of day."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clan_model.networks.features import HARMONICS, MINUTES, day_harmonics, root
from clan_model.networks.towers import Domain, fourier_basis

_TAIL_MINUTES = (1, 3, 6, 10)
_PRESENCE_MINUTES = (3, 10)
_FULLY_PRESENT = 0.05
"""A sensor that is on for three seconds of a minute was used in that minute."""
_BANDS = (slice(0, 1), slice(1, 2), slice(2, None))
"""The level, its slowest swing, and all quicker ones."""
_OLDEST_WEIGHT = 0.2
"""Of a minute in the spectrum, where the newest has 1."""
_GAIN = 2.0
"""Brings a sensor in use to about the size of the clock's harmonics."""


class Encoded(NamedTuple):
    projection: Tensor
    """Batch x size, of length 1: what the contrastive loss shapes."""
    features: Tensor
    """Batch x size: what shifts are told from."""


def _tails(lengths: tuple[int, ...]) -> Tensor:
    """Minutes x tails: a product with it gives the mean of each."""
    minutes_ago = torch.arange(MINUTES, 0, -1)[:, None]
    return (minutes_ago <= torch.tensor(lengths)) / torch.tensor(lengths)


class TimeReader(nn.Module):
    """How much each sensor was used lately, and in how many of the minutes."""

    size = len(_TAIL_MINUTES) + len(_PRESENCE_MINUTES)
    tails: Tensor
    presence_tails: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("tails", _tails(_TAIL_MINUTES), persistent=False)
        self.register_buffer("presence_tails", _tails(_PRESENCE_MINUTES), persistent=False)

    def forward(self, minutes: Tensor) -> Tensor:
        present = (minutes.abs() / _FULLY_PRESENT).clamp_max(1)
        return torch.cat([_GAIN * root(minutes @ self.tails).flatten(1), (present @ self.presence_tails).flatten(1)], 1)


class FrequencyReader(nn.Module):
    """Each sensor's energy in three bands, which tell a steady stay from coming and going."""

    size = len(_BANDS)
    basis: Tensor
    bands: Tensor

    def __init__(self) -> None:
        super().__init__()
        taper, bands = torch.linspace(_OLDEST_WEIGHT, 1, MINUTES), torch.zeros(MINUTES // 2 + 1, len(_BANDS))
        for at, band in enumerate(_BANDS):
            bands[band, at] = 1
        self.register_buffer("basis", (fourier_basis(MINUTES) * taper / taper.sum()).T.contiguous(), persistent=False)
        self.register_buffer("bands", bands.repeat(2, 1), persistent=False)

    def forward(self, minutes: Tensor) -> Tensor:
        return _GAIN * ((minutes @ self.basis).square() @ self.bands).sqrt().sqrt().flatten(1)


class MinuteTower(nn.Module):
    def __init__(self, domain: Domain, channels: int, width: int, size: int) -> None:
        super().__init__()
        self.domain = domain
        self.reader = TimeReader() if domain == "time" else FrequencyReader()
        self.trunk = nn.Linear(channels * self.reader.size + 2 * HARMONICS, width)
        self.project, self.describe = nn.Linear(width, size), nn.Linear(width, size)

    def read(self, minutes: Tensor, hour_angle: Tensor) -> Tensor:
        """Batch x channels x `MINUTES`, and the time of day in radians. Nothing in this step is learnt."""
        return torch.cat([self.reader(minutes), day_harmonics(hour_angle)], 1)

    def forward(self, inputs: Tensor) -> Encoded:
        """Takes what `read` gives."""
        hidden = F.silu(self.trunk(inputs))
        return Encoded(F.normalize(self.project(hidden)), F.silu(self.describe(hidden)))
