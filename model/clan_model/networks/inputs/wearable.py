"""Inertial windows: each axis, each sensor's magnitude, and their plain features."""

from collections.abc import Sequence
from itertools import groupby
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.events.blocks import split_axis
from clan_model.events.layout import Layout
from clan_model.networks.inputs.base import Inputs, ScaledInput, compress, deviation, stretch_means
from clan_model.networks.towers import fourier_basis, power_spectrum

_BANDS = 6
_PARTS = 4
_PAIRED_ROWS = 7
"""Rows further apart are not correlated, or a suit of sensors would give thousands of pairs."""
_QUIET = 0.02
"""Spreads enter on a log scale down to this share of the sensor's unit, below which is noise."""

FEATURES = 5 + _BANDS + 2 * _PARTS


class WearableInput(ScaledInput):
    members: Tensor
    """Sensors with several axes x channels."""
    basis: Tensor
    bands: Tensor
    parts: Tensor
    pairs: Tensor

    def __init__(self, axes: Sequence[int], steps: int) -> None:
        sensor = torch.arange(len(axes)).repeat_interleave(torch.tensor(axes))
        vectors = [at for at, count in enumerate(axes) if count > 1]
        members = (torch.tensor(vectors, dtype=torch.long)[:, None] == sensor).float()
        shares = torch.cat([torch.eye(len(sensor)), F.normalize(members, p=1)])
        super().__init__(len(shares), steps, FEATURES, shares)
        self.sensor_of_row, self.context_size = (*sensor.tolist(), *vectors), self.rows
        self.register_buffer("members", members, persistent=False)
        self.register_buffer("basis", fourier_basis(steps), persistent=False)
        self.register_buffer("bands", _octaves(steps), persistent=False)
        pairs = torch.ones(self.rows, self.rows).triu(1).tril(_PAIRED_ROWS).flatten().nonzero()[:, 0]
        self.register_buffer("pairs", pairs, persistent=False)
        spans = [(part / _PARTS, (part + 1) / _PARTS) for part in range(_PARTS)]
        self.register_buffer("parts", stretch_means(steps, spans), persistent=False)

    @classmethod
    def of(cls, layout: Layout) -> Self:
        sensors = groupby(layout.sensor_channels, lambda name: split_axis(name)[0])
        return cls([len(list(axes)) for _, axes in sensors], layout.window.fine_steps)

    def raw_rows(self, windows: Tensor) -> Tensor:
        missing = windows.isnan()
        magnitude = (self.members @ torch.where(missing, 0, windows).square()).sqrt()
        return torch.cat([windows, torch.where(self.members @ missing.to(windows.dtype) > 0, torch.nan, magnitude)], 1)

    def scales(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """A sensor's axes share one unit, so that a quiet axis is not magnified."""
        variance = deviation(rows, 1).square().nan_to_num()
        return rows.nanmean(1), (self._pooled() @ variance[: self.shares.shape[1]]).sqrt()

    def _pooled(self) -> Tensor:
        sensor = torch.tensor(self.sensor_of_row, device=self.shares.device)
        return F.normalize((sensor[:, None] == sensor[: self.shares.shape[1]]).float(), p=1)

    def describe(self, scaled: Tensor) -> Tensor:
        mean = scaled.mean(2, keepdim=True)
        centred = scaled - mean
        squared, drift = centred.square(), centred @ self.parts
        energies = [
            squared.mean(2, keepdim=True),
            (scaled[..., 1:] - scaled[..., :-1]).square().mean(2, keepdim=True),
            power_spectrum(centred, self.basis) @ self.bands,
            (squared @ self.parts - drift.square()).clamp_min(0),
        ]
        extremes = [centred.amax(2, keepdim=True), -centred.amin(2, keepdim=True)]
        spreads = (torch.cat([torch.cat(energies, 2).sqrt(), *extremes], 2).relu() + _QUIET).log()
        return torch.cat([mean, drift, spreads], 2)

    def context(self, windows: Tensor, present: Tensor) -> Tensor:
        return 1 - present

    @property
    def clues_size(self) -> int:
        return self.context_size + len(self.pairs) + self.rows

    def clues(self, inputs: Inputs) -> Tensor:
        """How the rows move together, and how lopsided each one's movement is."""
        centred = inputs.steps - inputs.steps.mean(2, keepdim=True)
        shape = centred / (centred.square().mean(2, keepdim=True).sqrt() + 2 * _QUIET)
        correlations = (shape @ shape.transpose(1, 2)).flatten(1)[:, self.pairs] * (2 / self.steps)
        return torch.cat([inputs.context, correlations, compress((shape.square() * shape).mean(2))], 1)


def _octaves(steps: int) -> Tensor:
    """Frequencies x bands, whose edges rise by one ratio. A band's product is its share of the variance."""
    frequency = torch.arange(steps // 2 + 1)
    band = (frequency.clamp_min(1).log() / (frequency[-1] + 1).log() * _BANDS).long()
    return F.one_hot(band, _BANDS) * 2.0 / steps**2
