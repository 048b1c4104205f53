"""What a recording holds, what is wrong with it, and whether it is enough to train on."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from clan_model.core import DAY_MS, Flags, InputError, Ints, group_rows, local_ms, pack, to_datetime
from clan_model.events import (
    MISSING_WORDS,
    SHORTEST_GAP_MS,
    Events,
    Layout,
    ModalityName,
    Readings,
    SensorTable,
    name_key,
    read_events,
)
from clan_model.windows import MODALITIES, modality_of
from clan_training.data.infer_layout import ambient_sensors
from clan_training.data.infer_map import survey
from clan_training.data.map_notes import map_notes, meanings, shared_rows, some
from clan_training.data.mapped_layout import carried_layout, mapped_layout
from clan_training.data.modalities import traits_of
from clan_training.data.recording import Recording

LEAST_WINDOWS = 60
TRUSTED_DAYS = 14

_DATES = 6


@dataclass(frozen=True)
class HomeSummary:
    name: str
    events: int
    start_ms: int
    end_ms: int
    covered_ms: int
    """The time for which the stream would cut windows."""
    gaps: int
    longest_gap_ms: int


@dataclass(frozen=True)
class SensorSummary:
    name: str
    kind: str
    readings: int
    missing: int
    values: str


@dataclass(frozen=True)
class ActivitySummary:
    name: str
    episodes: int
    total_ms: int


@dataclass(frozen=True)
class Inspection:
    modality: ModalityName
    gap_ms: int
    """The shortest silence that counts as a gap."""
    homes: list[HomeSummary]
    sensors: list[SensorSummary]
    activities: list[ActivitySummary]
    labelled_share: float
    problems: list[str]
    windows: int
    """About as many as training would cut."""
    sensor_map: SensorTable
    """It has no rows for a watch or a kit."""
    by_rooms: bool
    """Whether the homes have different kits, so that a bundle would read rooms and types."""

    @property
    def days(self) -> float:
        return sum(home.covered_ms for home in self.homes) / DAY_MS


def inspect(
    recording: Recording, timezone: str, modality: ModalityName | None, now_ms: int, sensors: SensorTable | None = None
) -> Inspection:
    events, modality = recording.events, modality or recording.modality or "ambient"
    given = sensors or SensorTable()
    if MODALITIES[modality].is_installed:
        layout, trained, notes = _ambient_layouts(recording, timezone, given)
        rows = shared_rows(meanings(events, layout))
    else:
        layout = trained = carried_layout(events, timezone, modality, recording.window_ms, given)
        rows, notes = [], []
    by_rooms = bool(trained and trained.by_rooms)
    read, ends = read_events(events, layout), _ends(events)
    homes = [_home(events, ends, own, layout) for _, own in group_rows(events.home.codes)]
    missing = np.array([word in MISSING_WORDS for word in events.word.names])[events.word.codes]
    problems = [
        *recording.notes,
        *_unused_values(read, missing),
        *notes,
        *(() if by_rooms else _absent_sensors(events, missing)),
        *_odd_times(events, now_ms),
        *(_empty_days(events, layout) if modality_of(layout).is_installed else _bursts(events)),
    ]
    labels = [label for label in recording.labels if label.resident == 1]
    spans: dict[str, list[int]] = defaultdict(list)
    for label in labels:
        spans[label.activity].append(label.end_ms - label.start_ms)
    share = _labelled_share(recording)
    if labels and not share:
        problems.append("no label covers any event; check the labels' times and zone")
    windows = sum(home.covered_ms for home in homes) // layout.window.hop_ms if trained else 0
    return Inspection(
        modality,
        traits_of(layout).gap_ms,
        sorted(homes, key=lambda home: home.name),
        _sensors(read, missing),
        [ActivitySummary(name, len(own), sum(own)) for name, own in sorted(spans.items())],
        share,
        problems,
        len(np.unique(pack(events.home.codes, events.time_ms))) if recording.window_ms else windows,
        SensorTable(rows),
        by_rooms,
    )


def _ambient_layouts(
    recording: Recording, timezone: str, given: SensorTable
) -> tuple[Layout, Layout | None, list[str]]:
    """One of every sensor as it is named; the one that training would choose, unless it would refuse; and notes."""
    events, found = recording.events, survey(recording, given)
    typed = {name_key(sensor.name): sensor for sensor, _ in found.sensors}
    every = {name_key(sensor.name): sensor for sensor, _ in ambient_sensors(events)}
    layout = Layout(tuple(typed.get(key, every[key]) for key in sorted(every)), timezone, sensor_map=found.rows)
    try:
        trained = mapped_layout(found, timezone)
    except InputError as error:
        if not every:
            raise
        return layout, None, [str(error), *map_notes(events, layout)]
    return layout, trained, map_notes(events, trained)


def _ends(events: Events) -> Ints:
    if events.block is None:
        return events.time_ms
    return events.time_ms + np.array([block.offsets_ms[-1] if block else 0 for block in events.block], np.int64)


def _home(events: Events, ends: Ints, rows: Ints, layout: Layout) -> HomeSummary:
    starts, reached = events.time_ms[rows], np.maximum.accumulate(ends[rows])
    silences = starts[1:] - reached[:-1]
    gaps = silences[silences >= traits_of(layout).gap_ms]
    unwatched = int(np.maximum(silences - layout.window.silence_ms, 0).sum())
    start, end = int(starts[0]), int(reached[-1])
    name = events.home.names[events.home.codes[rows[0]]]
    return HomeSummary(name, len(rows), start, end, end - start - unwatched, len(gaps), int(gaps.max(initial=0)))


def _sensors(read: Readings, missing: Flags) -> list[SensorSummary]:
    sensors = read.layout.sensors
    counts = np.bincount(read.sensor[missing & (read.sensor >= 0)], minlength=len(sensors))
    keys, readings, _ = read.entries(read.usable[~missing[read.usable]])
    sensor_of = np.searchsorted(pack(np.arange(len(sensors)), np.zeros(len(sensors), np.int64)), keys, "right") - 1
    summaries = []
    for at, rows in group_rows(sensor_of):
        sensor, own = sensors[at], readings[rows]
        values = {
            "numeric": f"{own.min():.6g} to {own.max():.6g}, median {np.median(own):.6g}",
            "binary": f"{int(own.sum()):,} on, {int((own == 0).sum()):,} off",
        }.get(sensor.kind, ", ".join(sensor.states))
        summaries.append(SensorSummary(sensor.name, sensor.kind, len(rows), int(counts[at]), values))
    return summaries


def _unused_values(read: Readings, missing: Flags) -> list[str]:
    events, problems = read.events, []
    for code, group in group_rows(events.sensor.codes[refused := np.flatnonzero(read.refused)]):
        values = sorted({repr(event[3]) for event in events.take(refused[group]).tolist()})
        shown = "blocks" if events.block is not None and events.block[refused[group[0]]] else some(values)
        expected = read.expected(refused[group[0]])
        problems.append(f"{events.sensor.names[code]}: {len(group)} values are not {expected}: {shown}")
    if unused := [name for name in events.sensor.names if not read.layout.knows(name)]:
        problems.append(f"{len(unused)} sensors report nothing that can be used: {some(unused)}")
    if missing.any():
        words = Counter(events.word.take(missing).tolist())
        problems.append(f"{missing.sum():,} values are missing ({', '.join(sorted(words))})")
    return problems


def _absent_sensors(events: Events, missing: Flags) -> list[str]:
    heard: dict[str, set[int]] = defaultdict(set)
    names = events.sensor.names
    for code, rows in group_rows(events.sensor.codes[~missing]):
        heard[name_key(names[code])].update(np.unique(events.home.codes[~missing][rows]).tolist())
    homes = set(np.unique(events.home.codes).tolist())
    return [
        f"{name}: never reports in {len(lacking)} of {len(homes)} homes: "
        + some(sorted(events.home.names[home] for home in lacking))
        for name, own in sorted(heard.items())
        if (lacking := homes - own)
    ]


def _odd_times(events: Events, now_ms: int) -> list[str]:
    problems = []
    if future := int((events.time_ms > now_ms + DAY_MS).sum()):
        problems.append(f"{future:,} events lie in the future, up to {to_datetime(int(events.time_ms[-1])):%Y-%m-%d}")
    columns = events.time_ms, events.home.codes, events.sensor.codes, events.word.codes, np.nan_to_num(events.number)
    order = np.lexsort(columns)
    if repeats := int(np.logical_and.reduce([np.diff(column[order]) == 0 for column in columns]).sum()):
        problems.append(f"{repeats:,} events repeat another's home, sensor, time and value")
    return problems


def _empty_days(events: Events, layout: Layout) -> list[str]:
    days = np.unique(local_ms(events.time_ms, layout.zone) // DAY_MS)
    empty = np.setdiff1d(np.arange(days[0], days[-1]), days).tolist()
    dates = [f"{to_datetime(day * DAY_MS):%Y-%m-%d}" for day in empty[:_DATES]]
    return [f"{len(empty):,} days have no event in any home: {some(dates)}"] if empty else []


def _bursts(events: Events) -> list[str]:
    uneven = [block for block in (() if events.block is None else events.block) if block and not block.rate_hz]
    waits = np.concatenate([np.diff(block.offsets_ms) for block in uneven]) if uneven else np.empty(0)
    if not len(waits) or np.median(waits) >= waits.mean() / 2:
        return []
    return [
        f"samples come in bursts: half follow within {np.median(waits):g} ms, the mean wait is {waits.mean():.0f} ms, "
        f"and {(waits > SHORTEST_GAP_MS).sum():,} waits exceed {SHORTEST_GAP_MS} ms"
    ]


def _labelled_share(recording: Recording) -> float:
    """Of the events."""
    events = recording.events
    code = {name: at for at, name in enumerate(events.home.names)}
    spans = [(code[label.home], label.start_ms, label.end_ms) for label in recording.labels if label.resident == 1]
    home, start, end = np.array(spans, np.int64).reshape(-1, 3).T
    when = pack(events.home.codes, events.time_ms)
    begun, ended = (np.searchsorted(np.sort(pack(home, edge)), when, "right") for edge in (start, end))
    return float((begun > ended).mean())
