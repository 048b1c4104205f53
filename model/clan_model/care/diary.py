"""A home's signs of life since the day before yesterday, from which its days' rows are worked out.

A row is final only when the next day has ended too: by then its evening's sleep and outing are over, and late events
have come.
"""

import zlib
from collections.abc import Mapping, Sequence
from datetime import date, time, timedelta

import numpy as np

from clan_model.care.hearing import Hearing
from clan_model.care.measures import Measurer, minute_at
from clan_model.care.signs import EXIT, INTO_BED, KITCHEN, LONE, OUT_OF_BED, PLACES, Signs, bits_of, place_of
from clan_model.core.arrays import Ints
from clan_model.core.messages import DayRow
from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, MINUTE_MS, Span, to_datetime, zone_named
from clan_model.events.sensor_map import SensorInfo

KEPT_ROWS = 400

_LOOSE = 48
"""So many minutes gather before they are packed. The diary is saved with every window, so it must be small."""
_KEPT_EARLIER = 4
"""Of the signs before what is needed, which may show that the resident had gone out."""
_BED_TRUSTED = 24 * 60
"""Minutes. A bed's sensor that has said nothing for longer may have failed."""
_DAY = timedelta(days=1)
_AFTERNOON = time(16)


def _minute(end_ms: int) -> int:
    """That which most of a window's last minute lies in."""
    return (end_ms - MINUTE_MS // 2) // MINUTE_MS


class Diary(Stored, omit_defaults=True):
    timezone: str = "UTC"
    began: int = 0
    """The minute from which the home has been heard."""
    first_day: date | None = None
    """The first whose row is not final."""
    places: int = 0
    """Where the home's sensors have seen someone, and still could."""
    knows_exit: bool = False
    outages: list[Span] = []
    """Of the whole facility."""
    packed: bytes = b""
    """The steps from each sign's minute to the next, and then their bits, as compressed int32."""
    loose: dict[int, int] = {}

    def begin(self, time_ms: int) -> None:
        self.began = _minute(time_ms)
        self.first_day = self._day_at(time_ms // MINUTE_MS)

    def follow(self, timezone: str, outages: list[Span]) -> None:
        self.timezone = timezone
        if outages and self.first_day:
            since_ms = minute_at(self.first_day, time(), zone_named(timezone)) * MINUTE_MS - DAY_MS
            self.outages = [span for span in outages if span[1] > since_ms]

    def note(self, time_ms: int, people: Sequence[SensorInfo], is_on: Mapping[str, bool]) -> None:
        """Takes the sensors that showed a person in the minute before that time. It may come again, or late."""
        self.knows_exit = self.knows_exit or any(sensor.type == "exit" for sensor in people)
        self.loose[_minute(time_ms)] = bits = bits_of(people, is_on, self.knows_exit)
        self.places |= bits & PLACES
        if len(self.loose) >= _LOOSE:
            self._pack(self._table())

    def turn_day(self, home: str, hearing: Hearing, time_ms: int) -> tuple[list[DayRow], DayRow | None]:
        """Takes a day's first minute. Gives the rows that are now final, and the last day's as it stands."""
        today = self._day_at(time_ms // MINUTE_MS)
        rows = [row for row in self.rows(home, hearing, time_ms) if row.date < today]
        if not rows:
            return [], None
        self.first_day = rows[-1].date
        signs, cut = self._signs(), minute_at(self.first_day - _DAY, _AFTERNOON, zone_named(self.timezone))
        earlier = [sign for sign in signs if sign[0] < cut]
        believed = [sign for sign in earlier if not sign[1] & LONE][-_KEPT_EARLIER:]
        beds = [sign for sign in earlier if sign[1] & (INTO_BED | OUT_OF_BED) and sign[0] > cut - _BED_TRUSTED]
        kept = sorted({*believed, *beds[-1:], *earlier[-1:]}) + signs[len(earlier) :]
        self._pack(np.array(kept, np.int64).reshape(-1, 2).T)
        return rows[:-1], rows[-1]

    def keep_to(self, sensors: Sequence[SensorInfo], hearing: Hearing) -> None:
        """Forgets the places that none of these sensors can watch now."""
        self.knows_exit = self.knows_exit and any(sensor.type == "exit" for sensor in sensors)
        places = 0
        for sensor in sensors:
            place, fault = place_of(sensor, self.knows_exit), hearing.faults.get(sensor.sensor)
            # A resident may well stop cooking or going out, and those are the days that must show it.
            if not fault or (fault == "silent" and place in (KITCHEN, EXIT)):
                places |= place
        self.places &= places

    def rows(self, home: str, hearing: Hearing, until_ms: int) -> list[DayRow]:
        """Of the days that are not final, as far as that time."""
        if not self.first_day:
            return []
        signs, until = self._signs(), _minute(until_ms) + 1
        unheard = [(0, self.began), *((gap.start_ms // MINUTE_MS, gap.end_ms // MINUTE_MS) for gap in hearing.gaps)]
        if not hearing.patience_ms:
            for start_ms, end_ms in self.outages:  # One of many homes counts only for as long as it silenced this one.
                start, end = start_ms // MINUTE_MS, end_ms // MINUTE_MS
                unheard.append((start, next((minute for minute, _ in signs if start < minute < end), end)))
        measurer = Measurer(signs, unheard, hearing.patience_ms > 0, self.places, until, zone_named(self.timezone))
        last = self._day_at(until)
        count = min((last - self.first_day).days + 1, KEPT_ROWS)
        rows = [measurer.row(home, last - back * _DAY) for back in range(count)][::-1]
        return [row for row in rows if row.quarter_hours.strip("-")]

    def _day_at(self, minute: int) -> date:
        return to_datetime(minute * MINUTE_MS).astimezone(zone_named(self.timezone)).date()

    def _table(self) -> Ints:
        """Minutes and bits x all that were noted, in the order of their noting."""
        table = np.frombuffer(zlib.decompress(self.packed) if self.packed else b"", "<i4").reshape(2, -1)
        loose = np.array([list(self.loose), list(self.loose.values())], np.int64)
        return np.concatenate([[table[0].cumsum(), table[1]], loose], axis=1)

    def _signs(self) -> Signs:
        return sorted(dict(zip(*self._table().tolist(), strict=True)).items())

    def _pack(self, table: Ints) -> None:
        table[0, 1:] = np.diff(table[0])
        self.packed, self.loose = zlib.compress(table.astype("<i4").tobytes(), 1), {}
