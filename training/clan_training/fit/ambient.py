"""Fits the default preset to ambient sensors: towers, then the activity head, the bank and the hourly ceilings."""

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
from clan_training.fit.config import DefaultConfig, Fitted
from clan_training.fit.head import HeadTrainer, balancing_weights
from clan_training.fit.hourly_ceiling import Ceilings, daily_peaks
from clan_training.fit.towers import tower_pool, train_towers
from clan_training.progress import Progress

_PROFILE_WEIGHT = 2.0
_FEATURE_WEIGHTS = (0.6, 0.6, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0)
"""The two shortest means are the noisiest."""
_IDLE_WEIGHT = 0.1
"""Beside the mean movement, so that an idle window is still drawn now and then."""
_USUAL_AND_RARE = (0.5, 0.99)
"""The quantiles between which each measure's unit is taken."""
_LEAST_UNIT = 0.1


def fit_ambient(
    dataset: Dataset, validation: Flags, config: DefaultConfig, device: torch.device, progress: Progress
) -> Fitted:
    day = folds_of(dataset)
    rows = torch.randperm(len(dataset))[: config.sample].sort().values.numpy()
    sample = dataset.take(rows)
    design = DefaultDesign(bank_size(config.bank_rows, len(sample)))
    network = DefaultNetwork(Shape.of(dataset.layout, len(dataset.activities)), design).to(device)
    parts = _parts(network, sample)
    activity = torch.from_numpy(sample.activity).to(device)

    # Most of a home's windows are idle, and no shift changes those, so busy ones are drawn more often.
    movement = parts.steps.diff(dim=2).abs().sum((1, 2))
    pool = tower_pool(balancing_weights(activity) * (movement / movement.mean().clamp_min(1e-6) + _IDLE_WEIGHT).sqrt())
    selections = train_towers(network.towers, parts.steps[pool], activity[pool], config, progress)
    learnt = _learnt(network, parts)
    rehearse = None
    if head := network.head:
        trainer = _head_trainer(learnt, parts, activity, config.head_steps)
        trainer.fit(head, progress)

        def rehearse() -> Rehearsal:
            withheld = torch.from_numpy(validation[rows]).to(device)
            return trainer.rehearse(
                head, withheld, trainer.inputs(withheld.nonzero()[:, 0]), activity[withheld], progress
            )

    with torch.no_grad():
        network.scales = _scales(len(network.scales), learnt, parts, config)
        banked = fill_bank(network.bank, network.embed(learnt, parts)[0])
        bank_day = torch.from_numpy(day[rows]).to(device)[banked]

        held = np.isin(day, torch.randperm(int(day.max()) + 1)[: config.days].numpy())
        held_out, days = dataset.take(held), group_rows(day[held])
        ceilings = Ceilings(torch.stack([daily_peaks(_parts(network, held_out.take(own))) for _, own in days]))
        network.hourly_ceiling.ceiling = ceilings.overall
        measures = torch.empty(len(held_out), 2, device=device)
        for at, (number, own) in progress(list(enumerate(days)), "Scoring each day as if unseen"):
            parts = _parts(network, held_out.take(own))
            embedding, _ = network.embed(_learnt(network, parts), parts)
            measures[own] = network.measure(embedding, parts, bank_day == number, ceilings.without(at))[0]
        usual, rare = measures.quantile(torch.tensor(_USUAL_AND_RARE, device=device), 0)
        network.mix = torch.tensor([1, config.ceiling_weight], device=device) / (rare - usual).clamp_min(_LEAST_UNIT)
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


def _parts(network: DefaultNetwork, dataset: Dataset) -> Parts:
    chunks = [network.split(torch.from_numpy(chunk).to(network.mix.device)) for chunk in dataset.chunks()]
    return Parts(*(torch.cat(column) for column in zip(*chunks, strict=True)))


@torch.no_grad()
def _learnt(network: DefaultNetwork, parts: Parts) -> Tensor:
    return torch.cat([network.towers(steps) for steps in parts.steps.split(CHUNK)])


def _head_trainer(learnt: Tensor, parts: Parts, activity: Tensor, steps: int) -> HeadTrainer:
    timeless, angle = torch.cat([learnt, parts.summary()], 1), parts.hour_angle()

    def inputs(rows: Tensor) -> Tensor:
        jitter = CLOCK_JITTER * torch.randn(len(rows), device=angle.device)
        return torch.cat([timeless[rows], day_harmonics(angle[rows] + jitter)], 1)

    return HeadTrainer(inputs, activity, balancing_weights(activity), steps)


def _scales(size: int, learnt: Tensor, parts: Parts, config: DefaultConfig) -> Tensor:
    """Weighs each part of the embedding against the spread of the plain features."""
    unit, channels = spread(parts.plain), parts.plain.shape[1]
    plain = [*_FEATURE_WEIGHTS * channels, *[_PROFILE_WEIGHT * unit] * channels]
    scales = [config.plain_weight * weight for weight in plain]
    scales += [config.clock_weight] * 2
    for weight, tower in zip(config.tower_weights, learnt.chunk(len(DOMAINS), 1), strict=True):
        scales += [weight * unit / spread(tower)] * tower.shape[1]
    return learnt.new_tensor(scales + [config.head_weight * unit] * (size - len(scales)))
