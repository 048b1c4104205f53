"""The default preset's network: two towers and plain features into a bank, habits, and an activity head."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from msgspec import Struct
from torch import Tensor, nn

from clan_model.bank import Bank
from clan_model.features import FEATURES, HABIT_FEATURES, Parts, Splitter
from clan_model.habits import Habits
from clan_model.towers import DOMAINS, ConvTower

_HARMONICS = 3


class Shape(Struct, frozen=True):
    channels: int
    """Not counting the clock."""
    fine_steps: int
    activities: int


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


class ActivityHead(nn.Module):
    """Its last hidden layer also goes into the bank: it keeps apart what the labels say is different."""

    def __init__(self, shape: Shape, learnt: int, design: DefaultDesign) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(learnt + shape.channels * (FEATURES + 1) + 2 * _HARMONICS, design.head_width),
            nn.ReLU(),
            nn.Dropout(0.2),
            nn.Linear(design.head_width, design.head_size),
            nn.ReLU(),
        )
        self.out = nn.Linear(design.head_size, shape.activities)

    @staticmethod
    def inputs(learnt: Tensor, parts: Parts) -> Tensor:
        return torch.cat([learnt, parts.plain.flatten(1), parts.order_of_use()], 1)

    def forward(self, inputs: Tensor, hour_angle: Tensor) -> tuple[Tensor, Tensor]:
        """The hidden layer and the logits."""
        angles = hour_angle[:, None] * torch.arange(1, _HARMONICS + 1, device=inputs.device)
        hidden = self.body(torch.cat([inputs, angles.sin(), angles.cos()], 1))
        return hidden, self.out(hidden)


class DefaultNetwork(nn.Module):
    """The embedding is, in order: plain features by channel, profile, clock, both towers, the head's layer."""

    scales: Tensor
    """The weight of each dimension of the embedding."""
    mix: Tensor
    """The weights of the bank's distance and of the habits' excess in the score."""

    def __init__(self, shape: Shape, design: DefaultDesign) -> None:
        super().__init__()
        self.split = Splitter(shape.fine_steps)
        self.towers = nn.ModuleList(
            ConvTower(domain, shape.channels, shape.fine_steps, design.width) for domain in DOMAINS
        )
        learnt = 2 * design.width * len(DOMAINS)
        self.head = ActivityHead(shape, learnt, design) if shape.activities else None
        size = shape.channels * (FEATURES + 1) + 2 + learnt + (design.head_size if self.head else 0)
        self.bank = Bank(design.bank_rows, size, design.neighbours)
        self.habits = Habits(shape.channels, HABIT_FEATURES)
        self.register_buffer("scales", torch.ones(size))
        self.register_buffer("mix", torch.ones(2))

    def learnt(self, steps: Tensor) -> Tensor:
        return torch.cat([F.normalize(tower(steps)) for tower in self.towers], 1)

    def embed(self, learnt: Tensor, parts: Parts) -> tuple[Tensor, Tensor]:
        """The embedding and the activity logits."""
        hidden = logits = learnt[:, :0]
        if self.head:
            hidden, logits = self.head(self.head.inputs(learnt, parts), parts.hour_angle())
        facets = [parts.for_bank().flatten(1), parts.profile(), parts.clock, learnt, F.normalize(hidden)]
        return torch.cat(facets, 1) * self.scales, logits

    def measure(
        self, embedding: Tensor, parts: Parts, hidden: Tensor | None = None, ceiling: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Batch x (distance, excess), the blame and the nearest row. `hidden` and `ceiling` leave a day out."""
        distance, nearest = self.bank(embedding, hidden)
        channels = parts.plain.shape[1]
        gap = (embedding - self.bank.rows[nearest])[:, : channels * FEATURES].unflatten(1, (channels, FEATURES))
        excess = self.habits(parts.for_habits(), parts.hour_angle(), ceiling)
        measures = torch.stack([distance, excess.sum(1).sqrt()], 1)
        shares = F.normalize(torch.stack([gap.square().sum(2), excess], 1), p=1, dim=2)
        far, beyond = (shares * (measures * self.mix)[..., None]).unbind(1)
        return measures, (far + beyond).copysign(far * gap.sum(2).sign() + beyond), nearest

    def forward(self, windows: Tensor) -> Verdict:
        """Takes batch x channels x steps."""
        parts = self.split(windows)
        embedding, logits = self.embed(self.learnt(parts.steps), parts)
        measures, blame, nearest = self.measure(embedding, parts)
        return Verdict((measures * self.mix).sum(1), logits, blame, embedding, measures[:, 0], nearest)
