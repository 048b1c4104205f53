"""The triplet paper's own protocol (section 5.2): whole labelled segments, of any length, split at random."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor

from benchmarks.detection import recording
from clan_model.events.layout import Layout
from clan_model.networks.recognisers.triplet import Triplet, TripletDesign
from clan_model.windows.modality import cutter_of
from clan_training.data.dataset import event_logs
from clan_training.fit.config import LabellerConfig
from clan_training.fit.recognisers.training_set import answers
from clan_training.fit.recognisers.triplet import train_encoder
from clan_training.fit.train import TrainOptions, layout_for
from clan_training.progress import quietly

OWN_SHARE, EXEMPLAR_SHARE = 0.75, 0.65


@cache
def segments(name: str) -> tuple[Layout, Tensor, Tensor]:
    """Segments x channels x steps, padded with NaN, and their activities. The layout gives only the grid."""
    data = recording(name)
    layout = layout_for(data, TrainOptions())
    logs, step_ms = event_logs(data, layout), layout.window.step_ms
    lengths = [(label.end_ms - label.start_ms) // step_ms for label in data.labels]
    windows = np.full((len(lengths), len(layout.channels), max(lengths)), np.nan, np.float32)

    @cache
    def cutter(home: str, steps: int):
        return cutter_of([logs[home]], replace(layout, window=replace(layout.window, fine_steps=steps)))

    for window, label, steps in zip(windows, data.labels, lengths, strict=True):
        window[:, :steps] = cutter(label.home, steps).cut(np.zeros(1, np.int64), np.array([label.end_ms]))[0]
    activity = np.unique([label.activity for label in data.labels], return_inverse=True)[1]
    return layout, torch.from_numpy(windows), torch.from_numpy(activity)


def _split(name: str, share: float) -> tuple[Triplet, Tensor, Tensor]:
    """A new network that is scaled by the first part, and the rows of both parts."""
    layout, windows, _ = segments(name)
    known, tested = torch.randperm(len(windows)).tensor_split([round(share * len(windows))])
    network = TripletDesign(0).build(layout, 0)
    network.input_layer.adapt_units(windows[known])
    return network, known, tested


@cache
def _trained(name: str, seed: int) -> tuple[Triplet, Tensor, Tensor]:
    torch.manual_seed(seed)
    (_, windows, activity), (network, known, tested) = segments(name), _split(name, OWN_SHARE)
    train_encoder(network, windows[known], activity[known], LabellerConfig().steps, quietly)
    return network, known, tested


def accuracy(source: str, target: str, seed: int) -> float:
    """On another data set the encoder stays as it is. Only the units are taken from the exemplars."""
    (network, known, tested), (_, windows, activity) = _trained(source, seed), segments(target)
    if target != source:
        torch.manual_seed(seed)
        encoder, (network, known, tested) = network.encoder, _split(target, EXEMPLAR_SHARE)
        network.encoder = encoder
    network.remember(windows[known], activity[known])
    right = answers(network, windows[tested]).argmax(1) == activity[tested]
    return 100 * float(right.float().mean())


def segment_rows(names: Sequence[str], seed: int) -> Iterator[dict[str, object]]:
    for source, target in product(names, names):
        yield {"trained_on": source, "tested_on": target, "seed": seed, "accuracy": accuracy(source, target, seed)}
