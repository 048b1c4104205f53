"""Takes a shard's events to the archive, and its deleted homes out of the archive and the service's own bundles.

The files are written by a thread that no checkpoint waits for, so a slow or full disk delays no alert.
"""

import asyncio
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import msgspec
import numpy as np
from msgspec.structs import replace

from clan_model.core import HOUR_MS, MINUTE_MS, SECOND_MS, Rejection, to_ms
from clan_model.engine import Home
from clan_model.events import Events
from clan_service.core.errors import Fenced
from clan_service.core.files import locked
from clan_service.core.health import cause_of
from clan_service.storage.archive import folder_name
from clan_service.storage.damage import read_or_report
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.staging import ArchiveState, Page, as_table, read_pages, read_state
from clan_service.storage.stores.base import Lease, Store, entries
from clan_service.stream.context import Context

_GATHER_MS = MINUTE_MS
_GATHER_EVENTS = 100_000
_MOST_STAGED = 1_000_000
"""Further events are not archived until these have been. A stopped archive keeps only `_GATHER_EVENTS`."""
_BEHIND = "the archive has fallen behind and is missing events, while alerts go on"
_RETRY_MS = 5 * SECOND_MS
_LAST_WRITE_S = 5
_MISDATED = ("late", "future", "limit")
"""An event that is refused for its sensor or its value is kept, since the next bundle may learn to read it."""


