"""The default preset's ambient network: two towers and plain features into a bank, an hourly ceiling, and a head."""

import torch
import torch.nn.functional as F
from msgspec import Struct
from torch import Tensor, nn

from clan_model.networks.bank import Bank
from clan_model.networks.features import CEILING_FEATURES, FEATURES, HARMONICS, MinuteSplitter, Parts, day_harmonics
from clan_model.networks.head import ActivityHead
from clan_model.networks.hourly_ceiling import SLOTS, HourlyCeiling, slot_of
from clan_model.networks.minute_towers import MinuteTower, TimeReader
from clan_model.networks.towers import DOMAINS
from clan_model.networks.verdict import Shape, Verdict, blame_of


class AmbientDesign(Struct, frozen=True, tag="default-ambient", tag_field="preset"):
    bank_rows: int
    width: int = 128
    tower_size: int = 32
    size: int = 64
    """Of the embedding. Homes keep rows of this size, so it sets their memory."""
    neighbours: int = 12
    head_width: int = 256
    head_size: int = 96


class AmbientNetwork(nn.Module):
    """Its facets are, in order: plain features by channel, those of the busiest room, profile, clock, towers, head.

    The embedding is their main directions, and then the length of what those leave out.
    """

    same_room: Tensor
    """Channels x channels: 1 where two are in one room."""
    scales: Tensor
    """The weight of each dimension of the facets."""
    centre: Tensor
    directions: Tensor
    """Facets x (size - 1), orthonormal."""
    known_plain: Tensor
    """The plain features of each row of the bank."""
    by_hour: Tensor
    """What the distance counts for at each time of day."""
    mix: Tensor
    """The weights of the bank's distance and of the excess over the hourly ceiling in the score."""

    def __init__(self, shape: Shape, design: AmbientDesign) -> None:
        super().__init__()
        channels, learnt = shape.channels, 2 * design.tower_size * len(DOMAINS)
        self.split = MinuteSplitter(channels, shape.fine_steps)
        self.time_tower = MinuteTower("time", channels, design.width, design.tower_size)
        self.frequency_tower = MinuteTower("frequency", channels, design.width, design.tower_size)
        sizes = channels * (FEATURES + 1 + TimeReader.size) + 2 * HARMONICS, design.head_width, design.head_size
        self.head = ActivityHead(*sizes, shape.activities) if shape.activities else None
        facets = channels * (2 * FEATURES + 1) + 2 + learnt + (design.head_size if self.head else 0)
        self.bank = Bank(design.bank_rows, design.size, design.neighbours)
        self.hourly_ceiling = HourlyCeiling(channels, CEILING_FEATURES)
        self.register_buffer("same_room", torch.eye(channels))
        self.register_buffer("scales", torch.ones(facets))
        self.register_buffer("centre", torch.zeros(facets))
        self.register_buffer("directions", torch.zeros(facets, design.size - 1))
        self.register_buffer("known_plain", torch.zeros(design.bank_rows, channels, FEATURES))
        self.register_buffer("by_hour", torch.ones(SLOTS))
        self.register_buffer("mix", torch.ones(2))

    @property
    def towers(self) -> list[MinuteTower]:
        return [self.time_tower, self.frequency_tower]

    def for_head(self, parts: Parts) -> Tensor:
        """All that the head reads but the time of day."""
        return torch.cat([parts.summary(), self.time_tower.reader(parts.steps)], 1)

    def facets(self, parts: Parts) -> tuple[list[Tensor], Tensor]:
        """Before they are weighed, and the activity logits."""
        plain, angle = parts.for_bank(), parts.hour_angle()
        learnt = [each for tower in self.towers for each in tower(tower.read(parts.steps, angle))]
        hidden = logits = parts.clock[:, :0]
        if self.head:
            hidden, logits = self.head(torch.cat([self.for_head(parts), day_harmonics(angle)], 1))
        in_focus = plain * parts.focus(self.same_room)[..., None]
        return [
            plain.flatten(1),
            in_focus.flatten(1),
            parts.profile(),
            parts.clock,
            *learnt,
            F.normalize(hidden),
        ], logits

    def embed(self, facets: list[Tensor]) -> Tensor:
        whole = torch.cat(facets, 1) * self.scales - self.centre
        along = whole @ self.directions
        left_out = (whole - F.linear(along, self.directions)).square().sum(1, keepdim=True).sqrt()
        return torch.cat([along, left_out], 1)

    def forward(self, windows: Tensor) -> Verdict:
        """Takes batch x channels x steps."""
        parts = self.split(windows)
        facets, logits = self.facets(parts)
        embedding = self.embed(facets)
        distance, nearest = self.bank(embedding)
        gap = facets[0].unflatten(1, (-1, FEATURES)) - self.known_plain[nearest]
        angle = parts.hour_angle()
        excess = self.hourly_ceiling(parts.for_ceiling(), angle)
        terms = torch.stack([distance * self.by_hour[slot_of(angle)], excess.sum(1).sqrt()], 1) * self.mix
        return Verdict(terms.sum(1), logits, blame_of(gap, excess, terms), embedding, distance, nearest)
