"""Which windows are learnt from, and which are held out together to set a threshold or a temperature on."""

import numpy as np
import torch

from clan_model.core import Flags, Ints, group_rows, pack
from clan_model.windows import modality_of
from clan_training.data.dataset import Dataset

LEAST_PEOPLE = 4
_LARGEST_FOLD = 0.6
_VALIDATION_SHARE = 0.2
_LEAST_RUNS, _LONGEST_RUN = 3, 7


def folds_of(dataset: Dataset) -> Ints:
    """Numbers the people from 0, if enough of them carry devices and none has most windows, or else the home-days.

    A recording that is mostly one day is cut into quarters instead.
    """
    by_day = pack(dataset.home, dataset.day)
    by_person = not modality_of(dataset.layout).is_installed and len(np.unique(dataset.home)) >= LEAST_PEOPLE
    for key in (dataset.home, by_day) if by_person else (by_day,):
        _, number, sizes = np.unique(key, return_inverse=True, return_counts=True)
        if sizes.max() <= _LARGEST_FOLD * len(dataset):
            return number
    return np.arange(len(dataset)) * 4 // len(dataset)


def runs_of_days(dataset: Dataset, day: Ints) -> Ints:
    """Joins each home's folds in `day` into runs, numbered from 0: a third of them each, and a week at most.

    A bundle meets days that follow each other, in which a passing habit comes back. Single days would hide that.
    """
    run = np.zeros(len(dataset), np.int64)
    for _, own in group_rows(dataset.home):
        days, number = np.unique(day[own], return_inverse=True)
        run[own] = number * max(_LEAST_RUNS, -(-len(days) // _LONGEST_RUN)) // len(days)
    return np.unique(pack(dataset.home, run), return_inverse=True)[1]


def validation_rows(dataset: Dataset, seed: int) -> Flags:
    """A fifth of the folds that have labels; none if only one has."""
    fold = folds_of(dataset)
    labelled = np.random.default_rng(seed).permutation(np.unique(fold[dataset.activity >= 0]))
    count = max(round(_VALIDATION_SHARE * len(labelled)), 1) if len(labelled) > 1 else 0
    return np.isin(fold, labelled[:count])


def sample_rows(dataset: Dataset, most: int) -> Ints:
    """Random rows. Labelled ones come first, but leave a quarter of the room to any others."""
    order = torch.randperm(len(dataset)).numpy()
    labelled, others = order[dataset.activity[order] >= 0], order[dataset.activity[order] < 0]
    labelled = labelled[: most - min(len(others), most // 4)]
    return np.sort(np.concatenate([labelled, others[: most - len(labelled)]]))
