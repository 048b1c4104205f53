"""The sensors that a bundle knows, and the shape of its windows."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar, Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import Struct

from clan_model.core.arrays import Flags, Floats, Ints
from clan_model.core.times import DAY_MS, MINUTE_MS, SECOND_MS, zone_named
from clan_model.events.blocks import MAX_AXES, Block, axis_names, split_axis
from clan_model.events.events import MISSING_WORDS, OFF_WORDS, ON_WORDS, ModalityName, Value, name_key
from clan_model.events.sensor_map import SensorRow, SensorTable
from clan_model.events.sensor_names import Room, SensorType
from clan_model.events.states import is_on

MAX_CHANNELS = 512
MAX_WINDOW_VALUE = 1e6
SHORTEST_GAP_MS = 250
"""A wearable's samples may pause this long, or for two and a half of their periods, with no gap."""
CLOCK_CHANNELS = ("clock.sin", "clock.cos")
CONTEXT_COLUMNS = ("mean_far", "mean_near", "changes_window", "changes_recent", "recency")

UNAVAILABLE, FIRED = -1.0, 2.0
"""Beside 0 and 1, a binary sensor's readings: its hub has lost it, or it has reported with no value."""

SensorKind = Literal["binary", "numeric", "firing", "state"]
SWITCHES: tuple[SensorKind, ...] = ("binary", "firing")
Signature = tuple[str, ...]
"""A sensor's name, kind and states. It is equal in two bundles when a logged reading means the same in both."""


class _Frame(NamedTuple):
    """What a window holds beside its sensors' fine steps, and whether a hub's heartbeat comes with them."""

    has_clock: bool
    context: tuple[str, ...]
    has_hub: bool = False


_FRAMES: dict[ModalityName, _Frame] = {
    "ambient": _Frame(True, CONTEXT_COLUMNS, has_hub=True),
    "crowdsensing": _Frame(True, ()),
    "wearable": _Frame(False, ()),
}


def state_name(value: Value) -> str:
    """The one spelling of a value that is used as a state."""
    if value in ON_WORDS or value == 1:
        return "on"
    if value in OFF_WORDS or value == 0:
        return "off"
    return f"{value:g}" if isinstance(value, float) else "" if isinstance(value, Block) else value or ""


class Sensor(Struct, frozen=True, omit_defaults=True):
    """`low` and `high` bound its usual readings, and are 0 and 1 in an ambient window. It starts at `rest`."""

    name: str
    kind: SensorKind
    low: float = 0.0
    high: float = 1.0
    rest: float = 0.0
    states: tuple[str, ...] = ()
    period_ms: float = 0.0
    """The usual time between a wearable's samples."""
    room: Room | None = None
    type: SensorType | None = None
    thing: str = ""
    """By these three, a sensor of another name is matched to it."""
    hold_ms: int = 0
    """For a detector of movement: its `on` lasts no longer, since the `off` may be lost."""
    words: tuple[str, ...] = ()
    """A binary sensor's own for off and on, where they are not among the usual ones."""
    gravity: float = 0.0
    """For the axes of the accelerometer whose impacts are judged: what 1 g reads."""

    @property
    def channels(self) -> list[str]:
        return [f"{self.name}={state}" for state in self.states] or [self.name]

    @property
    def signature(self) -> Signature:
        return self.name, self.kind, *self.states

    def reading(self, value: Value) -> float | None:
        """The value as a log keeps it: NaN if it says nothing, None if this sensor cannot report it."""
        if value in MISSING_WORDS:
            return UNAVAILABLE if self.kind == "binary" and self.type else np.nan
        if self.kind == "numeric":
            return value if isinstance(value, float) else None
        if self.kind == "state":
            return float(self.states.index(state)) if (state := state_name(value)) in self.states else None
        on = bool(self.words.index(value)) if isinstance(value, str) and value in self.words else is_on(value)
        if self.kind == "firing":
            return np.nan if on is False else 1.0
        return None if on is None else float(on)

    def value(self, reading: float) -> float | str | None:
        """The inverse of `reading`."""
        return self.states[int(reading)] if self.states else None if self.kind == "firing" else reading

    @property
    def expects(self) -> str:
        return (
            "a number"
            if self.kind == "numeric"
            else "one of " + ", ".join(self.states or self.words[::-1] or ("on", "off"))
        )


def traits_of(sensors: Sequence[Sensor]) -> Floats:
    """Sensors x (rest, hold in milliseconds, is binary, is firing, is a door)."""
    return np.array(
        [
            (each.rest, each.hold_ms, each.kind == "binary", each.kind == "firing", each.type in ("door", "exit"))
            for each in sensors
        ],
        np.float64,
    )


def longest_gap_ms(sensor: Sensor) -> int:
    return min(max(SHORTEST_GAP_MS, round(2.5 * sensor.period_ms)), MINUTE_MS)


