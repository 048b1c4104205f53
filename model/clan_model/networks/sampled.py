"""The default preset's network for wearables and crowdsensing: two towers and plain features into a bank."""

import torch
import torch.nn.functional as F
from msgspec import Struct
from torch import Tensor, nn

from clan_model.events.layout import Layout
from clan_model.networks.bank import Bank
from clan_model.networks.head import ActivityHead
from clan_model.networks.inputs import scaled_input
from clan_model.networks.inputs.base import Inputs, ScaledInput
from clan_model.networks.towers import Towers
from clan_model.networks.verdict import Verdict

_TUMBLE_WEIGHT = 3.0
_LEAST_SHARE = 0.2
_MAKING_UP = 0.25
"""Half would make up in full, but fewer parts scatter more, and a lost sensor would then raise alerts."""


class SampledDesign(Struct, frozen=True, tag="default-sampled", tag_field="preset"):
    bank_rows: int
    neighbours: int
    width: int = 48
    head_width: int = 256
    head_size: int = 56
    tumbles: bool = False
    """Whether the plain features' distance counts again, as far as the window looks like a tumble."""
    levels: bool = False
    """Whether the head reads the input layer's levels."""
    clock: bool = False
    """Whether the time of day is part of the embedding."""


def tumble_spotter(layer: ScaledInput) -> ActivityHead:
    return ActivityHead(layer.rows * layer.features, 64, 32, 2)


class SampledNetwork(nn.Module):
    """The embedding has a part for each row's plain features, one for the towers and the head, and perhaps the clock.

    A missing row's part is left out of the distance. So is that of the towers, if the row is usually there.
    """

    scales: Tensor
    """The weight of each dimension of the embedding."""
    expected: Tensor
    """For each row, 1 if it is usually there."""
    parts: Tensor
    """Parts x dimensions, 1 where they belong together."""
    part_norms: Tensor
    """Parts x bank rows."""
    part_shares: Tensor
    """Each part's share of the bank's variance. The score partly makes up for those that are left out."""
    leeway: Tensor
    """For each row of the bank, how far apart known windows lie around it. The distance is divided by it."""

    def __init__(self, layout: Layout, activities: int, design: SampledDesign) -> None:
        super().__init__()
        self.input_layer = layer = scaled_input(layout)
        self.towers = Towers(layer.rows, layer.steps, design.width)
        self.reads_levels, self.clock_size = design.levels, layer.clock_size if design.clock else 0
        self.features_size = layer.rows * layer.features + self.towers.size
        inputs = self.features_size + (layer.levels_size if design.levels else 0) + layer.clues_size
        self.head = ActivityHead(inputs, design.head_width, design.head_size, activities) if activities else None
        self.spotter = tumble_spotter(layer) if design.tumbles else None
        sizes = [layer.features] * layer.rows + [self.towers.size + (design.head_size if activities else 0)]
        sizes += [self.clock_size] if self.clock_size else []
        self.bank = Bank(design.bank_rows, sum(sizes), design.neighbours)
        self.register_buffer("scales", torch.ones(sum(sizes)))
        self.register_buffer("expected", torch.ones(layer.rows))
        self.register_buffer("parts", torch.eye(len(sizes)).repeat_interleave(torch.tensor(sizes), 1), persistent=False)
        self.register_buffer("part_norms", torch.zeros(len(sizes), design.bank_rows))
        self.register_buffer("part_shares", torch.ones(len(sizes)))
        self.register_buffer("leeway", torch.ones(design.bank_rows))

    def describe(self, inputs: Inputs) -> Tensor:
        """What the head reads: the plain features, the towers' features, the levels and the clues."""
        layer = self.input_layer
        levels = [layer.levels(inputs)] if self.reads_levels else []
        return torch.cat([inputs.plain.flatten(1), self.towers(inputs.steps), *levels, layer.clues(inputs)], 1)

    def embed(self, described: Tensor) -> tuple[Tensor, Tensor]:
        """The embedding and the activity logits."""
        parts, logits = [described[:, : self.features_size]], described[:, :0]
        if self.head:
            hidden, logits = self.head(described)
            parts.append(F.normalize(hidden))
        if self.clock_size:
            parts.append(described[:, -self.clock_size :])
        return torch.cat(parts, 1) * self.scales, logits

    def forward(self, windows: Tensor, hidden: Tensor | None = None) -> Verdict:
        """Takes batch x channels x steps. `hidden` leaves rows of the bank out."""
        inputs = self.input_layer(windows)
        embedding, logits = self.embed(self.describe(inputs))
        whole = 1 - ((1 - inputs.present) * self.expected).amax(1, keepdim=True)
        always = [whole.clamp_min(1)] if self.clock_size else []
        counted, by_row = torch.cat([inputs.present, whole, *always], 1), self.parts[: self.input_layer.rows].T
        kept = counted @ self.parts
        distance, nearest = self.bank(embedding * kept, hidden, counted @ self.part_norms)
        closest = self.bank.rows[nearest]
        gap = (embedding - closest) * kept
        squared = gap.square() @ by_row
        score = (
            distance / self.leeway[nearest] / (counted * self.part_shares).sum(1).clamp_min(_LEAST_SHARE) ** _MAKING_UP
        )
        if self.spotter:
            likeness = (self.spotter(inputs.plain.flatten(1))[1] / 2).softmax(1)[:, 1]
            score = score + _TUMBLE_WEIGHT * likeness * squared.sum(1)
        shares = F.normalize(squared @ self.input_layer.shares, p=1)
        more = gap @ by_row @ self.input_layer.shares >= 0
        blame = torch.where(more, shares, -shares) * score[:, None]
        return Verdict(score, logits, blame, closest + gap, distance, nearest)
