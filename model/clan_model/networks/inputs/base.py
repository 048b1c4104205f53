"""What every modality's input layer gives to the networks behind it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Inputs(NamedTuple):
    """Scaled, and 0 where a channel has no data. Rows are the sensor channels, then any derived from them."""

    steps: Tensor
    """Batch x rows x steps."""
    plain: Tensor
    """Batch x rows x features."""
    present: Tensor
    """Batch x rows: 1 where the row has data."""
    context: Tensor
    """Batch x `context_size`: what helps to name an activity and cannot be read from the steps."""


class InputLayer(nn.Module, ABC):
    """Batch x channels x steps, as the engine cuts them, to `Inputs`."""

    rows: int
    steps: int
    features: int
    context_size: int
    sensor_of_row: tuple[int, ...]

    @abstractmethod
    def forward(self, windows: Tensor) -> Inputs: ...

    def sequence(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The steps and the context alone."""
        inputs = self(windows)
        return inputs.steps, inputs.context

    @property
    def summary_size(self) -> int:
        return self.context_size

    def summary(self, inputs: Inputs) -> Tensor:
        """Batch x `summary_size`: all that is known of a window beside its steps."""
        return inputs.context

    def adapt(self, windows: Tensor) -> None:
        """Takes its scales from training windows."""


class ScaledInput(InputLayer):
    """An input layer for readings in raw units, any of which may be NaN."""

    levels_size = 0
    clock_size = 0
    """The context, and so the clues, end in this many numbers that tell the time of day."""
    usual: Tensor
    unit: Tensor
    plain_usual: Tensor
    plain_unit: Tensor
    shares: Tensor
    """Rows x sensor channels: the channels that each row's novelty is put down to."""

    def __init__(self, rows: int, steps: int, features: int, shares: Tensor) -> None:
        super().__init__()
        self.rows, self.steps, self.features = rows, steps, features
        self.register_buffer("usual", torch.zeros(rows, 1))
        self.register_buffer("unit", torch.ones(rows, 1))
        self.register_buffer("plain_usual", torch.zeros(rows, features))
        self.register_buffer("plain_unit", torch.ones(rows, features))
        self.register_buffer("shares", shares, persistent=False)

    @abstractmethod
    def raw_rows(self, windows: Tensor) -> Tensor:
        """Batch x rows x steps, in raw units."""

    @abstractmethod
    def scales(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Rows x readings gives each row's usual value and unit."""

    @abstractmethod
    def describe(self, scaled: Tensor) -> Tensor:
        """The plain features of batch x rows x steps, whose gaps are filled."""

    @abstractmethod
    def context(self, windows: Tensor, present: Tensor) -> Tensor: ...

    @property
    def clues_size(self) -> int:
        return self.context_size

    def clues(self, inputs: Inputs) -> Tensor:
        """Batch x `clues_size`: what the head reads and the bank does not."""
        return inputs.context

    def levels(self, inputs: Inputs) -> Tensor:
        """Batch x `levels_size`: where the readings lie among fixed levels."""
        return inputs.context[:, :0]

    @property
    def summary_size(self) -> int:
        return self.rows * self.features + self.levels_size + self.clues_size

    def summary(self, inputs: Inputs) -> Tensor:
        return torch.cat([inputs.plain.flatten(1), self.levels(inputs), self.clues(inputs)], 1)

    def _scaled(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The rows, with their own mean in each gap, and which of them have any data."""
        scaled = (self.raw_rows(windows) - self.usual) / self.unit
        missing = scaled.isnan()
        scaled = torch.where(missing, 0, scaled)
        count = (~missing).to(scaled.dtype).sum(2, keepdim=True)
        mean = scaled.sum(2, keepdim=True) / count.clamp_min(1)
        return torch.where(missing, mean, scaled), count[..., 0].clamp_max(1)

    def forward(self, windows: Tensor) -> Inputs:
        scaled, present = self._scaled(windows)
        plain = (self.describe(scaled) - self.plain_usual) / self.plain_unit * present[..., None]
        return Inputs(compress(scaled), plain, present, self.context(windows, present))

    def sequence(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Takes windows of any length."""
        scaled, present = self._scaled(windows)
        return compress(scaled), self.context(windows, present)

    def adapt_units(self, windows: Tensor) -> None:
        """All that `sequence` needs. Takes windows of any length."""
        usual, unit = self.scales(self.raw_rows(windows).transpose(0, 1).flatten(1))
        self.usual, self.unit = usual.nan_to_num()[:, None], torch.where(unit > 0, unit, 1)[:, None]

    def adapt(self, windows: Tensor) -> None:
        self.adapt_units(windows)
        self.plain_usual, self.plain_unit = torch.zeros_like(self.plain_usual), torch.ones_like(self.plain_unit)
        inputs = self(windows)
        plain = inputs.plain.masked_fill(inputs.present[..., None] == 0, torch.nan)
        self.plain_usual = plain.nanmean(0).nan_to_num()
        self.plain_unit = deviation(plain, 0).nan_to_num(1).clamp_min(0.05)


def deviation(values: Tensor, dim: int) -> Tensor:
    """The standard deviation of the values that are not NaN."""
    return (values - values.nanmean(dim, keepdim=True)).square().nanmean(dim).sqrt()


def stretch_means(steps: int, spans: list[tuple[float, float]]) -> Tensor:
    """Steps x spans: multiplying by it averages each span, given as shares of the window."""
    means = torch.zeros(steps, len(spans))
    for column, (start, stop) in enumerate(spans):
        first = min(round(start * steps), steps - 1)
        means[first : max(round(stop * steps), first + 1), column] = 1
    return means / means.sum(0)


def compress(scaled: Tensor) -> Tensor:
    """Linear near the usual value and logarithmic far from it."""
    return scaled.sign() * scaled.abs().log1p()
