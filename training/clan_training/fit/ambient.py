"""Fits the default preset to ambient sensors: towers, then the activity head, the bank and the habits."""

import numpy as np
import torch
from torch import Tensor

from clan_model.core import Flags, group_rows
from clan_model.networks import DOMAINS, DefaultDesign, DefaultNetwork, Parts, Shape, day_harmonics
from clan_training.data.dataset import Dataset
from clan_training.data.folds import folds_of
from clan_training.fit.augment import CLOCK_JITTER
from clan_training.fit.bank import CHUNK, bank_size, fill_bank, spread
from clan_training.fit.confidence import Rehearsal
from clan_training.fit.config import DefaultRecipe, Fitted
from clan_training.fit.head import HeadLessons, balancing_weights
from clan_training.fit.hourly_ceiling import Ceilings, daily_peaks
from clan_training.fit.towers import tower_pool, train_towers
from clan_training.progress import Progress

_PROFILE_WEIGHT = 2.0
_FEATURE_WEIGHTS = (0.6, 0.6, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0)
"""The two shortest means are the noisiest."""


def fit_default(
    examples: Dataset, validation: Flags, recipe: DefaultRecipe, device: torch.device, progress: Progress
) -> Fitted:
    day = folds_of(examples)
    rows = torch.randperm(len(examples))[: recipe.sample].sort().values.numpy()
    sample = examples.take(rows)
    design = DefaultDesign(bank_size(recipe.bank_rows, len(sample)))
    network = DefaultNetwork(Shape.of(examples.layout, len(examples.activities)), design).to(device)
    parts = _parts(network, sample)
    activity = torch.from_numpy(sample.activity).to(device)

    # Most of a home's windows are idle, and no shift changes those, so busy ones are drawn more often.
    movement = parts.steps.diff(dim=2).abs().sum((1, 2))
    pool = tower_pool(balancing_weights(activity) * (movement / movement.mean().clamp_min(1e-6) + 0.1).sqrt())
    selections = train_towers(network.towers, parts.steps[pool], activity[pool], recipe, progress)
    learnt = _learnt(network, parts)
    rehearse = None
    if head := network.head:
        lessons = _head_lessons(learnt, parts, activity, recipe.head_steps)
        lessons.teach(head, progress)

        def rehearse() -> Rehearsal:
            withheld = torch.from_numpy(validation[rows]).to(device)
            return lessons.rehearse(
                head, withheld, lessons.inputs(withheld.nonzero()[:, 0]), activity[withheld], progress
            )

    with torch.no_grad():
        network.scales = _scales(len(network.scales), learnt, parts, recipe)
        banked = fill_bank(network.bank, network.embed(learnt, parts)[0])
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
        rehearse,
    )


def _parts(network: DefaultNetwork, examples: Dataset) -> Parts:
    chunks = [network.split(torch.from_numpy(chunk).to(network.mix.device)) for chunk in examples.chunks()]
    return Parts(*(torch.cat(column) for column in zip(*chunks, strict=True)))


@torch.no_grad()
def _learnt(network: DefaultNetwork, parts: Parts) -> Tensor:
    return torch.cat([network.towers(steps) for steps in parts.steps.split(CHUNK)])


def _head_lessons(learnt: Tensor, parts: Parts, activity: Tensor, steps: int) -> HeadLessons:
    timeless, angle = torch.cat([learnt, parts.summary()], 1), parts.hour_angle()

    def inputs(rows: Tensor) -> Tensor:
        jitter = CLOCK_JITTER * torch.randn(len(rows), device=angle.device)
        return torch.cat([timeless[rows], day_harmonics(angle[rows] + jitter)], 1)

    return HeadLessons(inputs, activity, balancing_weights(activity), steps)


def _scales(size: int, learnt: Tensor, parts: Parts, recipe: DefaultRecipe) -> Tensor:
    """Weighs each part of the embedding against the spread of the plain features."""
    unit, channels = spread(parts.plain), parts.plain.shape[1]
    plain = [*_FEATURE_WEIGHTS * channels, *[_PROFILE_WEIGHT * unit] * channels]
    scales = [recipe.plain_weight * weight for weight in plain]
    scales += [recipe.clock_weight] * 2
    for weight, tower in zip(recipe.tower_weights, learnt.chunk(len(DOMAINS), 1), strict=True):
        scales += [weight * unit / spread(tower)] * tower.shape[1]
    return learnt.new_tensor(scales + [recipe.head_weight * unit] * (size - len(scales)))
