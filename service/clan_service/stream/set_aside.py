"""Keeps one bad home, or one bad event, from stopping a shard.

A home that raises an error keeps its last checkpoint, untouched, and its events from then on are held in the store.
It is then tried again on copies. If single events are at fault they stay held, and the home goes on without them.
Otherwise a stand-in carries its alert until it is taken back, reset or deleted.
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from itertools import count
from zlib import crc32

import msgspec
import numpy as np
import structlog
from msgspec import Struct

from clan_model.alerts import AlertManager, end_reports, report_events, report_home
from clan_model.core import InputError
from clan_model.engine import Engine, Home, Parcel, Profile, Trial, dump_state, load_home
from clan_model.events import Event, Events, reject
from clan_service.core.errors import NotFound
from clan_service.core.health import cause_of
from clan_service.storage.damage import Damaged, read_or_report
from clan_service.storage.keys import key, under
from clan_service.storage.queries import find_view
from clan_service.storage.stores.base import Store, entries
from clan_service.storage.writer import StoreWriter
from clan_service.stream.records import Delivery

MAX_HELD_BYTES = 64 * 2**20
"""For one home: months of ambient events, or half a day of a watch's. Further events are rejected."""

_PAGE = 200
_NO_ROOM = "has been set aside, and there is no room to hold more of its events"
_read_held = msgspec.msgpack.Decoder(list[Delivery]).decode

log = structlog.get_logger(__name__)


class StoredStandIn(Struct, tag="stand_in.1", array_like=True):
    held_bytes: int
    state: bytes


def _read_stand_in(data: bytes) -> tuple[Home, int]:
    stored = msgspec.msgpack.decode(data, type=StoredStandIn)
    return load_home(stored.state, None), stored.held_bytes


def _own(events: Events, home: str) -> list[Event]:
    return events.take(np.array([name == home for name in events.home.names], bool)[events.home.codes]).tolist()


