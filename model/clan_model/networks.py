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
    neighbours: int = 5
    head_width: int = 192


class Verdict(NamedTuple):
    score: Tensor
    """Batch. Positive, and higher is newer."""
    logits: Tensor
    """Batch x activities."""
    blame: Tensor
    """Batch x sensor channels: each one's part in the score, negative where it is less active than usual."""


class ActivityHead(nn.Module):
    def __init__(self, shape: Shape, learnt: int, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(learnt + shape.channels * FEATURES + 2 * _HARMONICS, width)
        self.middle = nn.Linear(width, width)
        self.out = nn.Linear(width, shape.activities)
        self.dropout = nn.Dropout(0.2)

    @staticmethod
    def inputs(learnt: Tensor, parts: Parts) -> Tensor:
        turns = torch.arange(1, _HARMONICS + 1, device=learnt.device)
        angle = torch.atan2(parts.clock[:, :1], parts.clock[:, 1:]) * turns
        return torch.cat([learnt, parts.plain.flatten(1), angle.sin(), angle.cos()], 1)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = self.middle(self.dropout(self.hidden(inputs).relu())).relu()
        logits: Tensor = self.out(self.dropout(hidden))
        return logits


class DefaultNetwork(nn.Module):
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
        self.learnt_size = 2 * design.width * len(DOMAINS)
        size = self.learnt_size + shape.channels * FEATURES + 2
        self.bank = Bank(design.bank_rows, size, design.neighbours)
        self.habits = Habits(shape.channels, HABIT_FEATURES)
        self.head = ActivityHead(shape, self.learnt_size, design.head_width) if shape.activities else None
        self.register_buffer("scales", torch.ones(size))
        self.register_buffer("mix", torch.ones(2))

    def learnt(self, steps: Tensor) -> Tensor:
        return torch.cat([F.normalize(tower(steps)) for tower in self.towers], 1)

    def embed(self, learnt: Tensor, parts: Parts) -> Tensor:
        return torch.cat([learnt, parts.plain.flatten(1), parts.clock], 1) * self.scales

    def facets(
        self, learnt: Tensor, parts: Parts, hidden: Tensor | None = None, ceiling: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Batch x (distance, excess), and the blame. `hidden` and `ceiling` leave a day out."""
        embedding = self.embed(learnt, parts)
        distance, nearest = self.bank(embedding, hidden)
        gap = (embedding - nearest)[:, self.learnt_size : -2].unflatten(1, parts.plain.shape[1:])
        excess = self.habits(parts.plain[..., :HABIT_FEATURES], parts.clock, ceiling)
        facets = torch.stack([distance, excess.sum(1).sqrt()], 1)
        shares = F.normalize(torch.stack([gap.square().sum(2), excess], 1), p=1, dim=2)
        far, beyond = (shares * (facets * self.mix)[..., None]).unbind(1)
        return facets, (far + beyond).copysign(far * gap.sum(2).sign() + beyond)

    def forward(self, windows: Tensor) -> Verdict:
        """Takes batch x channels x steps."""
        parts = self.split(windows)
        learnt = self.learnt(parts.steps)
        facets, blame = self.facets(learnt, parts)
        logits = self.head(self.head.inputs(learnt, parts)) if self.head else learnt[:, :0]
        return Verdict((facets * self.mix).sum(1), logits, blame)
