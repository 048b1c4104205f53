"""Fits the default preset to a wearable or a crowdsensing kit: towers, then the activity head and the bank."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from clan_model.core import Flags, Floats, Ints, group_rows
from clan_model.events import ModalityName
from clan_model.networks import SampledDesign, SampledNetwork
from clan_training.data.dataset import Dataset
from clan_training.data.folds import folds_of, sample_rows
from clan_training.fit.augment import vary
from clan_training.fit.bank import CHUNK, bank_size, fill_bank, spread
from clan_training.fit.confidence import Rehearsal
from clan_training.fit.config import DefaultRecipe, Fitted
from clan_training.fit.contrast import has_bfloat16
from clan_training.fit.head import HeadLessons, balancing_weights, fold_weights
from clan_training.fit.synthetic_falls import Device, TumbleLessons
from clan_training.fit.towers import tower_pool, train_towers
from clan_training.progress import Progress


class Tuning(NamedTuple):
    weights: tuple[float, float, float]
    """The spread in the embedding of the time tower, the frequency tower and the head. The plain features' is 1."""
    neighbours: int
    leeway_power: float


_TUNINGS: dict[ModalityName, Tuning] = {
    "wearable": Tuning((1.3, 0.4, 0.8), neighbours=4, leeway_power=0.5),
    "crowdsensing": Tuning((0.5, 0.3, 0.8), neighbours=32, leeway_power=0),
}
_LEEWAY_ROWS = 8
_VARIANTS_A_STEP = 24
_SCORED_WINDOWS = 7 * 86_400
"""The most that the threshold is set on: a week of a wearable's."""
_STRETCH = 600
_BALANCE = 0.55
_SPOTTER_FOLDS = 3
_TOO_EASY = "scale"
"""On a smooth signal this shift is plain noise, which teaches a tower nothing."""


def fit_sampled(
    examples: Dataset, validation: Flags, recipe: DefaultRecipe, device: torch.device, progress: Progress
) -> Fitted:
    """The towers learn no label of the `validation` examples, so that the head's confidence can be set on them."""
    fold, rows = folds_of(examples), sample_rows(examples, recipe.sample)
    windows = torch.from_numpy(examples.take(rows).windows()).to(device)
    activity, withheld, folds = (
        torch.from_numpy(own[rows]).to(device) for own in (examples.activity, validation, fold)
    )
    worn, tuning = Device.of(examples.layout, windows), _TUNINGS[examples.layout.modality]
    design = SampledDesign(bank_size(recipe.bank_rows, len(rows)), tuning.neighbours, tumbles=worn is not None)
    network = SampledNetwork(examples.layout, len(examples.activities), design).to(device)
    front, weights = network.front, balancing_weights(activity, _BALANCE)
    front.adapt(windows)
    if examples.layout.modality == "crowdsensing":  # One person may have logged most of the bus rides.
        weights *= fold_weights(activity, folds)

    pool = tower_pool(weights)
    steps = torch.cat([front.sequence(chunk)[0] for chunk in windows[pool].split(CHUNK)])
    labels = activity.masked_fill(withheld, -1)[pool]
    recipe = replace(recipe, candidates=tuple(name for name in recipe.candidates if name != _TOO_EASY))
    selections = train_towers(network.towers, steps, labels, recipe, progress, has_bfloat16(device))
    described = _described(network, windows)
    rehearse = None
    if head := network.head:
        drawn = torch.multinomial(weights * (activity >= 0), recipe.head_steps * _VARIANTS_A_STEP, replacement=True)
        variants = torch.cat([_described(network, vary(front, windows[own])) for own in drawn.split(CHUNK)])
        lessons = HeadLessons(variants.__getitem__, activity[drawn], variants.new_ones(len(drawn)), recipe.head_steps)
        lessons.teach(head, progress)

        def rehearse() -> Rehearsal:
            return lessons.rehearse(head, withheld[drawn], described[withheld], activity[withheld], progress)

    with torch.no_grad():
        present = torch.cat([front(chunk).present for chunk in windows.split(CHUNK)])
        network.expected = (present.mean(0) > 0.8).float()
        network.scales = _scales(network, network.embed(described)[0], tuning.weights)
        banked = fill_bank(network.bank, network.embed(described)[0])
        network.part_norms = network.parts @ network.bank.rows.square().T
        network.part_shares = F.normalize(network.parts @ network.bank.rows.var(0), p=1, dim=0)
        network.leeway = _leeway(network.bank.rows, folds[banked]) ** tuning.leeway_power

    tumbles = TumbleLessons.of(worn, front, windows, weights, recipe.head_steps) if worn else None
    scored = _stretches(len(examples))
    held_out, scores = examples.take(scored), np.empty(len(scored), np.float32)
    spotter_without = cache(lambda part: tumbles.spotter(folds % _SPOTTER_FOLDS == part) if tumbles else None)
    for number, own in progress(group_rows(fold[scored]), "Scoring each person or day as if unseen"):
        network.spotter = spotter_without(number % _SPOTTER_FOLDS)
        scores[own] = _scores(network, held_out.take(own), folds[banked] == number)
    network.spotter = tumbles.spotter() if tumbles else None
    known = activity[banked].cpu().numpy(), windows[banked].cpu().numpy()
    return Fitted(network.eval(), design, selections, *known, held_out, scores, rehearse)


@torch.no_grad()
def _described(network: SampledNetwork, windows: Tensor) -> Tensor:
    return torch.cat([network.describe(network.front(chunk)) for chunk in windows.split(CHUNK)])


@torch.no_grad()
def _scores(network: SampledNetwork, examples: Dataset, hidden: Tensor) -> Floats:
    batches = (batch for chunk in examples.chunks() for batch in torch.from_numpy(chunk).split(CHUNK))
    return torch.cat([network(batch.to(hidden.device), hidden).score for batch in batches]).cpu().numpy()


def _scales(network: SampledNetwork, embeddings: Tensor, weights: tuple[float, ...]) -> Tensor:
    sizes = [network.front.rows * network.front.features, network.towers.size // 2, network.towers.size // 2]
    parts = embeddings.split([*sizes, embeddings.shape[1] - sum(sizes)], 1)
    return torch.cat(
        [
            part.new_full(part.shape[1:], weight / spread(part))
            for part, weight in zip(parts, (1.0, *weights), strict=True)
            if part.shape[1]
        ]
    )


def _leeway(rows: Tensor, fold: Tensor) -> Tensor:
    """People sit more alike than they walk, so the same distance means more among sitting windows."""
    distance, count = torch.cdist(rows, rows), min(_LEEWAY_ROWS, len(rows))
    to_others = distance.masked_fill(fold[:, None] == fold, distance.max()).topk(count, largest=False).values.mean(1)
    around = to_others[distance.topk(count, largest=False).indices].mean(1).clamp_min(1e-3)
    return (around / around.median()).clamp(1 / 3, 1)


def _stretches(windows: int) -> Ints:
    """Whole runs of windows, since an alert spans several."""
    stretch = np.arange(windows) // _STRETCH
    return np.flatnonzero(np.isin(stretch, torch.randperm(int(stretch[-1]) + 1)[: _SCORED_WINDOWS // _STRETCH].numpy()))