class Archiving:
    def __init__(self, context: Context, store: Store, lease: Lease) -> None:
        self._context, self._archive, self._store, self._lease = context, context.archive, store, lease
        self._thread = ThreadPoolExecutor(1, "archive")
        self._has_files = bool(self._archive.days) or self._archive.lock.exists()
        self._state, self._serial = ArchiveState(), count()
        self._fresh: list[Page] = []
        self._staged: dict[str, list[Page]] = {}
        self._events = 0
        self._changes: dict[str, bytes | None] = {}
        self._writing: asyncio.Future[ArchiveState] | None = None
        self._being_written: list[str] = []
        self._began_ms = 0

    async def load(self) -> None:
        (stored,) = await self._store.get([name := key("archive", self._lease.shard)])
        self._state = read_or_report(read_state, name, stored) or self._state
        async for name, stored in entries(self._store, *under("staged", self._lease.shard)):
            self._staged[name] = read_or_report(read_pages, name, stored) or []
            self._serial = count(int(parts_of(name)[-1]) + 1)
        self._count()

    @property
    def _is_full(self) -> bool:
        return self._events >= (_GATHER_EVENTS if self._state.problem else _MOST_STAGED)

    def _count(self) -> None:
        self._events = sum(len(page) for pages in (self._fresh, *self._staged.values()) for page in pages)

    def add(self, events: Events, refused: list[Rejection], homes: Mapping[str, Home]) -> None:
        """Takes a delivery, and what the engine refused of it. Blocks of samples are not kept."""
        if not self._archive.days or self._is_full or not len(events):
            return
        # What a hub sends again from before a reset is the last resident's.
        since_ms = np.array([homes[name].since_ms if name in homes else np.inf for name in events.home.names])
        kept = events.time_ms >= since_ms[events.home.codes]
        if events.block is not None:
            kept &= ~events.block.astype(bool)
        if bad := {(r.home, r.sensor, to_ms(r.time)) for r in refused if r.cause in _MISDATED and r.time}:
            kept &= [event[:3] not in bad for event in events.tolist()]
        if kept.any():
            self._fresh.append(page := Page.of(events) if kept.all() else Page.of(events).only(kept))
            self._events += len(page)

    def forget(self, homes: set[str]) -> None:
        self._fresh = [page.without(homes) for page in self._fresh]
        for name, pages in self._staged.items():
            if any(not homes.isdisjoint(page.homes) for page in pages):
                self._stage(name, [page.without(homes) for page in pages])
        self._count()
        if self._has_files:
            self._save(replace(self._state, erasing=[*self._state.erasing, *map(folder_name, sorted(homes))]))
            self._began_ms = 0

    def _stage(self, name: str, pages: list[Page]) -> None:
        self._staged[name] = pages = [page for page in pages if len(page)]
        self._changes[name] = msgspec.msgpack.encode(pages)

    def _save(self, state: ArchiveState) -> None:
        if state != self._state:
            self._state, self._changes[key("archive", self._lease.shard)] = state, msgspec.msgpack.encode(state)

    def take_changes(self) -> dict[str, bytes | None]:
        """For the checkpoint."""
        if self._writing and self._writing.done():
            self._finish(self._writing.result())
        elif self._is_full and not self._state.problem:
            self._save(replace(self._state, problem=_BEHIND))
            self._context.health.warn("archive", _BEHIND)
        if self._fresh:
            self._stage(key("staged", self._lease.shard, next(self._serial)), self._fresh)
        changes, self._changes, self._fresh = self._changes, {}, []
        return changes

    def _finish(self, found: ArchiveState) -> None:
        """`found.erasing` is what was done."""
        self._writing = None
        if not found.problem:
            for name in self._being_written:
                del self._staged[name]
                self._changes[name] = None
            self._count()
        self._save(replace(found, erasing=self._state.erasing[len(found.erasing) :]))
        self._context.health.warn("archive", found.problem)

    def write_if_due(self, now_ms: int) -> None:
        """Straight after a checkpoint."""
        if self._state.problem:
            wait_ms = _RETRY_MS
        elif self._state.erasing or self._events >= _GATHER_EVENTS:
            wait_ms = 0
        else:
            wait_ms = _GATHER_MS if self._staged else HOUR_MS
        if self._has_files and now_ms and abs(now_ms - self._began_ms) >= wait_ms:
            self._begin(now_ms)

    def _begin(self, now_ms: int) -> None:
        if not self._writing:
            loop, self._began_ms, self._being_written = asyncio.get_running_loop(), now_ms, list(self._staged)
            pages = [page for own in self._staged.values() for page in own]
            self._writing = loop.run_in_executor(self._thread, self._write, pages, self._state.erasing, now_ms, loop)

    async def write_all(self, now_ms: int) -> None:
        """As the service stops, so that the files are whole. Checkpoint afterwards."""
        if self._writing and (await asyncio.wait([self._writing], timeout=_LAST_WRITE_S))[0]:
            self._finish(self._writing.result())
        if self._staged and now_ms and not self._writing:
            self._begin(now_ms)
            assert self._writing
            await asyncio.wait([self._writing], timeout=_LAST_WRITE_S)

    def _write(
        self, pages: list[Page], erasing: list[str], now_ms: int, loop: asyncio.AbstractEventLoop
    ) -> ArchiveState:
        archive, found = self._archive, ArchiveState(size=self._state.size, time_ms=now_ms)
        try:
            with locked(archive.lock):
                # The shard's next owner may have erased a home that these pages still hold.
                epoch = asyncio.run_coroutine_threadsafe(self._store.epoch(self._lease.shard), loop)
                if epoch.result(_GATHER_MS / SECOND_MS) != self._lease.epoch:
                    raise Fenced(f"shard {self._lease.shard} has a newer owner")
                if erasing:
                    archive.erase(erasing)
                    self._context.library.erase(lambda home: folder_name(home) in erasing)
                    found.erasing = erasing
                found.size = archive.trim(now_ms)
                if archive.days:
                    archive.check_room()
                    archive.sort_by_home(now_ms)
                    if pages:
                        found.size = archive.add(as_table(pages), now_ms)
                found.identity = archive.identity()
        except Exception as error:
            if not any(map(os.path.exists, (archive.folder, self._context.library.folder))):
                found.erasing = erasing  # Nothing was ever written, so no deletion need wait.
            found.problem = f"{archive.folder} cannot be written, and alerts go on without it: {cause_of(error)}"
        return found
