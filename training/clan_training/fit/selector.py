"""Chooses each tower's negatives: the shifts that a classifier tells most easily from the original."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from clan_model.bundle import Selection
from clan_model.networks import AUGMENTATIONS, FreshChance, Tower

THRESHOLDS = (0.9, 0.8, 0.7, 0.6, 0.5)
_LEAST_NEGATIVES = 2
_JUDGED = 256


def choose(auroc: dict[str, float], positive: str | None = None, most: int | None = None) -> Selection:
    """Equation 2, at the highest threshold that two shifts reach (appendix D).

    Unless one is given, the weakest shift is the positive. `most` keeps the first that qualify.
    """
    positive = positive or min(auroc, key=auroc.__getitem__)
    others = {name: score for name, score in auroc.items() if name != positive}
    second_best = sorted(others.values())[-_LEAST_NEGATIVES]
    threshold = next((level for level in THRESHOLDS if second_best >= level), second_best)
    negatives = tuple(name for name, score in others.items() if score >= threshold)
    return Selection(auroc, threshold, negatives[:most], positive)


def measure_shifts(
    x: Tensor, names: Sequence[str], new_tower: Callable[[], Tower], steps: int, batch: int, rate: float
) -> dict[str, float]:
    """Trains one tower with an output for each shift (equation 1), and gives each AUROC on other windows.

    `x` is windows x channels x steps.
    """
    x = x[torch.randperm(len(x), device=x.device)]
    judged = x[: min(_JUDGED, max(len(x) // 5, 1))]
    learnt = x[len(judged) :] if len(x) > len(judged) else x
    tower = new_tower()
    model = nn.Sequential(tower, nn.Linear(tower.size, len(names))).to(x.device)
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=True)

    def logits(windows: Tensor) -> tuple[Tensor, Tensor]:
        """Of the originals and of their shifted copies: windows x shifts."""
        views = torch.cat([windows, *(AUGMENTATIONS[name](windows, FreshChance()) for name in names)])
        out = model(views).unflatten(0, (-1, len(windows)))
        return out[0], out[1:].diagonal(dim1=0, dim2=2)

    for _ in range(steps):
        original, shifted = logits(learnt[torch.randperm(len(learnt), device=x.device)[:batch]])
        optimiser.zero_grad()
        ((F.softplus(original) + F.softplus(-shifted)).mean() / 2).backward()
        optimiser.step()
    with torch.no_grad():
        original, shifted = logits(judged)
        auroc = ((shifted[:, None] - original).sign().mean((0, 1)) + 1) / 2
    return {name: round(score, 3) for name, score in zip(names, auroc.tolist(), strict=True)}
