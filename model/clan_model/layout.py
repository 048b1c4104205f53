"""The sensors that a bundle knows, and the shape of its windows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import Struct

from clan_model.arrays import Flags, Floats, Ints
from clan_model.events import MISSING_WORDS, OFF_WORDS, ON_WORDS, Events, Value, name_key
from clan_model.times import MINUTE_MS, SECOND_MS, zone_named

MAX_CHANNELS = 512
CLOCK_CHANNELS = ("clock.sin", "clock.cos")
CONTEXT_COLUMNS = ("mean_far", "mean_near", "changes_window", "changes_recent", "recency")

SensorKind = Literal["binary", "numeric", "firing", "state"]


def state_name(value: Value) -> str:
    """The one spelling of a value that is used as a state."""
    if value in ON_WORDS or value == 1:
        return "on"
    if value in OFF_WORDS or value == 0:
        return "off"
    return f"{value:g}" if isinstance(value, float) else value or ""


class Sensor(Struct, frozen=True, omit_defaults=True):
    """A reading of `low` enters a window as 0 and one of `high` as 1. Until it reports, it reads `rest`."""

    name: str
    kind: SensorKind
    low: float = 0.0
    high: float = 1.0
    rest: float = 0.0
    states: tuple[str, ...] = ()

    @property
    def channels(self) -> list[str]:
        return [f"{self.name}={state}" for state in self.states] or [self.name]

    @property
    def signature(self) -> str:
        """Equal in two bundles when a stored reading means the same in both."""
        return repr((self.name, self.kind, self.states))

    def reading(self, value: Value) -> float | None:
        """The value as a log keeps it: NaN if it says nothing, None if this sensor cannot report it."""
        if value in MISSING_WORDS:
            return np.nan
        if self.kind == "numeric":
            return value if isinstance(value, float) else None
        state = state_name(value)
        if self.kind == "firing":
            return np.nan if state == "off" else 1.0
        states = self.states or ("off", "on")
        return float(states.index(state)) if state in states else None

    def value(self, reading: float) -> Value:
        """The inverse of `reading`."""
        return self.states[int(reading)] if self.states else None if self.kind == "firing" else reading

    @property
    def expects(self) -> str:
        return "a number" if self.kind == "numeric" else "one of " + ", ".join(self.states or ("on", "off"))


class WindowSpec(Struct, frozen=True):
    """Fine steps cover the last minutes. Context columns before them summarise the longer look-back."""

    step_ms: int = 15 * SECOND_MS
    fine_steps: int = 40
    hop_ms: int = MINUTE_MS
    recent_ms: int = 3 * MINUTE_MS
    near_ms: int = 30 * MINUTE_MS
    lookback_ms: int = 60 * MINUTE_MS

    @property
    def length_ms(self) -> int:
        return self.step_ms * self.fine_steps


@dataclass(frozen=True)
class Readings:
    """For each event, its sensor's index (-1 if unknown) and its reading (NaN if it has none)."""

    sensor: Ints
    reading: Floats
    refused: Flags


class Layout(Struct, frozen=True, dict=True):
    sensors: tuple[Sensor, ...]
    timezone: str = "UTC"
    window: WindowSpec = WindowSpec()

    def __post_init__(self) -> None:
        zone_named(self.timezone)

    @cached_property
    def zone(self) -> ZoneInfo:
        return zone_named(self.timezone)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {name_key(sensor.name): at for at, sensor in enumerate(self.sensors)}

    def find(self, name: str) -> int:
        """A sensor's index, whatever its letter case, or -1."""
        return self._index.get(name_key(name), -1)

    @cached_property
    def signatures(self) -> tuple[str, ...]:
        return tuple(sensor.signature for sensor in self.sensors)

    @cached_property
    def sensor_channels(self) -> list[str]:
        return [channel for sensor in self.sensors for channel in sensor.channels]

    @property
    def channels(self) -> list[str]:
        return [*self.sensor_channels, *CLOCK_CHANNELS]

    @property
    def steps(self) -> int:
        return len(CONTEXT_COLUMNS) + self.window.fine_steps

    @cached_property
    def sensor_of_channel(self) -> Ints:
        return np.repeat(np.arange(len(self.sensors)), [len(sensor.channels) for sensor in self.sensors])

    @cached_property
    def state_of_channel(self) -> Ints:
        """Which state a channel shows; -1 where its sensor has no named states."""
        return np.concatenate([np.arange(len(s.states)) if s.states else [-1] for s in self.sensors])

    @cached_property
    def scales(self) -> Floats:
        """Sensors x (low, high, rest)."""
        return np.array([(sensor.low, sensor.high, sensor.rest) for sensor in self.sensors])

    @cached_property
    def of_kind(self) -> dict[SensorKind, Flags]:
        kinds: tuple[SensorKind, ...] = ("binary", "numeric", "firing", "state")
        return {kind: np.array([sensor.kind == kind for sensor in self.sensors]) for kind in kinds}

    def read(self, events: Events) -> Readings:
        """Interprets each distinct pair of sensor and value once."""
        sensor = np.array([self.find(name) for name in events.sensor.names], np.int64)
        sensor = sensor[events.sensor.codes]
        reading = np.full(len(events), np.nan, np.float32)
        refused = np.zeros(len(events), bool)
        plain = (sensor >= 0) & self.of_kind["numeric"][sensor] & ~np.isnan(events.number)
        reading[plain] = events.number[plain]

        rows = np.flatnonzero((sensor >= 0) & ~plain)
        numbers, number_code = np.unique(events.number[rows], return_inverse=True)
        pair = (sensor[rows] * len(events.word.names) + events.word.codes[rows]) * len(numbers) + number_code
        _, first, pair_of = np.unique(pair, return_index=True, return_inverse=True)
        meanings = [
            self.sensors[self.find(name)].reading(value) for _, name, _, value in events.take(rows[first]).tolist()
        ]
        reading[rows] = np.array(meanings, np.float32)[pair_of]
        refused[rows] = np.array([meaning is None for meaning in meanings], bool)[pair_of]
        return Readings(sensor, reading, refused)
