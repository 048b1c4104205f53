"""The ambient network in bundles of format 1, with convolutional towers. They are scored, and no longer trained."""

import torch
import torch.nn.functional as F
from msgspec import Struct
from torch import Tensor, nn

from clan_model.networks.bank import Bank
from clan_model.networks.features import CEILING_FEATURES, FEATURES, HARMONICS, Splitter, day_harmonics
from clan_model.networks.head import ActivityHead
from clan_model.networks.hourly_ceiling import HourlyCeiling
from clan_model.networks.towers import DOMAINS, Towers
from clan_model.networks.verdict import Shape, Verdict, blame_of


class ConvDesign(Struct, frozen=True, tag="default", tag_field="preset"):
    bank_rows: int
    width: int = 48
    neighbours: int = 16
    head_width: int = 256
    head_size: int = 96


class ConvNetwork(nn.Module):
    """The embedding is, in order: plain features by channel, profile, clock, both towers, the head's layer."""

    scales: Tensor
    """The weight of each dimension of the embedding."""
    mix: Tensor
    """The weights of the bank's distance and of the excess over the hourly ceiling in the score."""

    def __init__(self, shape: Shape, design: ConvDesign) -> None:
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

    def forward(self, windows: Tensor) -> Verdict:
        """Takes batch x channels x steps."""
        parts = self.split(windows)
        learnt = self.towers(parts.steps)
        hidden = logits = learnt[:, :0]
        if self.head:
            hidden, logits = self.head(torch.cat([learnt, parts.summary(), day_harmonics(parts.hour_angle())], 1))
        facets = [parts.for_bank().flatten(1), parts.profile(), parts.clock, learnt, F.normalize(hidden)]
        embedding, channels = torch.cat(facets, 1) * self.scales, parts.plain.shape[1]
        distance, nearest = self.bank(embedding)
        gap = (embedding - self.bank.rows[nearest])[:, : channels * FEATURES].unflatten(1, (channels, FEATURES))
        excess = self.hourly_ceiling(parts.for_ceiling(), parts.hour_angle())
        terms = torch.stack([distance, excess.sum(1).sqrt()], 1) * self.mix
        return Verdict(terms.sum(1), logits, blame_of(gap, excess, terms), embedding, distance, nearest)
