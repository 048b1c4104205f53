"""Trains the triplet network (Abdu-Aguye and Gomaa, section 3.2), and gives it exemplars."""

import torch
from torch import Tensor

from clan_model.core import InputError
from clan_model.networks import Triplet, TripletDesign, lengths_of
from clan_training.fit.augment import vary
from clan_training.fit.config import LabellerConfig
from clan_training.fit.head import balancing_weights
from clan_training.fit.recognisers.training_set import Learnt, TrainingSet, batches, descend
from clan_training.progress import Progress

MOST_EXEMPLARS = 8_192
_MARGIN = 1.0
_LONGEST_STEPS = 256
_RATE = 3e-3


def triplet_loss(embedding: Tensor, activity: Tensor) -> Tensor:
    """Equation 4. Each anchor gets a random positive, and a random negative among those inside the margin."""
    squared = embedding.square().sum(1)
    distance = (squared[:, None] + squared - 2 * embedding @ embedding.T).clamp_min(1e-6).sqrt()
    same = activity[:, None] == activity
    positive = distance.gather(1, _random_among(same.clone().fill_diagonal_(False)))
    losses = (positive - distance + _MARGIN).relu() * (~same & (same.sum(1, keepdim=True) > 1))
    chosen = losses.gather(1, _random_among(losses > 0))
    return chosen.sum() / (chosen > 0).sum().clamp_min(1)


def _random_among(allowed: Tensor) -> Tensor:
    return (torch.rand(allowed.shape, device=allowed.device) + allowed).argmax(1, keepdim=True)


def _excerpts(windows: Tensor) -> Tensor:
    """A random part of each long window, since training on all of it would gain little for the cost."""
    if windows.shape[2] <= _LONGEST_STEPS:
        return windows
    spare = (lengths_of(windows) - _LONGEST_STEPS).clamp_min(0)
    start = (torch.rand(len(spare), device=spare.device) * spare).long()
    steps = start[:, None, None] + torch.arange(_LONGEST_STEPS, device=spare.device)
    return windows.gather(2, steps.expand(-1, windows.shape[1], -1))


def train_encoder(recogniser: Triplet, windows: Tensor, activity: Tensor, steps: int, progress: Progress) -> None:
    def loss(rows: Tensor) -> Tensor:
        return triplet_loss(recogniser.embed(vary(recogniser.input_layer, _excerpts(windows[rows]))), activity[rows])

    descend(recogniser, batches(activity, steps), loss, _RATE, progress, "Learning distances")


def _borrow_encoder(recogniser: Triplet, config: LabellerConfig) -> None:
    assert config.encoder
    prefix, source = "recogniser.encoder.", config.encoder.manifest
    if not isinstance(source.recogniser, TripletDesign):
        raise InputError(
            f"--encoder needs a bundle trained with --labeller triplet; {source.name!r} has {source.labeller}"
        )
    weights = {name.removeprefix(prefix): w for name, w in config.encoder.weights.items() if name.startswith(prefix)}
    try:
        recogniser.encoder.load_state_dict(weights)
    except RuntimeError:
        channels = ", ".join(source.layout.sensor_channels)
        raise InputError(f"--encoder needs {source.modality} data with channels that match {channels}") from None


def learn_triplet(data: TrainingSet, config: LabellerConfig, progress: Progress) -> Learnt:
    recogniser = data.ready(TripletDesign(0).build(data.layout, len(data.activities)))
    if config.encoder:
        _borrow_encoder(recogniser, config)
    else:
        labels = data.activity.masked_fill(data.held, -1)
        train_encoder(recogniser, data.windows, labels, config.steps, progress)
    count = min(MOST_EXEMPLARS, int(data.labelled.sum()))
    rows = torch.multinomial(balancing_weights(data.activity) * data.labelled, count)
    first, later = rows[~data.held[rows]], rows[data.held[rows]]
    recogniser.remember(data.windows[first], data.activity[first])
    rehearsal = data.rehearse(recogniser)
    if len(later):
        recogniser.remember(data.windows[later], data.activity[later])
    return Learnt(recogniser, TripletDesign(count), rehearsal)
