"""A week of each home's sensor events, on which carers try a rule before they save it.

Events gather in memory and are stored a quarter of an hour at a time, so a crash loses that much of this history.
"""

import zlib
from collections.abc import Container, Iterable
from typing import Literal

import msgspec

from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS
from clan_model.events import Block, Event
from clan_service.storage.damage import read_or_report
from clan_service.storage.keys import key, under
from clan_service.storage.stores.base import Store
from clan_service.storage.writer import StoreWriter

KEPT_MS = 7 * DAY_MS

_PAGE_MS = 3 * HOUR_MS
_PAGE_EVENTS = 5_000
_GATHER_MS = 15 * MINUTE_MS
_GATHER_EVENTS = 500

_Row = tuple[int, str, float | str | None]
_read_versioned = msgspec.msgpack.Decoder(tuple[Literal[1], list[_Row]]).decode


def _read_page(data: bytes) -> list[_Row]:
    return _read_versioned(zlib.decompress(data))[1]


def _thinned(rows: list[_Row]) -> list[_Row]:
    """A sensor keeps one reading a minute, and each change between on and off."""
    kept: dict[object, _Row] = {}
    for row in rows:
        time_ms, sensor, value = row
        is_reading = isinstance(value, float) and value not in (0, 1)
        kept[(sensor, time_ms // MINUTE_MS) if is_reading else row] = row
    return list(kept.values())[:_PAGE_EVENTS]


class History:
    def __init__(self, store: Store, writer: StoreWriter) -> None:
        self._store, self._writer = store, writer
        self._gathered: dict[str, list[_Row]] = {}
        self._due: set[str] = set()

    def add(self, events: Iterable[Event]) -> None:
        for home, sensor, time_ms, value in events:
            if not isinstance(value, Block):
                rows = self._gathered.setdefault(home, [])
                rows.append((time_ms, sensor, value))
                if len(rows) >= _GATHER_EVENTS or abs(time_ms - rows[0][0]) >= _GATHER_MS:
                    self._due.add(home)

    def forget(self, homes: Iterable[str]) -> None:
        for home in homes:
            self._gathered.pop(home, None)
            self._due.discard(home)

    async def save(self, homes: Container[str], now_ms: int) -> None:
        """`homes` are those that the shard has room for."""
        pages: dict[tuple[str, int], list[_Row]] = {}
        for home in self._due:
            for row in self._gathered.pop(home):
                if home in homes:
                    pages.setdefault((home, row[0] - row[0] % _PAGE_MS), []).append(row)
        self._due = set()
        names = [key("history", *page) for page in pages]
        stored = await self._store.get(names) if names else []
        for name, ((home, _), fresh), old in zip(names, pages.items(), stored, strict=True):
            rows = _thinned((read_or_report(_read_page, name, old) or []) + fresh)
            data = zlib.compress(msgspec.msgpack.encode((1, rows)), 1)
            self._writer.add_history(home, name, data, now_ms + min(KEPT_MS, self._writer.retention_ms), old is None)


async def find_history(store: Store, home: str) -> list[Event]:
    """Its last week."""
    pages = await store.scan(*under("history", home), KEPT_MS // _PAGE_MS, backwards=True)
    rows = [row for name, data in pages[::-1] for row in read_or_report(_read_page, name, data) or ()]
    newest_ms = max((row[0] for row in rows), default=0)
    return [(home, sensor, time_ms, value) for time_ms, sensor, value in rows if time_ms > newest_ms - KEPT_MS]
