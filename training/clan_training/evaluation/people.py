"""Splits recordings by who made them, or by their labelled segments."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from clan_model.core import Flags, InputError, Ints, concatenated_ranges, pack
from clan_training.data.dataset import Dataset, sliding_windows
from clan_training.data.folds import LEAST_PEOPLE
from clan_training.data.recording import Label, Recording
from clan_training.fit.train import TrainOptions, layout_for

_TESTED_SHARE = 0.3
_MOSTLY = 0.9


def people_in(recording: Recording) -> list[str]:
    people = sorted({label.home for label in recording.labels})
    if len(people) < LEAST_PEOPLE:
        raise InputError(f"this protocol needs labels of {LEAST_PEOPLE} people or more, not {len(people)}")
    return people


def tested_people(recording: Recording, seed: int) -> list[str]:
    people = people_in(recording)
    return sorted(np.random.default_rng(seed).permutation(people)[: round(_TESTED_SHARE * len(people))].tolist())


def of_people(dataset: Dataset, people: Collection[str]) -> Flags:
    return np.array([name in people for name in dataset.homes])[dataset.home]


def during(recording: Recording, labels: list[Label]) -> Recording:
    """These labels, and the events that start inside them."""
    events = recording.events
    index = {name: at for at, name in enumerate(events.home.names)}
    home, start, end = np.array([(index.get(own.home, -1), *own[1:3]) for own in labels], np.int64).reshape(-1, 3).T
    keys = pack(events.home.codes, events.time_ms)
    order = np.argsort(keys, kind="stable")
    first, last = (np.searchsorted(keys[order], pack(home, edge)) for edge in (start, end))
    rows = np.unique(order[concatenated_ranges(first, last - first)])
    return replace(recording, events=events.take(rows), labels=labels, residents=None)


def windows_scaled_by(recording: Recording, training: list[Label], options: TrainOptions) -> Dataset:
    """All of the recording's windows, under a layout that has seen only the time of the `training` labels."""
    return sliding_windows(recording, layout_for(during(recording, training), options))


def mostly_inside(dataset: Dataset, labels: list[Label]) -> Flags:
    """The windows that lie nine tenths inside their label, or that hold nine tenths of a shorter one."""
    length_ms, label = dataset.layout.window.length_ms, dataset.label_of(labels)
    start, end = np.array([*(own[1:3] for own in labels), (0, 0)], np.int64)[label].T
    shared: Ints = np.minimum(end, dataset.end_ms) - np.maximum(start, dataset.end_ms - length_ms)
    return np.asarray((label >= 0) & (shared >= _MOSTLY * np.minimum(length_ms, end - start)))
