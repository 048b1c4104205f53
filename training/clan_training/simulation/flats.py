"""A simulated care facility: flats with one sensor kit, daily routines, noise and planted unusual episodes."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS
from clan_model.events import Event, Events
from clan_training.data.recording import Label, Recording


class Activity(NamedTuple):
    held: tuple[str, ...]
    """Binary sensors that stay on throughout."""
    stirred: dict[str, float]
    """Sensors that go off now and then, with the mean seconds between."""
    heat: float = 0.0


ACTIVITIES = {
    "Sleep": Activity(("bedroom.bed",), {"bedroom.motion": 1_200}),
    "Toilet": Activity((), {"bathroom.motion": 20, "hall.motion": 150}),
    "Wash": Activity(("bathroom.tap",), {"bathroom.motion": 12}),
    "Dress": Activity((), {"bedroom.motion": 15}),
    "Cook": Activity((), {"kitchen.motion": 12, "kitchen.fridge": 200}, heat=4),
    "Eat": Activity(("kitchen.chair",), {"kitchen.motion": 90}),
    "Watch_TV": Activity(("lounge.sofa", "lounge.tv"), {"lounge.motion": 300}),
    "Read": Activity(("lounge.sofa",), {"lounge.motion": 400}),
    "Leave_or_return": Activity((), {"hall.motion": 10, "hall.front_door": 40}),
    "Out": Activity((), {}),
}
UNUSUAL = {
    "Night_wandering": (
        2.5,
        25,
        Activity((), {"hall.motion": 10, "hall.front_door": 60, "lounge.motion": 25}),
    ),
    "Tap_left_running": (10.75, 45, Activity(("bathroom.tap", "lounge.sofa"), {"lounge.motion": 400})),
    "Long_stay_in_bathroom": (16.0, 50, Activity((), {"bathroom.motion": 15})),
}
"""The hour at which each starts, and its minutes."""

_ROUTINE = (
    (0, "Sleep"), (7, "Toilet"), (7.1, "Wash"), (7.3, "Dress"), (7.5, "Cook"), (7.8, "Eat"), (8.2, "Read"),
    (10, "Toilet"), (10.1, "Watch_TV"), (12, "Cook"), (12.5, "Eat"), (13, "Toilet"), (13.1, "Read"),
    (14, "Leave_or_return"), (14.05, "Out"), (15.3, "Leave_or_return"), (15.35, "Watch_TV"), (17.5, "Cook"),
    (18.1, "Eat"), (18.6, "Toilet"), (18.7, "Watch_TV"), (21.8, "Wash"), (22, "Dress"), (22.15, "Sleep"),
)  # fmt: skip
_FIRING = ("kitchen.fridge", "hall.front_door")
_MOTION = ("bedroom.motion", "bathroom.motion", "hall.motion", "kitchen.motion", "lounge.motion")
_THERMOMETER_MS = 5 * MINUTE_MS


@dataclass(frozen=True)
class Facility:
    recording: Recording
    planted: list[Label]


def simulate(
    start_ms: int, days: int, flats: int, seed: int = 0, plant_on_day: int | None = None, spared: int = 0
) -> Facility:
    """`start_ms` is a midnight. On day `plant_on_day`, from 0, all but the last `spared` flats do something unusual."""
    chance = random.Random(seed)
    events: list[Event] = []
    labels: list[Label] = []
    planted: list[Label] = []
    for number in range(flats):
        home, lateness = f"flat-{number + 1}", chance.uniform(-0.4, 0.4)
        plan = [label for day in range(days) for label in _day(home, start_ms + day * DAY_MS, lateness, chance)]
        if plant_on_day is not None and number < flats - spared:
            name, (hour, minutes, _) = list(UNUSUAL.items())[number % len(UNUSUAL)]
            begins = start_ms + plant_on_day * DAY_MS + round(hour * HOUR_MS)
            planted.append(Label(home, begins, begins + minutes * MINUTE_MS, name))
            plan = _interrupted(plan, planted[-1])
        labels += plan
        events += [event for label in plan for event in _sensed(label, chance)]
    events.sort(key=lambda event: event[2])
    return Facility(Recording(Events.of(events), labels), planted)


def _day(home: str, midnight_ms: int, lateness: float, chance: random.Random) -> list[Label]:
    hours, names = zip(*_ROUTINE, strict=True)
    lengths = [length * (1 + chance.gauss(0, min(0.15, 0.2 / length))) for length in np.diff(hours).tolist()]
    starts = [0.0, *(np.cumsum(lengths) + lateness).clip(0, 23.9).tolist(), 24.0]
    edges = [midnight_ms + round(hour * HOUR_MS) for hour in starts]
    plan = [
        Label(home, start, end, name) for start, end, name in zip(edges, edges[1:], names, strict=False) if end > start
    ]
    if chance.random() < 0.6:
        begins = midnight_ms + round(chance.uniform(1, 5) * HOUR_MS)
        plan = _interrupted(plan, Label(home, begins, begins + chance.randint(3, 6) * MINUTE_MS, "Toilet"))
    return plan


def _interrupted(plan: list[Label], by: Label) -> list[Label]:
    before = [label._replace(end_ms=min(label.end_ms, by.start_ms)) for label in plan if label.start_ms < by.start_ms]
    after = [label._replace(start_ms=max(label.start_ms, by.end_ms)) for label in plan if label.end_ms > by.end_ms]
    return [*before, by, *after]


def _sensed(label: Label, chance: random.Random) -> Iterator[Event]:
    home, start, end = label[:3]
    activity = ACTIVITIES.get(label.activity) or UNUSUAL[label.activity][2]
    for sensor in activity.held:
        yield home, sensor, start + 1, "on"
        yield home, sensor, end - 1, "off"
    false_triggers = dict.fromkeys(_MOTION, 20_000.0)
    for sensor, seconds in (false_triggers | activity.stirred).items():
        time = start
        while (time := time + 1 + round(chance.expovariate(1 / seconds) * SECOND_MS)) < end - 8 * SECOND_MS:
            yield home, sensor, time, None if sensor in _FIRING else "on"
            if sensor not in _FIRING:
                yield home, sensor, (time := time + chance.randint(2 * SECOND_MS, 7 * SECOND_MS)), "off"
    for time in range(start - start % -_THERMOMETER_MS, end, _THERMOMETER_MS):
        yield home, "kitchen.temperature", time, round(20.5 + activity.heat + chance.gauss(0, 0.2), 1)
