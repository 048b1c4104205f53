"""Fits the default preset to a wearable or a crowdsensing kit: towers, then the activity head and the bank."""

from dataclasses import replace
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.core import Flags, Floats, Ints, group_rows
from clan_model.networks import SampledDesign, SampledNetwork
from clan_training.data.dataset import Dataset
from clan_training.data.folds import folds_of, sample_rows
from clan_training.data.modalities import traits_of
from clan_training.fit.augment import vary
from clan_training.fit.bank import CHUNK, bank_size, fill_bank, spread
from clan_training.fit.confidence import Rehearsal
from clan_training.fit.config import DefaultConfig, Fitted
from clan_training.fit.head import HeadTrainer, balancing_weights, fold_weights
from clan_training.fit.synthetic_falls import Device, SpotterTrainer
from clan_training.fit.towers import has_bfloat16, tower_pool, train_towers
from clan_training.progress import Progress

_LEEWAY_ROWS = 8
_LEAST_LEEWAY = 1 / 3
"""Among the most alike windows, a distance counts at most three times as much."""
_EXPECTED_SHARE = 0.8
"""A sensor that is present in more of the windows than this is expected in all."""
_VARIANTS_A_STEP = 24
_SCORED_WINDOWS = 7 * 86_400
"""The most that the threshold is set on: a week of a wearable's."""
_STRETCH = 600
_CLOCK_DAYS = 7
"""Fewer days than this do not show at what hours things are done."""
_CLOCK_SCALE = 1.0
"""Over a whole day the clock then spreads 1.7 times as far in the embedding as the plain features."""
_SPOTTER_FOLDS = 3
_TOO_EASY = "scale"
"""On a smooth signal this shift is plain noise, which teaches a tower nothing."""


def fit_sampled(
    dataset: Dataset, validation: Flags, config: DefaultConfig, device: torch.device, progress: Progress
) -> Fitted:
    """The towers learn no label of the `validation` windows, so that the head's confidence can be set on them.

    For ablations, no `tower_steps` leaves the towers out of the distance, and no `head_steps` the head and the spotter.
    """
    fold, rows = folds_of(dataset), sample_rows(dataset, config.sample)
    windows = torch.from_numpy(dataset.take(rows).windows()).to(device)
    activity, withheld, folds = (torch.from_numpy(own[rows]).to(device) for own in (dataset.activity, validation, fold))
    worn, tuning = Device.of(dataset.layout, windows) if config.head_steps else None, traits_of(dataset.layout).tuning
    assert tuning
    design = SampledDesign(
        bank_size(config.bank_rows, len(rows)),
        tuning.neighbours,
        tumbles=worn is not None,
        levels=True,
        clock=len(np.unique(dataset.day)) >= _CLOCK_DAYS,
    )
    network = SampledNetwork(dataset.layout, len(dataset.activities) if config.head_steps else 0, design).to(device)
    front, weights = network.input_layer, balancing_weights(activity, tuning.balance)
    front.adapt(windows)
    if tuning.evens_out_people:
        weights *= fold_weights(activity, folds)

    pool = tower_pool(weights)
    steps = torch.cat([front.sequence(chunk)[0] for chunk in windows[pool].split(CHUNK)])
    labels = activity.masked_fill(withheld, -1)[pool]
    config = replace(config, candidates=tuple(name for name in config.candidates if name != _TOO_EASY))
    selections = train_towers(network.towers, steps, labels, config, progress, has_bfloat16(device))
    described = _described(network, windows)
    rehearse = None
    if head := network.head:
        drawn = torch.multinomial(weights * (activity >= 0), config.head_steps * _VARIANTS_A_STEP, replacement=True)
        variants = torch.cat([_described(network, vary(front, windows[own])) for own in drawn.split(CHUNK)])

        def noisy(rows: Tensor) -> Tensor:
            own = variants[rows]
            return own + tuning.noise * torch.randn_like(own) if tuning.noise else own

        trainer = HeadTrainer(noisy, activity[drawn], variants.new_ones(len(drawn)), config.head_steps, tuning.mixing)
        trainer.fit(head, progress)

        def rehearse() -> Rehearsal:
            return trainer.rehearse(head, withheld[drawn], described[withheld], activity[withheld], progress)

    with torch.no_grad():
        present = torch.cat([front(chunk).present for chunk in windows.split(CHUNK)])
        network.expected = (present.mean(0) > _EXPECTED_SHARE).float()
        shares = tuning.weights if config.tower_steps else (0, 0, tuning.weights[2])
        network.scales = _scales(network, network.embed(described)[0], shares)
        banked = fill_bank(network.bank, network.embed(described)[0])
        network.part_norms = network.parts @ network.bank.rows.square().T
        network.part_shares = F.normalize(network.parts @ network.bank.rows.var(0), p=1, dim=0)
        network.leeway = _leeway(network.bank.rows, folds[banked]) ** tuning.leeway_power

    falls = SpotterTrainer.of(worn, front, windows, weights, config.head_steps) if worn else None
    scored = _stretches(len(dataset))
    held_out, scores = dataset.take(scored), np.empty(len(scored), np.float32)
    spotter_without = cache(lambda part: falls.spotter(folds % _SPOTTER_FOLDS == part) if falls else None)
    for number, own in progress(group_rows(fold[scored]), "Scoring each person or day as if unseen"):
        network.spotter = spotter_without(number % _SPOTTER_FOLDS)
        scores[own] = _scores(network, held_out.take(own), folds[banked] == number)
    network.spotter = falls.spotter() if falls else None
    known = activity[banked].cpu().numpy(), windows[banked].cpu().numpy()
    return Fitted(network.eval(), design, selections, *known, held_out, scores, rehearse)


