"""The dangers that `hazards` plants. At its moment the home's real events stop, and only these go on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS
from clan_model.events import Event, SensorMap

LEAD_MS = 12 * HOUR_MS
"""A relay has been cycling, or a sensor stuck, for this long."""

_DAY, _NIGHT, _SMALL_HOURS, _ANY = range(8, 20), [*range(20, 24), *range(8)], range(5), range(24)


@dataclass(frozen=True)
class Scene:
    home: str
    moment_ms: int
    sensors: SensorMap
    heard: Sequence[str]
    """The home's sensors that show life."""
    last: str
    """The one that fired at the moment."""
    chance: np.random.Generator

    @property
    def detectors(self) -> list[str]:
        return [name for name in self.heard if self.sensors[name].type in ("motion", "presence")]

    def fire(self, sensor: str, time_ms: int, length_ms: int = 10 * SECOND_MS) -> list[Event]:
        return [(self.home, sensor, time_ms, "on"), (self.home, sensor, time_ms + length_ms, "off")]

    def now_and_then(self, sensors: Sequence[str], least_minutes: int, most_minutes: int) -> list[Event]:
        gaps_ms = self.chance.integers(least_minutes * MINUTE_MS, most_minutes * MINUTE_MS, 24 * 60 // least_minutes)
        times = [time_ms for time_ms in np.cumsum(gaps_ms).tolist() if time_ms < DAY_MS]
        return [event for at in times for event in self.fire(str(self.chance.choice(sensors)), self.moment_ms + at)]

    def all_along(self, sensor: str, every_ms: int, length_ms: int) -> list[Event]:
        times = range(self.moment_ms - LEAD_MS, self.moment_ms + DAY_MS, every_ms)
        return [event for time_ms in times for event in self.fire(sensor, time_ms, length_ms)]


def _nothing(scene: Scene) -> list[Event]:
    return []


def _relay(scene: Scene) -> list[Event]:
    return scene.all_along("kitchen relay", 40 * MINUTE_MS, 15 * MINUTE_MS)


def _stuck(scene: Scene) -> list[Event] | None:
    if len(others := [name for name in scene.detectors if name != scene.last]) < 2:
        return None
    return scene.all_along(str(scene.chance.choice(others)), MINUTE_MS, 30 * SECOND_MS)


def _stirring(scene: Scene) -> list[Event] | None:
    room = scene.sensors[scene.last].room
    above = [name for name in scene.detectors if scene.sensors[name].room == room] or scene.detectors
    return scene.now_and_then([scene.last] if scene.last in above else above[:1], 10, 30) if above else None


def _pet(scene: Scene) -> list[Event] | None:
    return scene.now_and_then(scene.detectors, 30, 90) if scene.detectors else None


def _door(scene: Scene, then_hall: bool = False) -> list[Event] | None:
    """None for a home with no known front door."""
    if not (door := next((name for name in scene.heard if scene.sensors[name].is_front_door), None)):
        return None
    halls = [name for name in scene.detectors if scene.sensors[name].room in ("hall", scene.sensors[door].room)][:1]
    after_ms = 60 * SECOND_MS if then_hall else 20 * SECOND_MS
    seen = [event for hall in halls for event in scene.fire(hall, scene.moment_ms + after_ms)]
    return seen + scene.fire(door, scene.moment_ms + 35 * SECOND_MS)


class Danger(NamedTuple):
    hours: Sequence[int]
    plant: Callable[[Scene], list[Event] | None]
    """None where the home lacks the sensors for it."""


DANGERS = {
    "collapse by day": Danger(_DAY, _nothing),
    "collapse by night": Danger(_NIGHT, _nothing),
    "collapse after the door": Danger(_DAY, lambda scene: _door(scene, then_hall=True)),
    "hidden by a relay": Danger(_DAY, _relay),
    "hidden by a stuck sensor": Danger(_DAY, _stuck),
    "stirring": Danger(_ANY, _stirring),
    "hidden by a pet": Danger(_ANY, _pet),
    "night exit": Danger(_SMALL_HOURS, _door),
    "no return": Danger(_DAY, _door),
}
