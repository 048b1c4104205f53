"""Stillness and changed routines, planted in real recordings, beside what the untouched recordings raise.

These alerts read no score, so a constant stands in for the network.
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache

import numpy as np

from benchmarks.measuring import row
from benchmarks.streaming import Streamed, of_homes, recording, stream, trained
from clan_model import Detector, Scores
from clan_model.core.arrays import Floats
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, to_ms
from clan_model.events import Events, SensorMap

_STILL_MS = 6 * HOUR_MS
_EVERY_DAYS = 4


def calm(detector: Detector, windows: Floats) -> Scores:
    zeros = np.zeros(len(windows))
    return Scores(zeros, [None] * len(windows), zeros, zeros, zeros, zeros, zeros)


@cache
def detector_of(name: str) -> Detector:
    return trained(recording(name))


def each_home(name: str) -> Iterator[Events]:
    for home in sorted(recording(name).events.home.names):
        yield of_homes(recording(name), {home}).events


@cache
def untouched(name: str) -> list[Streamed]:
    return [stream(detector_of(name), events, calm) for events in each_home(name)]


def outages(name: str) -> np.ndarray:
    """The stretches of over a day in which no home of the data set sent anything."""
    times = recording(name).events.time_ms
    gaps = np.flatnonzero(np.diff(times) > DAY_MS)
    return np.stack([times[gaps], times[gaps + 1] + DAY_MS], 1)


def _plant(detector: Detector, events: Events, chance: np.random.Generator) -> Counter[str]:
    sensors = SensorMap(events.home.names[events.home.codes[0]], [detector.layout.sensor_table])
    infos = [sensors[name] for name in events.sensor.names]
    moves = events.time_ms[np.array([info.shows_life for info in infos])[events.sensor.codes]]
    doors = events.time_ms[np.array([info.is_front_door for info in infos])[events.sensor.codes]]
    days = np.unique(moves // DAY_MS)[1 + chance.integers(_EVERY_DAYS) : -1 : _EVERY_DAYS]
    starts = days * DAY_MS + chance.integers(8 * HOUR_MS, 14 * HOUR_MS, len(days))
    starts = starts[np.searchsorted(doors, starts) == np.searchsorted(doors, starts - 10 * MINUTE_MS)]
    kept = ~((events.time_ms >= starts[:, None]) & (events.time_ms < starts[:, None] + _STILL_MS)).any(0)
    alerts = stream(detector, events.take(kept), calm).alerts
    raised = np.array([to_ms(alert.start) for alert in alerts if (alert.kind, alert.state) == ("inactivity", "open")])
    counts: Counter[str] = Counter()
    for start in starts.tolist():
        last_ms = moves[moves < start].max()
        is_in = not ((doors >= last_ms - 3 * MINUTE_MS) & (doors <= last_ms)).any()
        caught = bool(((raised > last_ms) & (raised <= start + _STILL_MS)).any())
        counts.update({"planted": 1, "caught": caught, "in": is_in, "caught in": is_in and caught})
    return counts


def stillness() -> None:
    row(
        "data",
        "planted",
        "caught",
        "with the resident in",
        "caught",
        "alerts a home-week",
        "homes of 14 days over 1",
        "sensor_fault a home-week",
    )
    for name in ("tihm", "casas_month", "aras_a"):
        counts, chance = Counter[str](), np.random.default_rng(0)
        for events in each_home(name):
            for _ in range(1 if name == "tihm" else 8):
                counts += _plant(detector_of(name), events, chance)
        alerts, weeks = [], []
        for own in untouched(name):
            starts = np.array([to_ms(each.start) for each in own.opened("inactivity") + own.opened("sensor_silent")])
            alerts.append(
                len(starts) - sum(((starts >= start) & (starts <= end)).sum() for start, end in outages(name))
            )
            weeks.append(len(own.end_ms) / 1_440 / 7)
        faults = sum(len(own.opened("sensor_fault")) for own in untouched(name))
        over = [count > length for count, length in zip(alerts, weeks, strict=True) if length >= 2]
        shown = (counts[each] for each in ("planted", "caught", "in", "caught in"))
        row(
            name, *shown, f"{sum(alerts) / sum(weeks):.2f}", f"{sum(over)} of {len(over)}", f"{faults / sum(weeks):.2f}"
        )


def _more_trips(events: Events, first_day: int, chance: np.random.Generator) -> Events:
    """Three more trips to the bathroom each night, of three minutes each."""
    days, home = np.unique(events.time_ms // DAY_MS)[first_day:], events.home.names[events.home.codes[0]]
    starts = days[:, None] * DAY_MS + chance.integers(0, 6 * HOUR_MS - 3 * MINUTE_MS, (len(days), 3))
    times = (starts.reshape(-1, 1) + np.arange(3) * MINUTE_MS).ravel().tolist()
    return Events.of(sorted(events.tolist() + [(home, "bathroom", time, None) for time in times], key=lambda e: e[2]))


def routine() -> None:
    chance, found = np.random.default_rng(0), []
    long = [
        pair for pair in zip(each_home("tihm"), untouched("tihm"), strict=True) if len(pair[1].end_ms) >= 35 * 1_440
    ]
    for events, _ in long:
        began_ms = np.unique(events.time_ms // DAY_MS)[21] * DAY_MS
        alerts = stream(detector_of("tihm"), _more_trips(events, 21, chance), calm).opened("routine_change")
        found.append(sum(to_ms(each.start) > began_ms and "bathroom" in each.summary for each in alerts))
    rate = sum(len(own.opened("routine_change")) for _, own in long) / sum(len(own.end_ms) / 1_440 for _, own in long)
    row("homes", "with an alert for the planted trips", "with several", "untouched: alerts in 30 days")
    row(len(long), np.count_nonzero(found), sum(count > 1 for count in found), f"{30 * rate:.2f}")
