"""Changed routines, planted in real recordings, beside what the untouched recordings raise.

These alerts read no score, so a constant stands in for the network.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from benchmarks.measuring import row
from benchmarks.streaming import Streamed, of_homes, recording, stream, trained
from clan_model import Detector
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, to_ms
from clan_model.events import Events
from clan_training.evaluation.protocols.hazards import calm


@cache
def detector_of(name: str) -> Detector:
    return trained(recording(name))


def each_home(name: str) -> Iterator[Events]:
    for home in sorted(recording(name).events.home.names):
        yield of_homes(recording(name), {home}).events


@cache
def untouched(name: str) -> list[Streamed]:
    return [stream(detector_of(name), events, calm) for events in each_home(name)]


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
