"""The default preset's ambient network: two towers and plain features into a bank, an hourly ceiling, and a head."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from msgspec import Struct
from torch import Tensor, nn

from clan_model.events.layout import Layout
from clan_model.networks.bank import Bank
from clan_model.networks.features import CEILING_FEATURES, FEATURES, HARMONICS, Parts, Splitter, day_harmonics
from clan_model.networks.head import ActivityHead
from clan_model.networks.hourly_ceiling import HourlyCeiling
from clan_model.networks.towers import DOMAINS, Towers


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


class DefaultDesign(Struct, frozen=True, tag="default", tag_field="preset"):
    bank_rows: int
    width: int = 48
    neighbours: int = 16
    head_width: int = 256
    head_size: int = 96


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


class DefaultNetwork(nn.Module):
    """The embedding is, in order: plain features by channel, profile, clock, both towers, the head's layer."""

    scales: Tensor
    """The weight of each dimension of the embedding."""
    mix: Tensor
    """The weights of the bank's distance and of the excess over the hourly ceiling in the score."""

    def __init__(self, shape: Shape, design: DefaultDesign) -> None:
        super().__init__()
        self.split = Splitter(shape.fine_steps)
        self.towers = Towers(shape.channels, shape.fine_steps, design.width)
        learnt = 2 * design.width * len(DOMAINS)
        sizes = learnt + shape.channels * (FEATURES + 1) + 2 * HARMONICS, design.head_width, design.head_size
        self.head = ActivityHead(*sizes, shape.activities) if shape.activities else None
        size = shape.channels * (FEATURES + 1) + 2 + learnt + (design.head_size if self.head else 0)
        self.bank = Bank(design.bank_rows, size, design.neighbours)
        self.hourly_ceiling = HourlyCeiling(shape.channels, CEILING_FEATURES)
        self.register_buffer("scales", torch.ones(size))
        self.register_buffer("mix", torch.ones(2))

    def embed(self, learnt: Tensor, parts: Parts) -> tuple[Tensor, Tensor]:
        """The embedding and the activity logits."""
        hidden = logits = learnt[:, :0]
        if self.head:
            hidden, logits = self.head(torch.cat([learnt, parts.summary(), day_harmonics(parts.hour_angle())], 1))
        facets = [parts.for_bank().flatten(1), parts.profile(), parts.clock, learnt, F.normalize(hidden)]
        return torch.cat(facets, 1) * self.scales, logits

    def measure(
        self, embedding: Tensor, parts: Parts, hidden: Tensor | None = None, ceiling: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Batch x (distance, excess), the blame and the nearest row. `hidden` and `ceiling` leave a day out."""
        distance, nearest = self.bank(embedding, hidden)
        channels = parts.plain.shape[1]
        gap = (embedding - self.bank.rows[nearest])[:, : channels * FEATURES].unflatten(1, (channels, FEATURES))
        excess = self.hourly_ceiling(parts.for_ceiling(), parts.hour_angle(), ceiling)
        measures = torch.stack([distance, excess.sum(1).sqrt()], 1)
        shares = F.normalize(torch.stack([gap.square().sum(2), excess], 1), p=1, dim=2)
        far, beyond = (shares * (measures * self.mix)[..., None]).unbind(1)
        return measures, (far + beyond).copysign(far * gap.sum(2).sign() + beyond), nearest

    def forward(self, windows: Tensor) -> Verdict:
        """Takes batch x channels x steps."""
        parts = self.split(windows)
        embedding, logits = self.embed(self.towers(parts.steps), parts)
        measures, blame, nearest = self.measure(embedding, parts)
        return Verdict((measures * self.mix).sum(1), logits, blame, embedding, measures[:, 0], nearest)