class SetAside:
    def __init__(self, engine: Engine, store: Store, writer: StoreWriter, shard: int) -> None:
        self._engine, self._store, self._writer, self._shard = engine, store, writer, shard
        self.stand_ins: dict[str, Home] = {}
        self.untried: set[str] = set()
        """Those that have not been tried again since they failed, or since the shard was opened."""
        self._held_bytes: Counter[str] = Counter()
        self._unsaved: list[tuple[int, Events]] = []
        self._serial = count()

    async def load(self) -> None:
        async for name, stored in entries(self._store, *under("aside", self._shard)):
            if found := read_or_report(_read_stand_in, name, stored):
                home, self._held_bytes[found[0].name] = found
                await self._stand_in(home)

    async def _stand_in(self, home: Home) -> None:
        with suppress(NotFound, Damaged):
            view = await find_view(self._store, home.name)
            home.profile = Profile(view.ward, view.timezone)
        self.stand_ins[home.name] = home
        self.untried.add(home.name)

    def save(self, name: str) -> None:
        home = self.stand_ins[name]
        self._writer.save_stand_in(
            home, msgspec.msgpack.encode(StoredStandIn(self._held_bytes[name], dump_state(home)))
        )

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self.stand_ins.pop(name, None)
            self._held_bytes.pop(name, None)
            self.untried.discard(name)

    def divert(self, events: Events, now_ms: int) -> Events:
        """Gives the events that are for the engine, and holds the others."""
        if self.stand_ins and (names := sorted(self.stand_ins.keys() & events.home.names)):
            for name in names:
                own = _own(events, name)
                if self._held_bytes[name] < MAX_HELD_BYTES:
                    self._hold(name, [Parcel(now_ms, own)], now_ms)
                else:
                    self._engine.output.rejections += [reject("limit", event, _NO_ROOM) for event in own]
                self.stand_ins[name].heard_ms = now_ms
                self.save(name)
            events = Events.of([event for event in events.tolist() if event[0] not in self.stand_ins])
        self._unsaved.append((now_ms, events))
        return events

    def _hold(self, name: str, parcels: list[Parcel], now_ms: int, place: str | None = None) -> None:
        data = msgspec.msgpack.encode([Delivery(*parcel) for parcel in parcels])
        place = place or key("held", name, parcels[0].now_ms, next(self._serial), crc32(data))
        self._writer.hold(name, place, data, now_ms)
        self._held_bytes[name] += len(data)

    async def take_in(self, failed: dict[str, Exception], now_ms: int) -> None:
        """At each checkpoint, with the homes that it cannot save."""
        unsaved, self._unsaved = self._unsaved, []
        for name, error in failed.items():
            log.error("a home has raised an error", home=name, cause=cause_of(error))
            log.debug("failure", home=name, exc_info=error)
            if name not in self.stand_ins:
                await self._stand_in(Home(name, heard_ms=now_ms))
            parcels = [Parcel(at, _own(events, name)) for at, events in unsaved]
            if parcels := [parcel for parcel in parcels if parcel.events]:
                self._hold(name, parcels, now_ms)
            self.save(name)

    async def take_back(
        self, name: str, now_ms: int, finish: Callable[[], Awaitable[None]], may_drop_logs: bool = False
    ) -> str | None:
        """Tries the home and its held events again, and gives what still fails. `finish` checkpoints all its work."""
        self.untried.discard(name)
        try:
            if name in self.stand_ins:
                await self._restore(name, now_ms, may_drop_logs)
                await finish()
            faulty, cause = await self._feed_held(name, now_ms, finish)
        except InputError as error:
            self._keep_aside(name, now_ms)
            log.error("a home stays set aside", home=name, cause=cause_of(error))
            return cause_of(error)

        if stand_in := self.stand_ins.get(name):
            end_reports(self._alerts_of(stand_in), now_ms)
            self._writer.delete([key("aside", self._shard, name)])
            self.forget([name])
        alerts = self._alerts_of(self._engine.homes[name])
        self._engine.output.changed.add(name)
        for sensor, events in faulty.items():
            report_events(alerts, now_ms, events, sensor)
        if not faulty:
            end_reports(alerts, now_ms)
        log.warning("a home goes on", home=name, events_set_aside=faulty.total(), cause=cause)
        return cause

    def _keep_aside(self, name: str, now_ms: int) -> None:
        if stand_in := self.stand_ins.get(name):
            self.untried.discard(name)
            self._engine.forget([name])
            report_home(self._alerts_of(stand_in), now_ms)
            self.save(name)

    async def _loader(self, name: str) -> Callable[[], Home]:
        state, profile = await self._store.get([key("state", self._shard, name), key("profile", name)])
        return lambda: load_home(state, profile) if state else Home(name)

    async def _restore(self, name: str, now_ms: int, may_drop_logs: bool) -> None:
        load = await self._loader(name)

        def load_without_logs() -> Home:
            return msgspec.structs.replace(load(), streams={})

        way, error = load, await asyncio.to_thread(Trial(self._engine, load, now_ms).error, [])
        if error and may_drop_logs:
            way = load_without_logs
            error = await asyncio.to_thread(Trial(self._engine, way, now_ms).error, [])
        if error:
            raise InputError(cause_of(error))
        self._engine.restore(way())
        self._engine.output.changed.add(name)

    async def _feed_held(
        self, name: str, now_ms: int, finish: Callable[[], Awaitable[None]]
    ) -> tuple[Counter[str], str | None]:
        """Gives how many of each sensor's events are still at fault, and what they raise."""
        engine, faulty, cause = self._engine, Counter[str](), None
        above, below = under("held", name)
        while name in engine.homes and (page := await self._store.scan(above, below, _PAGE)):
            above, heard_ms = page[-1][0], engine.homes[name].heard_ms
            held = [each for place, data in page for each in read_or_report(_read_held, place, data) or ()]
            parcels = [Parcel(max(each.now_ms, heard_ms), each.events) for each in held]
            sifted = await asyncio.to_thread(Trial(engine, await self._loader(name), now_ms).sift, parcels)
            self._writer.delete(place for place, _ in page)
            if sifted.error:
                self._hold(name, sifted.faulty, now_ms, place=page[0][0])
                faulty.update(event[1] for parcel in sifted.faulty for event in parcel.events)
                cause = cause_of(sifted.error)
            for parcel in sifted.sound:
                self._unsaved.append((parcel.now_ms, events := Events.of(parcel.events)))
                await asyncio.to_thread(engine.feed, events, parcel.now_ms)
            await finish()
        if name not in engine.homes:
            raise InputError("it has failed again; the log has the cause")
        return faulty, cause

    def _alerts_of(self, home: Home) -> AlertManager:
        engine = self._engine
        return home.context(home.main_model(engine.registry), engine.facility, engine.output.alerts).alerts
