"""What is kept of each of a home's recent days. Its habits are worked out from these."""

import math
from datetime import date
from statistics import median

import msgspec
from msgspec import field

from clan_model.care.movement import Mark
from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, MINUTE_MS, to_datetime

KEPT_DAYS = 28
LEAST_DAYS = 7
"""Before there are this many, habits are assumed rather than learnt."""
LONG_PAUSE_MS = 40 * MINUTE_MS
QUARTERS = ("night", "morning", "afternoon", "evening")

_QUARTER_MS = DAY_MS // len(QUARTERS)
_UNLIKELY = 0.003
_BUSY_MINUTES = 5
"""What was used this much on every day is missed after one day."""


class Pauses(Stored):
    counts: dict[str, dict[int, int]] = {}
    """By the place and the hour in which they began."""
    long: list[tuple[str, int, int, int]] = []
    """The place, hour and minutes of each long one, and the limit in minutes if it went beyond that."""

    def add(self, since: Mark, length_ms: int, limit_ms: int) -> None:
        own = self.counts.setdefault(since.place, {})
        own[since.hour] = own.get(since.hour, 0) + 1
        if length_ms >= LONG_PAUSE_MS:
            self.long.append((since.place, since.hour, min(length_ms, DAY_MS) // MINUTE_MS, limit_ms // MINUTE_MS))


class Day(Stored):
    number: int = 0
    """In local time, counted from 1970."""
    quiet: Pauses = field(default_factory=Pauses)
    """Between signs of life at home."""
    stays: Pauses = field(default_factory=Pauses)
    """Between signs of someone who is up and about."""
    outings: list[tuple[int, int]] = []
    """The hour in which each began, and its minutes."""
    use: dict[str, list[int]] = {}
    """By sensor, the minutes of each quarter of the day in which it was used."""
    ordinary: bool = True
    """No silence or long gap touched it, and it was heard from its start."""
    measures: dict[str, int] = {}
    """Of its row, once it has ended."""

    @property
    def date(self) -> date:
        return to_datetime(self.number * DAY_MS).date()

    def minutes(self, sensor: str) -> int:
        return sum(self.use.get(sensor, ()))

    def outings_near(self, hour: int, hours: int) -> list[int]:
        """The minutes of those that began within `hours` of this hour."""
        return [minutes for at, minutes in self.outings if min((at - hour) % 24, (hour - at) % 24) <= hours]

    def count_use(self, sensors: list[str], local_ms: int) -> None:
        quarter = local_ms % DAY_MS // _QUARTER_MS
        for sensor in sensors:
            self.use.setdefault(sensor, [0] * len(QUARTERS))[quarter] += 1


_read_days = msgspec.msgpack.Decoder(list[Day]).decode


class Habits(Stored):
    packed_days: bytes = msgspec.msgpack.encode([])
    """As objects they would be most of a home's memory, and they are seldom read."""

    def days(self) -> list[Day]:
        return _read_days(self.packed_days)

    def add(self, day: Day) -> list[Day]:
        """Gives the days that are now kept."""
        days = [*self.days()[1 - KEPT_DAYS :], day]
        self.packed_days = msgspec.msgpack.encode(days)
        return days


def days_to_miss(minutes: list[int]) -> int:
    """After how many days without use something with these days of use is missed."""
    if min(minutes) >= _BUSY_MINUTES:
        return 1
    chance_of_none = (minutes.count(0) + 1) / (len(minutes) + 2)
    return math.ceil(math.log(_UNLIKELY) / math.log(chance_of_none))


def lived_in(days: list[Day]) -> list[Day]:
    """The ordinary days on which someone was at home for much of the time."""
    totals = [(day, sum(map(sum, day.use.values()))) for day in days if day.ordinary and day.use]
    usual = median(total for _, total in totals) if totals else 0
    return [day for day, total in totals if total >= usual / 2]
