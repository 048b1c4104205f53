"""Reads a home's days: those that are final from their own entries, and the last two from the home's state."""

from datetime import date
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from clan_model.care import KEPT_ROWS, MEASURES, Usual, measures_of, usual_of
from clan_model.core import DayRow
from clan_model.engine import load_home
from clan_service.storage.damage import read_or_report
from clan_service.storage.keys import key, under
from clan_service.storage.stores.base import Store

USUAL_DAYS = 90

_read_row = msgspec.json.Decoder(DayRow).decode


class DayList(Struct):
    days: list[DayRow]
    usual: Annotated[
        dict[str, Usual | None],
        Meta(
            description=f"By measure, over the last {USUAL_DAYS} whole days up to `until`; null with fewer than 7. "
            "Times are in minutes by the clock from the date's midnight."
        ),
    ]


async def find_recent(store: Store, home: str) -> list[DayRow]:
    """Yesterday and today, which are not final."""
    (shard,) = await store.get([key("shard", home)])
    if shard is None:
        return []
    (state,) = await store.get([name := key("state", int(shard), home)])
    return read_or_report(lambda data: load_home(data, None).recent_days(), name, state) or []


async def _rows(store: Store, home: str) -> list[DayRow]:
    # The state is read first, so that a day which becomes final in between is found twice and not lost.
    rows = {row.date: row for row in await find_recent(store, home)}
    for name, stored in await store.scan(*under("day", home), KEPT_ROWS, backwards=True):
        if row := read_or_report(_read_row, name, stored):
            rows[row.date] = row
    return [rows[day] for day in sorted(rows)[-KEPT_ROWS:]]


async def find_days(store: Store, home: str, first: date, last: date) -> DayList:
    rows = [row for row in await _rows(store, home) if row.date <= last]
    whole = [measures for row in rows if (measures := measures_of(row))][-USUAL_DAYS:]
    return DayList([row for row in rows if row.date >= first], {name: usual_of(whole, name) for name in MEASURES})
