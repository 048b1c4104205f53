"""Which windows are learnt from, and which are held out together to set a threshold or a temperature on."""

import numpy as np
import torch

from clan_model.core import Flags, Ints, pack
from clan_training.data.dataset import Dataset

LEAST_PEOPLE = 4
_LARGEST_FOLD = 0.6
_VALIDATION_SHARE = 0.2


def folds_of(examples: Dataset) -> Ints:
    """Numbers the people from 0, if enough of them carry devices and none has most windows, or else the home-days.

    A recording that is mostly one day is cut into quarters instead.
    """
    by_day = pack(examples.home, examples.day)
    by_person = examples.layout.modality != "ambient" and len(np.unique(examples.home)) >= LEAST_PEOPLE
    for key in (examples.home, by_day) if by_person else (by_day,):
        _, number, sizes = np.unique(key, return_inverse=True, return_counts=True)
        if sizes.max() <= _LARGEST_FOLD * len(examples):
            return number
    return np.arange(len(examples)) * 4 // len(examples)


def validation_rows(examples: Dataset, seed: int) -> Flags:
    """A fifth of the folds that have labels; none if only one has."""
    fold = folds_of(examples)
    labelled = np.random.default_rng(seed).permutation(np.unique(fold[examples.activity >= 0]))
    return np.isin(fold, labelled[: max(round(_VALIDATION_SHARE * len(labelled)), len(labelled) > 1)])


def sample_rows(examples: Dataset, most: int) -> Ints:
    """Random rows. Labelled ones come first, but leave a quarter of the room to any others."""
    order = torch.randperm(len(examples)).numpy()
    labelled, others = order[examples.activity[order] >= 0], order[examples.activity[order] < 0]
    labelled = labelled[: most - min(len(others), most // 4)]
    return np.sort(np.concatenate([labelled, others[: most - len(labelled)]]))
