"""Turns GPS fixes into speed as they enter, so that no coordinate is ever stored or published."""

import math
import re
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from operator import itemgetter
from statistics import median
from typing import Literal, NamedTuple

import numpy as np

from clan_model.core.times import MINUTE_MS, SECOND_MS
from clan_model.events.blocks import Block
from clan_model.events.events import Event, Value, name_key

SPEED = "speed"
"""The sensor that fixes become, in metres a second."""
NO_SPEED = "unknown"
MAX_SPEED = 100.0
MAX_HOMES = 100_000

_EARTH_RADIUS_M = 6_371_000
_STALE_MS = 10 * MINUTE_MS
_PAIRED_MS = SECOND_MS // 2
_BLOCK_FIXES = 16

_PLACE = "gps|gnss|location|position|coordinates|coords"
_NAMES = re.compile(
    rf"(?P<latitude>latitude|(?:\b|{_PLACE})lat\b)"
    rf"|(?P<longitude>longitude|(?:\b|{_PLACE})(?:lon|lng)\b|(?:^|(?:{_PLACE}) ?)long(?: deg\w*)?$)"
    rf"|(?P<fix>(?:{_PLACE}|lat ?(?:long?|lng))$)"
)
_PAIR = re.compile(r"\D*?(-?\d+\.\d+)[\s,;/]+(-?\d+\.\d+).*")
_MENTION = re.compile(rf"(?i)latitude|longitude|(?<![a-z])(?:lat|long?|lng)(?![a-z])|{_PLACE}")
_DEGREES = re.compile(r"(?<![\d.])(?<!\d:)\d{1,3}\.\d{3,}")

Role = Literal["latitude", "longitude", "fix", "speed"]


@lru_cache(maxsize=4_096)
def role_of(sensor: str) -> Role | None:
    """What a sensor's name says that it reports. A `fix` may also be a plain sensor, such as a room's name."""
    name = re.sub(r"[\W_]+", " ", name_key(sensor)).strip()
    found = {match.lastgroup for match in _NAMES.finditer(name)}
    if {"latitude", "longitude"} <= found:
        return "fix"
    roles: tuple[Role, ...] = ("latitude", "longitude", "fix")
    return "speed" if name == SPEED else next((role for role in roles if role in found), None)


def without_coordinates(text: str, context: str = "") -> str:
    """Makes input safe to quote. It loses every digit if it, or its `context`, speaks of a location."""
    return re.sub(r"\d", "#", text) if _MENTION.search(context or text) else _DEGREES.sub("#", text)


class _Fix(NamedTuple):
    time_ms: int
    latitude: float
    longitude: float


def _speed(earlier: _Fix, later: _Fix) -> float:
    north = math.radians(later.latitude - earlier.latitude)
    east = math.radians(math.remainder(later.longitude - earlier.longitude, 360))
    east *= math.cos(math.radians((earlier.latitude + later.latitude) / 2))
    return _EARTH_RADIUS_M * math.hypot(north, east) * SECOND_MS / (later.time_ms - earlier.time_ms)


@dataclass(slots=True, repr=False)
class _Trail:
    fixes: list[_Fix] = field(default_factory=list)
    half: tuple[Role, int, float] | None = None
    """A latitude or a longitude that awaits the other."""
    measured_ms: int = 0
    """When the home last sent a speed of its own."""

    def step(self, time_ms: int, latitude: float, longitude: float) -> float | None:
        """The least speed between any two of the last three fixes: one wild fix cannot raise it."""
        if not (abs(latitude) <= 90 and abs(longitude) <= 180) or latitude == longitude == 0:
            return None
        recent = [fix for fix in self.fixes if 0 < time_ms - fix.time_ms <= _STALE_MS]
        self.fixes = [*recent[-2:], _Fix(time_ms, latitude, longitude)]
        speed = min((_speed(*pair) for pair in combinations(self.fixes, 2)), default=math.inf)
        return speed if speed <= MAX_SPEED else None

    def read(self, role: Role, time_ms: int, value: Value) -> float | None:
        if role == "fix" and isinstance(value, Block) and value.axes > 1:
            rows = np.unique(np.linspace(0, value.samples - 1, _BLOCK_FIXES).astype(int))
            fixes = zip((time_ms + value.offsets_ms[rows]).tolist(), *value.values[rows, :2].T.tolist(), strict=True)
            speeds = [speed for fix in fixes if (speed := self.step(*fix)) is not None]
            return median(speeds) if speeds else None
        if role == "fix":
            pair = _PAIR.fullmatch(value) if isinstance(value, str) else None
            return self.step(time_ms, float(pair[1]), float(pair[2])) if pair else None
        if not isinstance(value, float):
            return None
        other, self.half = self.half, (role, time_ms, value)
        if other is None or other[0] == role or abs(time_ms - other[1]) > _PAIRED_MS:
            return None
        self.half = None
        return self.step(time_ms, *((value, other[2]) if role == "latitude" else (other[2], value)))


class Speedometer:
    """Remembers the last three fixes of the homes that were heard most lately, in memory alone."""

    def __init__(self, max_homes: int = MAX_HOMES) -> None:
        self._trails: OrderedDict[str, _Trail] = OrderedDict()
        self._max_homes = max_homes

    def convert(self, events: Sequence[Event]) -> list[Event]:
        """One event for each, in its place. Whatever carries a coordinate becomes a speed, or a missing one."""
        converted = list(events)
        roles = {sensor: role for sensor in set(map(itemgetter(1), events)) if (role := role_of(sensor))}
        rows = [at for at, event in enumerate(events) if event[1] in roles] if roles else []
        for at in sorted(rows, key=lambda at: (events[at][2], roles[events[at][1]] != "speed")):
            home, sensor, time_ms, value = events[at]
            role = roles[sensor]
            if role == "fix" and not (isinstance(value, Block) or (isinstance(value, str) and _PAIR.match(value))):
                continue
            trail = self._trail(home)
            if role == "speed":
                trail.measured_ms = time_ms if isinstance(value, float) else trail.measured_ms
                continue
            speed = trail.read(role, time_ms, value)
            # A kit's own speed may be in other units, so the two are never mixed.
            unused = speed is None or abs(time_ms - trail.measured_ms) <= _STALE_MS
            converted[at] = home, SPEED, time_ms, NO_SPEED if unused else round(speed or 0.0, 2)
        return converted

    def _trail(self, home: str) -> _Trail:
        trail = self._trails.setdefault(home, _Trail())
        self._trails.move_to_end(home)
        if len(self._trails) > self._max_homes:
            self._trails.popitem(last=False)
        return trail
