"""Abboud et al., *Micro-environment Recognition in the context of Environmental Crowdsensing*, section 3.3."""

import torch
from torch import Tensor, nn

from clan_model.events.layout import Layout
from clan_model.networks.inputs.base import Inputs
from clan_model.networks.recognisers.base import Blueprint, Recogniser
from clan_model.networks.recognisers.forest import Forest, ForestSize
from clan_model.networks.recognisers.warping import neighbour_votes, shortened, warped_steps, warping_distances

_FLOOR = 1e-3


class MultiviewDesign(Blueprint, frozen=True, tag="multiview"):
    references: int
    forests: tuple[ForestSize, ...] = ()
    """One over all activities, or figure 6's three: indoor or outdoor, then one for each."""
    neighbours: int = 24

    def build(self, layout: Layout, activities: int) -> "Multiview":
        return Multiview(layout, activities, self)


class Multiview(Recogniser):
    """kNN with warping on each channel by itself, and a forest over their votes."""

    references: Tensor
    reference_present: Tensor
    reference_activity: Tensor

    def __init__(self, layout: Layout, activities: int, design: MultiviewDesign) -> None:
        super().__init__(layout)
        self.activities, self.neighbours = activities, design.neighbours
        self.forests = nn.ModuleList(Forest(size, activities) for size in design.forests)
        views = design.references, self.input_layer.rows
        self.register_buffer("references", torch.zeros(*views, warped_steps(self.input_layer.steps)))
        self.register_buffer("reference_present", torch.zeros(views, dtype=torch.bool))
        self.register_buffer("reference_activity", torch.zeros(design.references, dtype=torch.long))

    def votes(self, windows: Tensor, hidden: Tensor | None = None) -> Tensor:
        """Table 1, as batch x views x activities. A missing view casts no votes.

        `hidden`, batch x references, keeps a training window from finding its own fold.
        """
        inputs: Inputs = self.input_layer(windows)
        steps, views = shortened(inputs.steps), []
        for view in range(self.input_layer.rows):
            distances = warping_distances(steps[:, view, None], self.references[:, view, None])
            absent = ~self.reference_present[:, view]
            distances.masked_fill_(absent if hidden is None else absent | hidden, torch.inf)
            views.append(neighbour_votes(distances, self.reference_activity, self.activities, self.neighbours))
        return torch.stack(views, 1) * inputs.present[..., None]

    def decide(self, votes: Tensor) -> Tensor:
        first, *by_place = (forest(votes.flatten(1)) for forest in self.forests)
        shares: Tensor = first[:, :1] * by_place[0] + first[:, 1:2] * by_place[1] if by_place else first
        return (shares + _FLOOR).log()

    def evidence(self, windows: Tensor) -> Tensor:
        return self.decide(self.votes(windows))