class WindowSpec(Struct, frozen=True):
    """Fine steps cover the last minutes. Ambient windows have context columns for the longer look-back."""

    step_ms: int = 15 * SECOND_MS
    fine_steps: int = 40
    hop_ms: int = MINUTE_MS
    recent_ms: int = 3 * MINUTE_MS
    near_ms: int = 30 * MINUTE_MS
    lookback_ms: int = 60 * MINUTE_MS
    silence_ms: int = DAY_MS
    """Windows stop this long after a home's last event, so a jump of years causes no flood."""

    @property
    def length_ms(self) -> int:
        return self.step_ms * self.fine_steps


class Layout(Struct, frozen=True, dict=True):
    sensors: tuple[Sensor, ...]
    timezone: str = "UTC"
    window: WindowSpec = WindowSpec()
    modality: ModalityName = "ambient"
    sensor_map: tuple[SensorRow, ...] = ()
    """What training was told of the homes' sensors, or found out, that their names do not show."""
    by_rooms: bool = False
    """Each of its sensors stands for all of one type in one room, and none is known by name."""
    barely_seen: tuple[str, ...] = ()
    """Sensors of which training saw too little. Windows do not show them, even by room and type."""

    is_open: ClassVar[bool] = False

    def __post_init__(self) -> None:
        zone_named(self.timezone)

    @cached_property
    def zone(self) -> ZoneInfo:
        return zone_named(self.timezone)

    @cached_property
    def _index(self) -> dict[str, int]:
        named = {} if self.by_rooms else {name_key(sensor.name): at for at, sensor in enumerate(self.sensors)}
        numeric = [name for name, at in named.items() if self.sensors[at].kind == "numeric"]
        return {".".join(parts): named[name] for name in numeric if all(parts := split_axis(name))} | named

    @cached_property
    def _blocks(self) -> dict[str, dict[int, tuple[int, ...]]]:
        """By sensor and number of axes, the channels that a block feeds."""
        numeric = {name: at for name, at in self._index.items() if self.sensors[at].kind == "numeric"}
        blocks: dict[str, dict[int, tuple[int, ...]]] = {name: {1: (at,)} for name, at in numeric.items()}
        for stem in {split_axis(name)[0] for name in numeric}:
            for count in range(MAX_AXES, 1, -1):
                if numeric.keys() >= set(names := axis_names(stem, count)):
                    blocks.setdefault(stem, {})[count] = tuple(numeric[name] for name in names)
                    break
        return blocks

    @property
    def sensor_keys(self) -> set[str]:
        """Every name under which events can reach this layout."""
        return self._index.keys() | self._blocks.keys()

    def knows(self, name: str) -> bool:
        return (key := name_key(name)) in self._index or key in self._blocks

    def axes(self, name: str, count: int) -> tuple[int, ...]:
        """The sensors that a block's columns feed; none if it does not fit."""
        return self._blocks.get(name_key(name), {}).get(count, ())

    def axis_count(self, name: str) -> int:
        return max(self._blocks[name_key(name)])

    def find(self, name: str) -> int:
        """A sensor's index, whatever its letter case, or -1."""
        return self._index.get(name_key(name), -1)

    @cached_property
    def signatures(self) -> tuple[Signature, ...]:
        return tuple(sensor.signature for sensor in self.sensors)

    @cached_property
    def sensor_channels(self) -> list[str]:
        return [channel for sensor in self.sensors for channel in sensor.channels]

    @cached_property
    def channels(self) -> list[str]:
        return [*self.sensor_channels, *(CLOCK_CHANNELS if self.has_clock else ())]

    @property
    def has_hub(self) -> bool:
        return _FRAMES[self.modality].has_hub

    @property
    def has_clock(self) -> bool:
        return _FRAMES[self.modality].has_clock

    @property
    def context(self) -> tuple[str, ...]:
        return _FRAMES[self.modality].context

    @property
    def steps(self) -> int:
        return len(self.context) + self.window.fine_steps

    @cached_property
    def is_mapped(self) -> bool:
        """Whether its sensors have types. Those of carried devices have none, nor those of format 1."""
        return self.sensors[0].type is not None

    @cached_property
    def knows_rooms(self) -> bool:
        """Then it can serve sensors of other names."""
        return self.is_open or any(sensor.room for sensor in self.sensors)

    @cached_property
    def sensor_table(self) -> SensorTable:
        return SensorTable(self.sensor_map)

    @cached_property
    def traits(self) -> Floats:
        return traits_of(self.sensors)

    @cached_property
    def longest_gaps_ms(self) -> Ints:
        return np.array([longest_gap_ms(sensor) for sensor in self.sensors])

    @cached_property
    def accelerometer(self) -> list[int]:
        """Its three axes, if impacts are judged."""
        return [at for at, sensor in enumerate(self.sensors) if sensor.gravity]

    @cached_property
    def fast(self) -> Flags:
        """The sensors that show movement, unlike a pulse or a temperature."""
        return np.asarray(self.longest_gaps_ms == self.longest_gaps_ms.min())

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


class OpenLayout(Layout, frozen=True):
    """That of a service which was given no bundle. It logs every sensor that it can read, for the rules' sake."""

    is_open: ClassVar[bool] = True
