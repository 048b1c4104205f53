"""Fits the default preset: towers, then the activity head, the bank and the habits."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from clan_model.arrays import Ints, group_rows
from clan_model.bank import GROUP, Bank
from clan_model.bundle import Selection
from clan_model.eventlog import pack
from clan_model.features import Parts
from clan_model.networks import DefaultDesign, DefaultNetwork, Shape
from clan_model.towers import DOMAINS, ConvTower, HeadedTower
from clan_training.contrast import Schedule, train_tower
from clan_training.examples import Examples
from clan_training.habit_fit import Ceilings, daily_peaks
from clan_training.head_fit import balancing_weights, train_head
from clan_training.progress import Progress
from clan_training.recipes import DefaultRecipe, Fitted
from clan_training.selector import choose, measure_shifts

_CHUNK = 512
_TOWER_POOL = 8_192
_SCOUT_ROWS = 512
_LARGEST_DAY = 0.6
_PROFILE_WEIGHT = 2.0
_FEATURE_WEIGHTS = (0.6, 0.6, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0)
"""The two shortest means are the noisiest."""


def fit_default(examples: Examples, recipe: DefaultRecipe, device: torch.device, progress: Progress) -> Fitted:
    day = _days(examples)
    rows = torch.randperm(len(examples))[: recipe.sample].sort().values.numpy()
    sample = examples.take(rows)
    layout = examples.layout
    shape = Shape(len(layout.sensor_channels), layout.window.fine_steps, len(examples.activities))
    design = DefaultDesign(min(recipe.bank_rows, len(sample) - len(sample) % GROUP or len(sample)))
    network = DefaultNetwork(shape, design).to(device)
    parts = _parts(network, sample)
    activity = torch.from_numpy(sample.activity).to(device)

    selections = _train_towers(network, design, parts, activity, recipe, progress)
    learnt = _learnt(network, parts)
    if network.head:
        train_head(network.head, learnt, parts, activity, recipe.head_steps, progress)
    with torch.no_grad():
        network.scales = _scales(len(network.scales), learnt, parts, recipe)
        banked = _fill_bank(network.bank, network.embed(learnt, parts)[0])
        bank_day = torch.from_numpy(day[rows]).to(device)[banked]

        held = np.isin(day, torch.randperm(int(day.max()) + 1)[: recipe.days].numpy())
        held_out, days = examples.take(held), group_rows(day[held])
        ceilings = Ceilings(torch.stack([daily_peaks(_parts(network, held_out.take(own))) for _, own in days]))
        network.habits.ceiling = ceilings.overall
        measures = torch.empty(len(held_out), 2, device=device)
        for at, (number, own) in progress(list(enumerate(days)), "Scoring each day as if unseen"):
            parts = _parts(network, held_out.take(own))
            embedding, _ = network.embed(_learnt(network, parts), parts)
            measures[own] = network.measure(embedding, parts, bank_day == number, ceilings.without(at))[0]
        usual, rare = measures.quantile(torch.tensor([0.5, 0.99], device=device), 0)
        network.mix = torch.tensor([1, recipe.habit_weight], device=device) / (rare - usual).clamp_min(0.1)
    return Fitted(
        network.eval(),
        design,
        selections,
        activity[banked].cpu().numpy(),
        sample.take(banked.cpu().numpy()).windows(),
        held_out,
        (measures @ network.mix).cpu().numpy(),
    )


def _days(examples: Examples) -> Ints:
    """Numbers the home-days from 0. A recording that is mostly one day is cut into quarters instead."""
    _, number, sizes = np.unique(pack(examples.home, examples.day), return_inverse=True, return_counts=True)
    return number if sizes.max() <= _LARGEST_DAY * len(examples) else np.arange(len(examples)) * 4 // len(examples)


def _parts(network: DefaultNetwork, examples: Examples) -> Parts:
    chunks = [network.split(torch.from_numpy(chunk).to(network.mix.device)) for chunk in examples.chunks()]
    return Parts(*(torch.cat(column) for column in zip(*chunks, strict=True)))


@torch.no_grad()
def _learnt(network: DefaultNetwork, parts: Parts) -> Tensor:
    return torch.cat([network.learnt(steps) for steps in parts.steps.split(_CHUNK)])


def _train_towers(
    network: DefaultNetwork,
    design: DefaultDesign,
    parts: Parts,
    activity: Tensor,
    recipe: DefaultRecipe,
    progress: Progress,
) -> dict[str, Selection]:
    # Most of a home's windows are idle, and no shift changes those, so busy ones are drawn more often.
    movement = parts.steps.diff(dim=2).abs().sum((1, 2))
    weights = balancing_weights(activity) * (movement / movement.mean().clamp_min(1e-6) + 0.1).sqrt()
    pool = torch.multinomial(weights, _TOWER_POOL, replacement=True) if len(weights) > _TOWER_POOL / 8 else slice(None)
    x, activity = parts.steps[pool], activity[pool]
    schedule = Schedule(recipe.tower_steps, recipe.batch, 2e-3, 0.2, anneal=True, both_views=True, label_weight=1)
    selections: dict[str, Selection] = {}
    for domain, tower in zip(DOMAINS, network.towers, strict=True):
        assert isinstance(tower, ConvTower)
        selection = Selection({}, 0, (), "crop")
        if recipe.negatives:
            new_tower = partial(ConvTower, domain, x.shape[1], x.shape[2], design.width)
            auroc = measure_shifts(x, recipe.candidates, new_tower, recipe.selector_steps, recipe.batch // 2, 3e-3)
            selection = choose(auroc, "crop", recipe.negatives)
        model = HeadedTower(tower, len(selection.negatives), tower.size).to(x.device)
        train_tower(model, x, activity, selection, schedule, progress, f"Training the {domain} tower")
        selections[domain] = selection
    return selections


def _scales(size: int, learnt: Tensor, parts: Parts, recipe: DefaultRecipe) -> Tensor:
    """Weighs each part of the embedding against the spread of the plain features."""

    def spread(features: Tensor) -> float:
        return max(float(features.flatten(1).var(0, correction=0).sum().sqrt()), 1e-2)

    unit, channels = spread(parts.plain), parts.plain.shape[1]
    plain = [*_FEATURE_WEIGHTS * channels, *[_PROFILE_WEIGHT * unit] * channels]
    scales = [recipe.plain_weight * weight for weight in plain]
    scales += [recipe.clock_weight] * 2
    for weight, tower in zip(recipe.tower_weights, learnt.chunk(len(DOMAINS), 1), strict=True):
        scales += [weight * unit / spread(tower)] * tower.shape[1]
    return learnt.new_tensor(scales + [recipe.head_weight * unit] * (size - len(scales)))


def _fill_bank(bank: Bank, embeddings: Tensor) -> Tensor:
    """Draws windows by their distance from a small random bank, so that rare habits are not lost."""
    count, size = min(_SCOUT_ROWS, len(embeddings)), embeddings.shape[1]
    scout = Bank(count, size, bank.neighbours)
    scout.fill(embeddings[torch.randperm(len(embeddings), device=embeddings.device)[:count]])
    distance = torch.cat([scout(chunk)[0] for chunk in embeddings.split(_CHUNK)])
    rows = torch.multinomial(distance, len(bank.rows))
    rows = rows[torch.randperm(len(rows), device=rows.device)]
    bank.fill(embeddings[rows])
    return rows
