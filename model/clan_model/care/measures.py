"""Works out a day's row from a home's signs of life. Times and lengths are in minutes."""

from bisect import bisect_left
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Any
from zoneinfo import ZoneInfo

from clan_model.care.nights import AWAKE, find_night, minutes_of, without_strays
from clan_model.care.outings import find_outings
from clan_model.care.signs import BATHROOM, BEDROOM, EXIT, KITCHEN, PLACES, Signs
from clan_model.core.messages import DayRow
from clan_model.core.times import MINUTE_MS, Span, to_datetime, to_ms

LONG_GAP = 60
"""A count of none means nothing in a day that went unheard for this long, and nor does such a night."""
LONGEST_QUIET = 14 * 60
"""With no heartbeat, a longer quiet at home cannot be told from a hub that is off."""

_EVENING, _NOON = time(18), time(12)
_ONE_VISIT = 10
"""Signs in a room that are no further apart are one visit."""
_QUARTER = 15
_QUARTERS = 96
_DAY = timedelta(days=1)


def minute_at(day: date, clock: time, zone: ZoneInfo) -> int:
    return to_ms(datetime.combine(day, clock, zone)) // MINUTE_MS


def _marked(spans: list[Span], start: int, end: int) -> bytearray:
    """1 for each minute from `start` that lies in any of them."""
    marks = bytearray(end - start)
    for first, last in spans:
        if (length := min(last, end) - max(first, start)) > 0:
            at = max(first, start) - start
            marks[at : at + length] = b"\1" * length
    return marks


class Measurer:
    """`places` are those that the home's sensors can see. Nothing is known from `until` on."""

    def __init__(
        self, signs: Signs, unheard: list[Span], has_heartbeat: bool, places: int, until: int, zone: ZoneInfo
    ) -> None:
        self._places, self._until, self._zone = places, until, zone
        self._outings = find_outings(signs, until)
        self._signs = without_strays(signs)
        for left, back in self._outings:
            del self._signs[self._index(left + 1) : self._index(back)]
        self._unheard = list(unheard)
        if not has_heartbeat:
            for start, end in pairwise([*(minute for minute, _ in signs), until]):
                if end - start > LONGEST_QUIET and not any(left <= start < back for left, back in self._outings):
                    self._unheard.append((start + 1, end))
        self._nights: dict[date, list[Span]] = {}

    def _index(self, minute: int) -> int:
        return bisect_left(self._signs, (minute, 0))

    def _between(self, start: int, end: int) -> Signs:
        return self._signs[self._index(start) : self._index(end)]

    def _night(self, day: date) -> list[Span]:
        """One that goes on ends at `until`."""
        if day not in self._nights:
            evening, latest = (minute_at(each, _EVENING, self._zone) for each in (day - _DAY, day))
            signs = self._between(evening - LONG_GAP, latest)
            if self._until <= latest:
                signs.append((self._until, 0))
            self._nights[day] = find_night(signs, evening, minute_at(day, _NOON, self._zone))
        return self._nights[day]

    def _night_measures(self, day: date) -> dict[str, Any]:
        if not self._places & BEDROOM or not (sleeps := self._night(day)):
            return {}
        (start, _), (_, end) = sleeps[0], sleeps[-1]
        if sum(_marked(self._unheard, start - LONG_GAP, end + LONG_GAP)) >= LONG_GAP / 2:
            return {}
        found: dict[str, Any] = {"went_to_bed": to_datetime(start * MINUTE_MS)}
        if self._until - end < AWAKE:  # They may yet go back to bed.
            return found
        found |= {"got_up": to_datetime(end * MINUTE_MS), "sleep_minutes": minutes_of(sleeps)}
        if self._places & BATHROOM:
            times_up = (self._between(woke, slept + 1) for (_, woke), (slept, _) in pairwise(sleeps))
            found["night_bathroom_visits"] = sum(any(bits & BATHROOM for _, bits in up) for up in times_up)
        return found

    def _visits(self, room: int, start: int, end: int) -> int:
        minutes = [minute for minute, bits in self._between(start - _ONE_VISIT, end) if bits & room]
        return sum(minute >= start and minute - last > _ONE_VISIT for last, minute in pairwise([0, *minutes]))

    def row(self, home: str, day: date) -> DayRow:
        start, end = (minute_at(each, time(), self._zone) for each in (day, day + _DAY))
        known = max(start, min(end, self._until))
        signs, unheard = self._between(start, known), _marked(self._unheard, start, known)
        for minute, _ in signs:
            unheard[minute - start] = 0
        asleep = _marked([*self._night(day), *self._night(day + _DAY)], start, known)
        out = _marked(self._outings, start, known)
        if missed := unheard.count(1):
            out = bytearray(is_out > is_unheard for is_out, is_unheard in zip(out, unheard, strict=True))
        counts = {
            "bathroom_visits": (BATHROOM, self._visits(BATHROOM, start, known)),
            "kitchen_visits": (KITCHEN, self._visits(KITCHEN, start, known)),
            "outings": (EXIT, sum(start <= left < known for left, _ in self._outings)),
            "minutes_out": (EXIT, out.count(1)),
            "active_minutes": (PLACES & ~EXIT, sum(not asleep[minute - start] for minute, _ in signs)),
        }
        is_heard = missed < min(LONG_GAP, known - start)
        told = self._night_measures(day)
        told |= {name: count for name, (seen, count) in counts.items() if self._places & seen and (count or is_heard)}
        return DayRow(
            home=home,
            date=day,
            **told,
            covered_minutes=known - start - missed,
            timezone=self._zone.key,
            is_complete=known == end,
            quarter_hours=self._by_the_clock(_letters(signs, start, unheard, out, asleep), start, end),
        )

    def _by_the_clock(self, letters: list[str], start: int, end: int) -> str:
        """An hour that comes twice is shown as it was the second time."""
        if end - start == _QUARTERS * _QUARTER:
            return "".join(letters).ljust(_QUARTERS, "-")
        placed = ["-"] * _QUARTERS
        for at, letter in enumerate(letters):
            clock = to_datetime((start + at * _QUARTER) * MINUTE_MS).astimezone(self._zone)
            placed[(clock.hour * 60 + clock.minute) // _QUARTER] = letter
        return "".join(placed)


def _letters(signs: Signs, start: int, unheard: bytearray, out: bytearray, asleep: bytearray) -> list[str]:
    """One for each quarter of an hour. A visit of a minute shows, since a night's visits are what is looked for."""
    seen = [0] * -(-len(unheard) // _QUARTER)
    for minute, bits in signs:
        seen[(minute - start) // _QUARTER] |= bits
    letters = []
    for at, bits in enumerate(seen):
        first, last = at * _QUARTER, min((at + 1) * _QUARTER, len(unheard))
        half = (last - first) / 2
        if bits & (BATHROOM | KITCHEN):
            letters.append("B" if bits & BATHROOM else "K")
        elif not bits and unheard.count(1, first, last) > half:
            letters.append("?")
        elif out.count(1, first, last) > half:
            letters.append("O")
        elif asleep.count(1, first, last) > half:
            letters.append("S")
        else:
            letters.append("A" if bits else "R")
    return letters
