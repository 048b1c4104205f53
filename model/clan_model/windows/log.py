"""One home's readings, sorted by sensor and time. Windows are a pure function of this log."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from clan_model.core.arrays import TIME_BITS, TIME_MASK, Flags, Floats, Ints, pack, preceding
from clan_model.core.stored import Stored
from clan_model.events.kit import Kit
from clan_model.events.layout import UNAVAILABLE
from clan_model.events.readings import Readings
from clan_model.events.sensor_map import SensorMap


def settle_ties(key: Ints, reading: Floats, binary: Flags) -> Floats:
    """Reads "on" and "off" with the same time stamp as a flip and back, whichever of them arrived first.

    That is how bundles of format 1, and carried devices, read them.
    """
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

    def add(self, key: Ints, reading: Floats, kit: Kit | None = None) -> None:
        """The result depends neither on repeats among the readings nor on their order.

        The exception is a switch in a `kit`, whose readings with one time stamp stay in their order of arrival.
        """
        held = len(self.key)
        key, reading = np.concatenate([self.key, key]), np.concatenate([self.reading, reading])
        order = np.argsort(key, kind="stable")
        key, reading = key[order], reading[order]
        if (key[1:] == key[:-1]).any():
            # Of repeats, the one that the log held is kept, or else the last.
            ranked = np.lexsort((np.where(order < held, -len(key), -order), reading, key))
            reading, order = reading[ranked], order[ranked]
            fresh = np.concatenate([[True], (key[1:] != key[:-1]) | (reading[1:] != reading[:-1])])
            key, reading, order = key[fresh], reading[fresh], order[fresh]
            if kit and kit.layout.is_mapped:
                reading = reading[np.lexsort((order * kit.is_binary[key >> TIME_BITS], key))]
        self.key, self.reading = key, reading

    def make_room(self, sensors: int) -> None:
        """For sensors that have joined the home's kit."""
        if (count := sensors - int(self.key[-1] >> TIME_BITS) - 1) > 0:
            self.key = np.append(self.key, pack(np.arange(sensors - count, sensors), 0))
            self.reading = np.append(self.reading, np.full(count, np.nan, np.float32))

    def holds(self, key: Ints, reading: Floats) -> Flags:
        first = np.minimum(np.searchsorted(self.key, key), len(self.key) - 1)
        last = np.searchsorted(self.key, key, "right") - 1
        found: Flags = (self.key[last] == key) & ((self.reading[first] == reading) | (self.reading[last] == reading))
        return found

    def newest_ms(self) -> Ints:
        """For each sensor."""
        times = self.time_ms
        return times.compress(np.roll(times == 0, -1))

    def has_heard(self) -> Flags:
        """For each sensor, whether it has ever reported."""
        return np.asarray(~np.isnan(self.reading.compress(np.roll(self.time_ms == 0, -1))))

    def forget_before(self, time_ms: int, kit: Kit) -> int:
        """Drops older entries, carrying each sensor's last reading into its opening entry. Gives the latest's time.

        An old entry stays if its time still matters, as that of an `on` which is to run out does.
        """
        times = self.time_ms
        old = (times < time_ms) & (times > 0)
        if not old.any():
            return 0
        latest_ms, key, reading = int(times[old].max()), self.key, self.reading
        if kit.layout.is_mapped:
            if (lost := reading == UNAVAILABLE).any():
                fresh = ~(old & lost & preceding(lost) & kit.is_binary[key >> TIME_BITS])
                key, reading, old = key[fresh], reading[fresh], old[fresh]
            lasts = np.flatnonzero(old[:-1] & ~old[1:])
            lasts = np.append(lasts, len(old) - 1) if old[-1] else lasts
            old[lasts[kit.is_timed(key[lasts] >> TIME_BITS, reading[lasts])]] = False
            carried = reading
        else:
            carried = settle_ties(key, reading, kit.is_binary[self.sensor])
        # Old entries come straight after their sensor's opening, so each kept entry takes the last before the next.
        kept = np.flatnonzero(~old)
        last = np.append(kept[1:], len(key)) - 1
        self.key, self.reading = key[kept], np.where(last > kept, carried[last], reading[kept])
        return latest_ms

    def renumbered(self, new_index: Ints, sensors: int) -> "EventLog":
        """The log for another layout. `new_index` is -1 for sensors that it lacks."""
        log = EventLog.empty(sensors)
        sensor, times = new_index[self.sensor], self.time_ms
        opening, later = (sensor >= 0) & (times == 0), (sensor >= 0) & (times > 0)
        log.reading[sensor[opening]] = self.reading[opening]
        log.add(pack(sensor[later], times[later]), self.reading[later])
        return log


def joined(logs: Sequence[EventLog], sensors: int | Ints) -> tuple[Ints, Floats]:
    """The keys and readings of all, with each log's sensors numbered on from the last's. `sensors` is how many."""
    key = np.concatenate([log.key for log in logs])
    firsts = np.cumsum(np.broadcast_to(sensors, len(logs))) - sensors
    key += np.repeat(pack(firsts, 0), [len(log.key) for log in logs])
    return key, np.concatenate([log.reading for log in logs])


def log_of(read: Readings, rows: Ints, sensors: SensorMap) -> tuple[EventLog, Kit]:
    """The log of these usable events of one home, and the kit that it numbers."""
    kit = read.number_own(rows, Kit(read.layout, sensors))
    log = EventLog.empty(len(kit.sensors))
    log.add(*read.entries(rows[read.sensor[rows] >= 0])[:2], kit)
    return log, kit