@torch.no_grad()
def _described(network: SampledNetwork, windows: Tensor) -> Tensor:
    return torch.cat([network.describe(network.input_layer(chunk)) for chunk in windows.split(CHUNK)])


@torch.no_grad()
def _scores(network: SampledNetwork, dataset: Dataset, hidden: Tensor) -> Floats:
    batches = (batch for chunk in dataset.chunks() for batch in torch.from_numpy(chunk).split(CHUNK))
    return torch.cat([network(batch.to(hidden.device), hidden).score for batch in batches]).cpu().numpy()


def _scales(network: SampledNetwork, embeddings: Tensor, weights: tuple[float, ...]) -> Tensor:
    sizes = [
        network.input_layer.rows * network.input_layer.features,
        network.towers.size // 2,
        network.towers.size // 2,
    ]
    head_size = embeddings.shape[1] - sum(sizes) - network.clock_size
    *parts, clock = embeddings.split([*sizes, head_size, network.clock_size], 1)
    scales = [
        part.new_full(part.shape[1:], weight / spread(part))
        for part, weight in zip(parts, (1.0, *weights), strict=True)
        if part.shape[1]
    ]
    return torch.cat([*scales, clock.new_full(clock.shape[1:], _CLOCK_SCALE)])


def _leeway(rows: Tensor, fold: Tensor) -> Tensor:
    """People sit more alike than they walk, so the same distance means more among sitting windows."""
    distance, count = torch.cdist(rows, rows), min(_LEEWAY_ROWS, len(rows))
    to_others = distance.masked_fill(fold[:, None] == fold, distance.max()).topk(count, largest=False).values.mean(1)
    around = to_others[distance.topk(count, largest=False).indices].mean(1).clamp_min(1e-3)
    return (around / around.median()).clamp(_LEAST_LEEWAY, 1)


def _stretches(windows: int) -> Ints:
    """Whole runs of windows, since an alert spans several."""
    stretch = np.arange(windows) // _STRETCH
    return np.flatnonzero(np.isin(stretch, torch.randperm(int(stretch[-1]) + 1)[: _SCORED_WINDOWS // _STRETCH].numpy()))
