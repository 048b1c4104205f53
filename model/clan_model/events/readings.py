"""What events mean to one layout."""

from dataclasses import dataclass

import numpy as np

from clan_model.core.arrays import Flags, Floats, Ints, pack
from clan_model.events.events import Events, is_heartbeat
from clan_model.events.layout import Layout


@dataclass(frozen=True)
class Readings:
    events: Events
    layout: Layout
    sensor: Ints
    """For each event, its sensor's index or -1. A block has that of its first axis."""
    reading: Floats
    """NaN for an event that says nothing, and 0 for a block."""
    refused: Flags
    is_beat: Flags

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

    def expected(self, row: int) -> str:
        """What a refused event should have held."""
        name = self.events.sensor.names[self.events.sensor.codes[row]]
        if (at := self.layout.find(name)) >= 0:
            return self.layout.sensors[at].expects
        return f"`values` with {self.layout.axis_count(name)} in each sample"


def read_events(events: Events, layout: Layout) -> Readings:
    """Interprets each distinct pair of sensor and value once."""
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
    return Readings(events, layout, sensor, reading, refused, beats[codes])
