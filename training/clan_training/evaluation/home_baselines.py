"""What the baselines for ambient sensors read."""

import numpy as np
import torch

from clan_model.core import Floats, group_rows
from clan_model.events import CLOCK_CHANNELS
from clan_model.networks import HourlyCeiling, Parts
from clan_training.data.dataset import Dataset
from clan_training.fit.ambient import places_of, splitter_for
from clan_training.fit.hourly_ceiling import ceiling_of, level_peaks

_TAILS = (0.1, 0.4, 1)


def sensor_means(windows: Floats, steps: int) -> Floats:
    """Windows x channels x tails: the mean over the last 10%, 40% and all of the window."""
    sensors = windows[:, : -len(CLOCK_CHANNELS)]
    return np.stack([sensors[..., -round(share * steps) :].mean(2) for share in _TAILS], 2)


def with_clock(means: Floats, windows: Floats) -> Floats:
    roots = np.copysign(np.sqrt(np.abs(means)), means).reshape(len(means), -1)
    return np.hstack([roots, windows[:, -len(CLOCK_CHANNELS) :, -1] / 2])


def room_sums(train: Dataset) -> Floats:
    """Rooms x channels: 1 for a channel's room. A front door, or a sensor with no room, is a room of its own."""
    places = places_of(train.layout)
    return np.asarray(np.unique(places)[:, None] == places, np.float32)


def over_ceiling(known: Dataset, test: Dataset) -> Floats:
    """The default preset's hourly ceiling, with nothing else."""
    split = splitter_for(known.layout)

    def parts(dataset: Dataset) -> Parts:
        whole: Parts = split(torch.from_numpy(dataset.windows()))
        return whole

    table = ceiling_of(torch.stack([level_peaks(parts(known.take(own))) for _, own in group_rows(known.day)]))
    days = [parts(test.take(own)) for own in np.array_split(np.arange(len(test)), len(test) // 2_048 + 1)]
    excess = [HourlyCeiling(*table.shape[1:])(each.for_ceiling(), each.hour_angle(), table) for each in days]
    return torch.cat(excess).sum(1).sqrt().numpy()
