"""One home's readings, sorted by sensor and time. Windows are a pure function of this log."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from clan_model.core.arrays import TIME_BITS, TIME_MASK, Flags, Floats, Ints, pack
from clan_model.core.stored import Stored


def settle_ties(key: Ints, reading: Floats, binary: Flags) -> Floats:
    """Reads "on" and "off" with the same time stamp as a flip and back, whichever of them arrived first."""
    pairs = np.flatnonzero((key[1:] == key[:-1]) & binary[1:])
    if not len(pairs):
        return reading
    untied = np.arange(len(key))
    untied[pairs] = untied[pairs + 1] = 0
    before = reading[np.maximum.accumulate(untied)[pairs]]
    settled = reading.copy()
    settled[pairs], settled[pairs + 1] = before != 1, before
    return settled


class EventLog(Stored):
    """Each sensor's run starts with an entry at time 0: its reading before the log, or NaN."""

    key: Ints
    reading: Floats

    @classmethod
    def empty(cls, sensors: int) -> Self:
        return cls(pack(np.arange(sensors), 0), np.full(sensors, np.nan, np.float32))

    @property
    def time_ms(self) -> Ints:
        return self.key & TIME_MASK

    @property
    def sensor(self) -> Ints:
        return self.key >> TIME_BITS

    def add(self, key: Ints, reading: Floats) -> None:
        """The result does not depend on the order of the readings, nor on repeats among them."""
        key, reading = np.concatenate([self.key, key]), np.concatenate([self.reading, reading])
        order = np.argsort(key, kind="stable")
        key, reading = key[order], reading[order]
        if (key[1:] == key[:-1]).any():
            reading = reading[np.lexsort((reading, key))]
            fresh = np.concatenate([[True], (key[1:] != key[:-1]) | (reading[1:] != reading[:-1])])
            key, reading = key[fresh], reading[fresh]
        self.key, self.reading = key, reading

    def holds(self, key: Ints, reading: Floats) -> Flags:
        first = np.minimum(np.searchsorted(self.key, key), len(self.key) - 1)
        last = np.searchsorted(self.key, key, "right") - 1
        found: Flags = (self.key[last] == key) & ((self.reading[first] == reading) | (self.reading[last] == reading))
        return found

    def newest_ms(self) -> Ints:
        """For each sensor."""
        times = self.time_ms
        return times.compress(np.roll(times == 0, -1))

    def forget_before(self, time_ms: int, binary_sensors: Flags) -> int:
        """Drops older entries, carrying each sensor's last reading into its opening entry. Gives the latest's time."""
        times = self.time_ms
        opening = times == 0
        keep = opening | (times >= time_ms)
        if keep.all():
            return 0
        settled = settle_ties(self.key, self.reading, binary_sensors[self.sensor])
        reading = self.reading.copy()
        reading[opening] = settled[np.searchsorted(self.key, self.key[opening] + time_ms) - 1]
        self.key, self.reading = self.key[keep], reading[keep]
        return int(times[~keep].max())

    def renumbered(self, new_index: Ints, sensors: int) -> "EventLog":
        """The log for another layout. `new_index` is -1 for sensors that it lacks."""
        log = EventLog.empty(sensors)
        sensor, times = new_index[self.sensor], self.time_ms
        opening, later = (sensor >= 0) & (times == 0), (sensor >= 0) & (times > 0)
        log.reading[sensor[opening]] = self.reading[opening]
        log.add(pack(sensor[later], times[later]), self.reading[later])
        return log


def joined(logs: Sequence[EventLog], sensors: int) -> tuple[Ints, Floats]:
    """The keys and readings of all, with each log's sensors numbered on from the last's."""
    key = np.concatenate([log.key for log in logs])
    key += np.repeat(pack(np.arange(len(logs)) * sensors, 0), [len(log.key) for log in logs])
    return key, np.concatenate([log.reading for log in logs])
