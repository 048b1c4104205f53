"""The `paper` preset's network, scored by equations 13 to 15 of the CLAN paper.

A window's views are the window itself, and then its image under each negative augmentation.
"""

import torch
import torch.nn.functional as F
from msgspec import Struct
from torch import Tensor, nn

from clan_model.networks.augmentations import AUGMENTATIONS, FixedChance
from clan_model.networks.towers import PROJECTION_SIZE, Domain, HeadedTower, PaperTower
from clan_model.networks.verdict import Shape, Verdict

_HIDDEN = 256


class PaperDesign(Struct, frozen=True, tag="paper", tag_field="preset"):
    bank_rows: int
    negatives: dict[Domain, tuple[str, ...]]
    """The strong transformations ST of each tower in use. Without `frequency`, beta is 0."""
    contrast: bool = True
    classify: bool = True


def standardised(steps: Tensor, mean: Tensor, deviation: Tensor) -> Tensor:
    """What is missing reads as the mean."""
    return ((steps - mean) / deviation).nan_to_num()


def contrast_terms(z: Tensor, bank: Tensor) -> Tensor:
    """Equation 13 before its weights: the cosine to the nearest training sample, times the norm.

    Takes views x batch x size and a normalised bank, views x rows x size. Gives views x batch.
    """
    return (z @ bank.transpose(1, 2)).amax(2)


def classification_terms(logits: Tensor) -> Tensor:
    """Equation 14 before its weights: views x batch x views gives the likelihood of the true view."""
    return logits.softmax(2).diagonal(dim1=0, dim2=2).T


def balancing_weights(terms: Tensor) -> Tensor:
    """The lambdas of equations 13 and 14, N over the training sum, from views x N terms."""
    return 1 / terms.mean(1).clamp_min(1e-6)


class PaperBranch(nn.Module):
    bank: Tensor
    weights: Tensor
    """(contrast, classification) x views."""

    def __init__(self, domain: Domain, shape: Shape, design: PaperDesign) -> None:
        super().__init__()
        self.negatives = design.negatives[domain]
        self.used = (design.contrast, design.classify)
        tower = PaperTower(domain, shape.channels, shape.fine_steps)
        self.model = HeadedTower(tower, len(self.negatives), _HIDDEN)
        self.register_buffer("bank", torch.zeros(len(self.negatives) + 1, design.bank_rows, PROJECTION_SIZE))
        self.register_buffer("weights", torch.zeros(2, len(self.negatives) + 1))

    def encode(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """z and s for the window and each fixed augmentation of it: views x batch x size."""
        views = [x, *(AUGMENTATIONS[name](x, FixedChance(seed)) for seed, name in enumerate(self.negatives))]
        _, z, logits = self.model(torch.cat(views))
        return z.unflatten(0, (len(views), -1)), logits.unflatten(0, (len(views), -1))

    def remember(self, z: Tensor, logits: Tensor) -> None:
        self.bank = F.normalize(z, dim=2)
        self.weights = torch.stack(
            [balancing_weights(terms) * used for terms, used in zip(self._terms(z, logits), self.used, strict=True)]
        )

    def _terms(self, z: Tensor, logits: Tensor) -> Tensor:
        return torch.stack([contrast_terms(z, self.bank), classification_terms(logits)])

    def forward(self, x: Tensor) -> Tensor:
        """sc_CON + sc_CLS: higher is better known."""
        return (self._terms(*self.encode(x)) * self.weights[..., None]).sum((0, 1))


class PaperNetwork(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, shape: Shape, design: PaperDesign) -> None:
        super().__init__()
        self.shape = shape
        self.branches = nn.ModuleDict({domain: PaperBranch(domain, shape, design) for domain in design.negatives})
        self.terms = sum(len(names) + 1 for names in design.negatives.values()) * (design.contrast + design.classify)
        self.register_buffer("mean", torch.zeros(shape.channels, 1))
        self.register_buffer("deviation", torch.ones(shape.channels, 1))

    def forward(self, windows: Tensor) -> Verdict:
        x = standardised(self.shape.fine(windows), self.mean, self.deviation)
        known = torch.stack([branch(x) for branch in self.branches.values()]).sum(0)  # Equation 15.
        # Each term averages 1 on the training data. This keeps the order and makes higher mean newer.
        score = (1 - known / self.terms).asinh().exp()
        means = x.mean(2)
        blame, distance = x.square().mean(2).copysign(means), means.norm(dim=1) + 1e-2
        return Verdict(score, x[:, :0, 0], blame, means, distance, torch.full_like(score, -1, dtype=torch.long))
