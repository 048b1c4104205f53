"""Windows to learn from. They are cut on demand, so memory does not grow with the recording."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from clan_model.core import DAY_MS, Flags, Floats, Ints, concatenated_ranges, group_rows, local_ms, pack
from clan_model.events import Kit, Layout, Reader, Router, SensorTable, read_events
from clan_model.windows import EventLog, cutter_of, grid_offset_ms, has_data, log_of, modality_of, window_ends
from clan_training.data.recording import Label, Recording

_CHUNK = 2_048


@dataclass(frozen=True)
class Dataset:
    """Sorted by home, then by time."""

    layout: Layout
    homes: list[str]
    activities: list[str]
    home: Ints
    end_ms: Ints
    activity: Ints
    """What resident 1 is doing as the window ends, or in the middle of a wearable's; -1 where it has no label."""
    origin: Ints
    """Each window's row in the set that `cutter` knows."""
    cutter: Callable[[Ints], Floats]

    def __len__(self) -> int:
        return len(self.end_ms)

    @cached_property
    def keys(self) -> Ints:
        """Home and end as one ascending integer."""
        return pack(self.home, self.end_ms)

    @property
    def day(self) -> Ints:
        """The local day in which each window ends, counted from 1970."""
        return local_ms(self.end_ms - 1, self.layout.zone) // DAY_MS

    def take(self, rows: Ints | Flags) -> "Dataset":
        return replace(
            self,
            home=self.home[rows],
            end_ms=self.end_ms[rows],
            activity=self.activity[rows],
            origin=self.origin[rows],
        )

    def chunks(self) -> Iterator[Floats]:
        for start in range(0, len(self), _CHUNK):
            yield self.cutter(self.origin[start : start + _CHUNK])

    def windows(self) -> Floats:
        none = np.empty((0, len(self.layout.channels), self.layout.steps), np.float32)
        return np.concatenate([none, *self.chunks()])

    def touching(self, labels: Collection[Label], lookback_ms: int = 1) -> Flags:
        """Which windows have any of these labels in the `lookback_ms` before their end."""
        touched = np.zeros(len(self), bool)
        touched[self._overlaps(labels, lookback_ms)[0]] = True
        return touched

    def without(self, recording: Recording, activities: Collection[str]) -> "Dataset":
        """Drops every window whose longest look-back touches one of the activities, whoever does it."""
        labels = [label for label in recording.labels if label.activity in activities]
        return self.take(~self.touching(labels, self.layout.window.lookback_ms))

    def label_of(self, labels: Sequence[Label]) -> Ints:
        """Each window's place in `labels`, or -1. Where labels overlap, the one that started last counts."""
        order = sorted(range(len(labels)), key=lambda at: labels[at].start_ms)
        lag_ms = self.layout.window.length_ms // 2 if modality_of(self.layout).is_dense else 0
        rows, label = replace(self, end_ms=self.end_ms - lag_ms)._overlaps([labels[at] for at in order], 1)
        latest = np.full(len(self), -1)
        np.maximum.at(latest, rows, label)
        return np.asarray(np.array([*order, -1])[latest])

    def labelled(self, labels: list[Label]) -> "Dataset":
        own = [label for label in labels if label.resident == 1]
        index = {activity: at for at, activity in enumerate(self.activities)}
        return replace(self, activity=np.array([*(index[label.activity] for label in own), -1])[self.label_of(own)])

    def with_seen_activities(self) -> "Dataset":
        """Forgets the names of activities that no window shows."""
        seen = np.unique(self.activity[self.activity >= 0])
        activity = np.where(self.activity < 0, -1, np.searchsorted(seen, self.activity))
        return replace(self, activities=[self.activities[at] for at in seen], activity=activity)

    def _overlaps(self, labels: Collection[Label], lookback_ms: int) -> tuple[Ints, Ints]:
        index = {home: at for at, home in enumerate(self.homes)}
        spans = [(index.get(label.home, -1), label.start_ms, label.end_ms) for label in labels]
        home, start, end = np.array(spans, np.int64).reshape(-1, 3).T
        first = np.searchsorted(self.keys, pack(home, start), "right")
        counts = np.searchsorted(self.keys, pack(home, end + lookback_ms)) - first
        return concatenated_ranges(first, counts), np.repeat(np.arange(len(counts)), counts)


def event_logs(recording: Recording, layout: Layout) -> dict[str, EventLog]:
    return {home: log for home, (log, _) in _logs(recording, layout, None).items()}


def _logs(recording: Recording, layout: Layout, sensors: SensorTable | None) -> dict[str, tuple[EventLog, Kit]]:
    router = Router([Reader("", layout, ())], sensors)
    map_of = cache(router.sensor_map)
    routes = router.route(recording.events, map_of)
    read = read_events(routes.events.take(routes.own[""]), layout, map_of)
    homes, usable = read.events.home, read.usable
    groups = [(homes.names[code], usable[group]) for code, group in group_rows(homes.codes[usable])]
    return {home: log_of(read, rows, map_of(home)) for home, rows in groups}


def sliding_windows(recording: Recording, layout: Layout, sensors: SensorTable | None = None) -> Dataset:
    """The windows that the engine would cut from each home's first event to its last."""
    logs = _logs(recording, layout, sensors)
    # A carried device's last reading stands for the step that it begins.
    installed = modality_of(layout).is_installed
    last_step_ms = 0 if installed else layout.window.step_ms
    ends = []
    for name, (log, _) in logs.items():
        times = log.time_ms[log.time_ms > 0]
        until_ms = int(times.max(initial=0)) + last_step_ms
        ends.append(window_ends(times, 0, until_ms, grid_offset_ms(name, layout.window), layout.window))
    home = np.repeat(np.arange(len(ends)), [len(own) for own in ends])
    end_ms = np.concatenate([np.zeros(0, np.int64), *ends])
    signals = [cutter_of([log], layout, [kit]) for log, kit in logs.values()]

    def cut(rows: Ints) -> Floats:
        windows = np.empty((len(rows), len(layout.channels), layout.steps), np.float32)
        for at, own in group_rows(home[rows]):
            windows[own] = signals[at].cut(np.zeros_like(own), end_ms[rows[own]])
        return windows

    rows = np.arange(len(end_ms))
    dataset = Dataset(layout, list(logs), recording.activities, home, end_ms, np.full(len(rows), -1), rows, cut)
    if not installed and len(dataset):
        dataset = dataset.take(np.concatenate([has_data(chunk, layout) for chunk in dataset.chunks()]))
    return dataset.labelled(recording.labels)
