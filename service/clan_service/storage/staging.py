"""Events on their way to the archive. They are saved with the checkpoint that took them, so a crash loses none."""

import asyncio
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain
from typing import Self

import msgspec
import numpy as np
import polars as pl
from msgspec import Struct

from clan_model.core import DAY_MS, LATEST_MS, Flags, to_ms
from clan_model.events import Event, Events, Names, read_value, without_coordinates
from clan_service.storage.archive import COLUMNS, Archive, folder_name, tidied
from clan_service.storage.damage import read_or_report
from clan_service.storage.keys import under
from clan_service.storage.queries import find_view
from clan_service.storage.stores.base import Store, entries

_ROW = np.dtype([("home", "<i4"), ("sensor", "<i4"), ("word", "<i4"), ("time", "<i8"), ("number", "<f8")])
_WEEK_EVENTS = 300_000
_masked = lru_cache(maxsize=4_096)(without_coordinates)


class Page(Struct, tag="page.1", array_like=True):
    """One delivery's events, as columns."""

    homes: list[str]
    sensors: list[str]
    words: list[str]
    rows: bytes

    @classmethod
    def of(cls, events: Events) -> Self:
        rows = np.empty(len(events), _ROW)
        rows["home"], rows["sensor"], rows["word"] = events.home.codes, events.sensor.codes, events.word.codes
        rows["time"], rows["number"] = events.time_ms, events.number
        # Fixes have become speeds by now, but a sensor of any name may put coordinates in its text.
        words = list(map(_masked, events.word.names))
        return cls(list(events.home.names), list(events.sensor.names), words, rows.tobytes())

    def __len__(self) -> int:
        return len(self.rows) // _ROW.itemsize

    def only(self, kept: Flags) -> "Page":
        """It keeps no name of the other rows."""
        rows = np.frombuffer(self.rows, _ROW)[kept]
        columns = ("home", self.homes), ("sensor", self.sensors), ("word", self.words)
        home, sensor, word = (Names.of(Names(names, rows[field]).tolist()) for field, names in columns)
        return Page.of(Events(home, sensor, rows["time"], rows["number"], word))

    def without(self, homes: set[str]) -> "Page":
        return self.only(np.array([home not in homes for home in self.homes])[np.frombuffer(self.rows, _ROW)["home"]])


class ArchiveState(Struct, tag="archive.1", array_like=True):
    """As one shard last found it."""

    erasing: list[str] = []
    """The folders of deleted homes, until their files are gone."""
    problem: str | None = None
    identity: str = ""
    size: int = 0
    time_ms: int = 0


read_pages = msgspec.msgpack.Decoder(list[Page]).decode
read_state = msgspec.msgpack.Decoder(ArchiveState).decode


def as_table(pages: Sequence[Page]) -> pl.DataFrame:
    rows, lengths = np.frombuffer(b"".join(page.rows for page in pages), _ROW), list(map(len, pages))

    def column(field: str, names: list[list[str]]) -> pl.Series:
        counts = np.array(list(map(len, names)), np.int64)
        firsts = np.repeat(np.cumsum(counts) - counts, lengths)
        return pl.Series(field, list(chain.from_iterable(names)), pl.String).gather(rows[field] + firsts)

    number = pl.Series(rows["number"], nan_to_null=True).cast(pl.String).str.strip_suffix(".0")
    return pl.select(
        column("home", [page.homes for page in pages]),
        column("sensor", [page.sensors for page in pages]),
        time=pl.Series(rows["time"]).cast(COLUMNS["time"]),
        value=number.fill_null(column("word", [page.words for page in pages]).replace("", None)),
    )


def as_events(table: pl.DataFrame) -> Events:
    values = {text: text and read_value(text) for text in table["value"].unique()}
    rows = table.with_columns(pl.col("time").dt.epoch("ms")).iter_rows()
    events: list[Event] = [(home, sensor, time_ms, values[text]) for home, sensor, time_ms, text in rows]
    return Events.of(events)


async def find_states(store: Store) -> list[ArchiveState]:
    found = [read_or_report(read_state, *entry) async for entry in entries(store, *under("archive"))]
    return [state for state in found if state]


async def is_erasing(store: Store, home: str) -> bool:
    return any(folder_name(home) in state.erasing for state in await find_states(store))


async def find_events(
    store: Store, archive: Archive, home: str, most: int, start_ms: int = 0, end_ms: int = LATEST_MS
) -> pl.DataFrame:
    """A home's events in that time, as the archive has them, or the latest `most` of them."""
    staged = [entry async for entry in entries(store, *under("staged"))]
    files: Iterable[pl.DataFrame] = () if await is_erasing(store, home) else archive.read(home)
    is_wanted = (pl.col("home") == home) & pl.col("time").dt.epoch("ms").is_between(start_ms, end_ms, "left")

    def read() -> pl.DataFrame:
        pages = [page for entry in staged for page in read_or_report(read_pages, *entry) or () if home in page.homes]
        found = [as_table(pages).filter(is_wanted)]
        for table in files:
            found.append(table.filter(is_wanted))
            if sum(map(len, found)) > 2 * most:
                found = [tidied(pl.concat(found[::-1])).tail(most)]
        return tidied(pl.concat(found[::-1])).tail(most)

    return await asyncio.to_thread(read)


async def find_week(store: Store, archive: Archive, home: str) -> Events:
    """The home's last, on which carers try a rule."""
    last = (await find_view(store, home)).last_event
    start_ms = to_ms(last) - 7 * DAY_MS if last else 0
    return await asyncio.to_thread(as_events, await find_events(store, archive, home, _WEEK_EVENTS, start_ms))
