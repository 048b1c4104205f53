"""Chooses the negatives of the default preset's towers, and trains them."""

from functools import partial

import torch
from torch import Tensor

from clan_model.bundle import Selection
from clan_model.networks import ConvTower, HeadedTower, Towers
from clan_training.fit.config import DefaultRecipe
from clan_training.fit.contrast import Schedule, train_tower
from clan_training.fit.selector import choose, measure_shifts
from clan_training.progress import Progress

_POOL = 8_192


def tower_pool(weights: Tensor) -> Tensor | slice:
    """The windows that the towers learn from."""
    return torch.multinomial(weights, _POOL, replacement=True) if len(weights) > _POOL / 8 else slice(None)


def train_towers(
    towers: Towers, x: Tensor, activity: Tensor, recipe: DefaultRecipe, progress: Progress, half_precision: bool = False
) -> dict[str, Selection]:
    """`x` is windows x channels x steps."""
    schedule = Schedule(
        recipe.tower_steps, recipe.batch, 2e-3, 0.2, True, True, label_weight=1, half_precision=half_precision
    )
    selections: dict[str, Selection] = {}
    for tower in towers:
        assert isinstance(tower, ConvTower)
        selection = Selection({}, 0, (), "crop")
        if recipe.negatives:
            new_tower = partial(ConvTower, tower.domain, x.shape[1], x.shape[2], towers.width)
            auroc = measure_shifts(x, recipe.candidates, new_tower, recipe.selector_steps, recipe.batch // 2, 3e-3)
            selection = choose(auroc, "crop", recipe.negatives)
        model = HeadedTower(tower, len(selection.negatives), tower.size).to(x.device)
        train_tower(model, x, activity, selection, schedule, progress, f"Training the {tower.domain} tower")
        selections[tower.domain] = selection
    return selections
