"""What sensors' behaviour shows that their names do not: which door leads outside, and what runs on a timer."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np
from msgspec import field

from clan_model.care.presence import Presence, Use
from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, HOUR_MS, LATEST_MS, MINUTE_MS, SECOND_MS
from clan_model.events.kit import Kit
from clan_model.events.layout import SWITCHES
from clan_model.events.sensor_map import SensorMap
from clan_model.windows.log import EventLog
from clan_model.windows.signals import Signals

_OUTING_MS = range(20 * MINUTE_MS, 6 * HOUR_MS)
"""A longer quiet behind a door may be a night in a room that has no sensor."""
_OUTINGS = 3
_FIRST_MS = 5 * SECOND_MS
"""A door's report may come this long after that of a sensor which saw it open."""

_LONGEST_CYCLE_MS = 3 * HOUR_MS
_ROUND_THE_CLOCK_MS = 20 * HOUR_MS
"""Nobody keeps up an even pace through a day and a night."""
_PUNCTUAL_MS = 2 * MINUTE_MS
_PUNCTUAL_FOR_MS = 4 * DAY_MS
_MOST_A_DAY = 8


class Rhythm(Stored, array_like=True):
    """Of one sensor's starts. A timer either cycles evenly, or keeps to the same times each day."""

    period_ms: int = 0
    even_ms: int = 0
    """For how long it has cycled evenly, less a fine for each uneven cycle."""
    punctual_ms: int = 0
    """Since when each start has been a day after another."""
    starts_ms: list[int] = []
    """The last few."""

    def take(self, start_ms: int, was_timer: bool) -> bool:
        """Says whether it is a timer."""
        cycle_ms = start_ms - self.starts_ms[-1] if self.starts_ms else DAY_MS
        if cycle_ms <= _LONGEST_CYCLE_MS and self.period_ms / 2 <= cycle_ms <= 2 * self.period_ms:
            self.even_ms = min(self.even_ms + cycle_ms, 2 * DAY_MS)
        else:
            self.even_ms = max(0, min(self.even_ms // 2, self.even_ms - 2 * cycle_ms))
        self.period_ms = (3 * self.period_ms + min(cycle_ms, 4 * self.period_ms)) // 4 if self.even_ms else cycle_ms
        at = bisect_left(self.starts_ms, start_ms - DAY_MS - _PUNCTUAL_MS)
        if at == len(self.starts_ms) or self.starts_ms[at] > start_ms - DAY_MS + _PUNCTUAL_MS:
            self.punctual_ms = start_ms
        self.starts_ms = [*self.starts_ms[1 - _MOST_A_DAY :], start_ms]
        needed_ms = _ROUND_THE_CLOCK_MS // 4 if was_timer else _ROUND_THE_CLOCK_MS
        return self.even_ms >= needed_ms or start_ms - self.punctual_ms >= _PUNCTUAL_FOR_MS


class Behaviour(Stored, omit_defaults=True):
    """One home's evidence. Its verdicts go into the home's map."""

    presence: Presence = field(default_factory=Presence)
    last_door: str = ""
    outings: dict[str, int] = {}
    """By door: how often nothing moved between one use of it and the next."""
    rhythms: dict[str, Rhythm] = {}
    counted_ms: int = 0

    def take(self, uses: Sequence[Use], sensors: SensorMap) -> bool:
        """Takes one minute's uses of switches, and moves `presence` on. Says whether the map has changed."""
        is_changed = False
        if uses[-1].last_ms > self.counted_ms:
            self.counted_ms = uses[-1].last_ms
            for use in uses:
                info = use.sensor
                if info.may_be_exit:
                    is_changed |= self._follow_door(use, uses, sensors)
                elif (info.may_be_timer or info.thing == "timer") and use.starts:
                    is_changed |= self._follow_rhythm(use, sensors)
        self.presence.take(uses)
        return is_changed

    def _follow_door(self, use: Use, uses: Sequence[Use], sensors: SensorMap) -> bool:
        name, left_by, left_ms = use.sensor.sensor, self.last_door, self.presence.door_ms
        self.last_door = name
        is_first = use.first_ms <= min(each.first_ms for each in uses) + _FIRST_MS
        if name != left_by or not is_first or use.first_ms - left_ms not in _OUTING_MS:
            return False
        self.outings[name] = self.outings.get(name, 0) + 1
        if self.outings[name] < _OUTINGS:
            return False
        sensors.own.learnt[name] = "exit"
        return True

    def _follow_rhythm(self, use: Use, sensors: SensorMap) -> bool:
        name, learnt = use.sensor.sensor, sensors.own.learnt
        was_timer = learnt.get(name) == "ignore"
        is_timer = self.rhythms.setdefault(name, Rhythm()).take(use.last_ms, was_timer)
        if is_timer:
            learnt[name] = "ignore"
        elif was_timer:
            del learnt[name]
        return is_timer != was_timer


def behaviour_in(log: EventLog, kit: Kit, until_ms: int = LATEST_MS) -> Behaviour:
    """What a home that began with this log would have by then. Its verdicts go into the kit's map."""
    behaviour, sensors, times = Behaviour(), kit.sensor_map, log.time_ms
    ends = np.unique(np.minimum((times[times > 0] // MINUTE_MS + 1) * MINUTE_MS, until_ms))
    used = Signals([log], kit.layout, [kit]).used(np.zeros_like(ends), ends)
    for _, minute in groupby((use for use in used if kit.sensors[use[1]].kind in SWITCHES), itemgetter(0)):
        behaviour.take([Use(sensors[kit.sensors[use[1]].name], *use[2:]) for use in minute], sensors)
    return behaviour
