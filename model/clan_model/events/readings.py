"""What events mean to one layout."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from clan_model.core.arrays import Flags, Floats, Ints, pack
from clan_model.events.events import MISSING_WORDS, Events, is_heartbeat, name_key
from clan_model.events.kit import Kit, own_sensor
from clan_model.events.layout import FIRED, UNAVAILABLE, Layout
from clan_model.events.sensor_map import SensorMap
from clan_model.events.states import is_on

OWN = -2
"""In place of the index of a home's own sensor, until its kit has numbered it."""


@dataclass(frozen=True)
class Readings:
    events: Events
    layout: Layout
    sensor: Ints
    """For each event, its sensor's index, `OWN` or -1. A block has that of its first axis."""
    reading: Floats
    """NaN for an event that says nothing, and 0 for a block."""
    refused: Flags
    is_beat: Flags
    has_own: bool = False

    @property
    def usable(self) -> Ints:
        return np.flatnonzero(~np.isnan(self.reading))

    @property
    def heard(self) -> Ints:
        """The usable events, and the heartbeats."""
        return np.flatnonzero(~np.isnan(self.reading) | self.is_beat)

    def entries(self, rows: Ints) -> tuple[Ints, Floats, Ints]:
        """The keys and readings that these usable events put in a log, and the row that each came from."""
        events = self.events
        if events.block is None:
            return pack(self.sensor[rows], events.time_ms[rows]), self.reading[rows], rows
        blocks = events.block[rows]
        dense = blocks.astype(bool)
        plain = rows[~dense]
        keys, readings = [pack(self.sensor[plain], events.time_ms[plain])], [self.reading[plain]]
        shapes: dict[tuple[int, int, float, bytes], Ints] = {}
        columns = blocks[dense], events.sensor.codes[rows[dense]].tolist(), events.time_ms[rows[dense]].tolist()
        for block, code, time_ms in zip(*columns, strict=True):
            if (shape := (code, len(block.data), block.rate_hz, block.offsets)) not in shapes:
                axes = np.array(self.layout.axes(events.sensor.names[code], block.axes))
                shapes[shape] = pack(axes[:, None], block.offsets_ms).ravel()
            keys.append(shapes[shape] + time_ms)
            readings.append(block.values.T.ravel())
        source = np.concatenate([plain, np.repeat(rows[dense], [len(own) for own in keys[1:]])])
        key, reading = np.concatenate(keys), np.concatenate(readings)
        known = np.isfinite(reading)
        return (key, reading, source) if known.all() else (key[known], reading[known], source[known])

    def number_own(self, rows: Ints, kit: Kit) -> Kit:
        """Gives the own sensors among these events of one home their indices. Those past the limit keep `OWN`."""
        own = rows[self.sensor[rows] == OWN]
        if not len(own):
            return kit
        codes, code_of = np.unique(self.events.sensor.codes[own], return_inverse=True)
        names = [self.events.sensor.names[code] for code in codes.tolist()]
        kit = kit.with_sensors(names)
        self.sensor[own] = np.array([kit.index.get(name_key(name), OWN) for name in names])[code_of]
        return kit

    def expected(self, row: int) -> str:
        """What a refused event should have held."""
        name = self.events.sensor.names[self.events.sensor.codes[row]]
        if (at := self.layout.find(name)) >= 0:
            return self.layout.sensors[at].expects
        if self.sensor[row] == OWN:
            return "what a sensor of its type in the sensor map reports"
        return f"`values` with {self.layout.axis_count(name)} in each sample"


def read_events(events: Events, layout: Layout, map_of: Callable[[str], SensorMap] | None = None) -> Readings:
    """Interprets each distinct pair of sensor and value once.

    With `map_of`, which gives each home's map, the events have been routed here, and other names are homes' own.
    """
    names, codes = events.sensor.names, events.sensor.codes
    beats = np.array([layout.has_hub and is_heartbeat(name) for name in names], bool)
    sensor = np.where(beats, -1, np.array([layout.find(name) for name in names], np.int64))[codes]
    reading = np.full(len(events), np.nan, np.float32)
    scalar = sensor >= 0
    refused = ~scalar & (np.array([layout.knows(name) for name in names], bool) & ~beats)[codes]
    if events.block is not None:
        rows = np.flatnonzero(events.block.astype(bool) & (scalar | refused))
        pairs = zip(codes[rows].tolist(), events.block[rows].tolist(), strict=True)
        first = np.array([(layout.axes(names[code], block.axes) or (-1,))[0] for code, block in pairs], np.int64)
        scalar[rows], refused[rows] = False, first < 0
        sensor[rows], reading[rows] = first, np.where(first < 0, np.nan, 0)
    plain = scalar & layout.of_kind["numeric"][sensor] & ~np.isnan(events.number)
    reading[plain] = events.number[plain]

    if len(rows := np.flatnonzero(scalar & ~plain)):
        numbers, number_code = np.unique(events.number[rows], return_inverse=True)
        pair = (sensor[rows] * len(events.word.names) + events.word.codes[rows]) * len(numbers) + number_code
        _, first, pair_of = np.unique(pair, return_index=True, return_inverse=True)
        distinct = zip(sensor[rows[first]].tolist(), events.take(rows[first]).tolist(), strict=True)
        meanings = [layout.sensors[at].reading(event[3]) for at, event in distinct]
        reading[rows] = np.array(meanings, np.float32)[pair_of]
        refused[rows] = np.array([meaning is None for meaning in meanings], bool)[pair_of]
    is_beat, has_own = beats[codes], False
    if map_of and layout.knows_rooms and len(rows := np.flatnonzero((sensor < 0) & ~refused & ~is_beat)):
        sensor[rows], has_own = OWN, True
        reading[rows], refused[rows] = _read_own(events.take(rows), layout, map_of)
    return Readings(events, layout, sensor, reading, refused, is_beat, has_own)


def _read_own(events: Events, layout: Layout, map_of: Callable[[str], SensorMap]) -> tuple[Floats, Flags]:
    pairs, pair_of = homes_and_sensors(events)
    kinds = [own_sensor(map_of(home).stated(name), layout)[0].kind for home, name in pairs]
    is_numeric = np.array([kind == "numeric" for kind in kinds])[pair_of]
    words, number = events.word.names, events.number
    is_missing = np.array([word in MISSING_WORDS for word in words])[events.word.codes]
    said = np.array([is_on(word) if word else FIRED for word in words], np.float64)[events.word.codes]
    state = np.where(np.isnan(number), said, np.where((number == 0) | (number == 1), number, np.nan))
    reading = np.where(is_numeric, number, np.where(is_missing, UNAVAILABLE, state))
    if events.block is not None:
        reading[events.block.astype(bool)] = np.nan
    return reading, np.isnan(reading) & ~is_missing


def homes_and_sensors(events: Events) -> tuple[list[tuple[str, str]], Ints]:
    """The distinct pairs, and each event's place among them."""
    homes, sensors = events.home.names, events.sensor.names
    pairs, pair_of = np.unique(events.home.codes * len(sensors) + events.sensor.codes, return_inverse=True)
    return [(homes[pair // len(sensors)], sensors[pair % len(sensors)]) for pair in pairs.tolist()], pair_of
