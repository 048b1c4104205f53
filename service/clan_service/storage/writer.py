"""Works out what the engine's output changes in the store, and when each entry is to be deleted."""

from collections.abc import Iterable
from datetime import timedelta
from typing import get_args

import msgspec

from clan_model.adaptation import Evidence
from clan_model.care import KEPT_ROWS
from clan_model.core import DAY_MS, HOUR_MS, LATEST_MS, Action, Alert, AlertState, DayRow, Result, to_ms
from clan_model.engine import Facility, Home, dump_evidence, dump_facility, dump_profile, dump_state
from clan_model.scoring import ModelRegistry
from clan_service.core.settings import Settings
from clan_service.storage.damage import read_or_report
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.stores.base import ERASE, Store, entries
from clan_service.storage.timeline_pages import PAGE_WINDOWS, extended
from clan_service.storage.views import StoredMoment, view_of

_STATES: tuple[AlertState, ...] = get_args(AlertState)
_INDEXES = (*_STATES, "attention")
_REFUSAL_MS = HOUR_MS

_JSON = msgspec.json.Encoder()
_read_alert = msgspec.json.Decoder(Alert).decode
_read_keys = msgspec.msgpack.Decoder(list[str]).decode


class StoreWriter:
    """Gathers one checkpoint's changes. History is kept for a time counted from when it was stored."""

    def __init__(self, store: Store, shard: int, settings: Settings) -> None:
        self._store, self._shard = store, shard
        self.retention_ms = round(settings.retention_days * DAY_MS)
        self._timeline_ms = round(settings.timeline_hours * HOUR_MS)
        self._changes: dict[str, bytes | None] = {}

    def take(self) -> dict[str, bytes | None]:
        changes, self._changes = self._changes, {}
        return changes

    def save_homes(self, homes: Iterable[Home], profiles: set[str]) -> dict[str, Exception]:
        """Gives those that cannot be saved."""
        failed = {}
        for home in homes:
            try:
                own = {key("state", self._shard, home.name): dump_state(home)}
                own[key("view", home.name)] = _JSON.encode(view_of(home))
                if home.name in profiles:
                    own[key("profile", home.name)] = dump_profile(home.profile)
                    own[key("shard", home.name)] = b"%d" % self._shard
            except Exception as error:
                failed[home.name] = error
            else:
                self._changes.update(own)
        return failed

    def save_stand_in(self, home: Home, stored: bytes) -> None:
        self._changes[key("aside", self._shard, home.name)] = stored
        view = msgspec.structs.replace(view_of(home), status="set_aside", learning_days_left=0)
        self._changes[key("view", home.name)] = _JSON.encode(view)

    def hold(self, home: str, name: str, events: bytes, now_ms: int) -> None:
        self._changes[name] = events
        self._expire(now_ms + self.retention_ms, home, name, [name])

    def delete(self, names: Iterable[str]) -> None:
        self._changes |= dict.fromkeys(names)

    def save_facility(self, facility: Facility) -> None:
        self._changes[key("facility", self._shard)] = dump_facility(facility)

    async def add_results(self, results: list[Result], registry: ModelRegistry, now_ms: int) -> None:
        spans_ms = {name: PAGE_WINDOWS * each.layout.window.hop_ms for name, each in registry.detectors.items()}
        pages: dict[tuple[str, str, int], list[StoredMoment]] = {}
        for result in results:
            assert result.home is not None and result.end is not None
            end_ms = int(result.end.timestamp()) * 1_000
            ongoing = result.ongoing or None
            moment = end_ms, result.revision, result.activity, result.confidence, result.novelty, ongoing
            pages.setdefault((result.home, result.model, end_ms - end_ms % spans_ms[result.model]), []).append(moment)
        names = [key("timeline", *page) for page in pages]
        for name, (page, fresh), stored in zip(names, pages.items(), await self._store.get(names), strict=True):
            if stored is None:
                self._expire(now_ms + self._timeline_ms, page[0], key(*page[1:]), [name])
            self._changes[name] = extended(stored or b"", fresh, spans_ms[page[1]] // PAGE_WINDOWS)

    async def add_days(self, rows: list[DayRow]) -> None:
        """A home's days are kept until it has `KEPT_ROWS` of later dates."""
        for row in rows:
            self._changes[key("day", row.home, row.date.isoformat())] = _JSON.encode(row)
        for home, newest in {row.home: row.date for row in rows}.items():
            oldest = key("day", home, (newest - timedelta(days=KEPT_ROWS - 1)).isoformat())
            self.delete([name async for name, _ in entries(self._store, under("day", home)[0], oldest)])

    def add_alerts(self, alerts: Iterable[Alert], peaks: Iterable[Alert], now_ms: int) -> None:
        """An open alert's new peak changes how it is shown, and adds no message."""
        for alert in alerts:
            order = key(_STATES.index(alert.state), alert.id)
            listed = [key("alerts", scope, to_ms(alert.time), order) for scope in ("", alert.home)]
            self._changes |= dict.fromkeys(listed, _JSON.encode(alert))
            self._expire(now_ms + self.retention_ms, alert.home, alert.id, listed + self._show(alert))
        for alert in peaks:
            self._show(alert)

    def _show(self, alert: Alert) -> list[str]:
        self._changes |= (changes := showing(alert))
        return [name for name, value in changes.items() if value]

    def add_evidence(self, evidence: Iterable[Evidence], now_ms: int) -> None:
        episodes: dict[tuple[str, str], list[str]] = {}
        for each in evidence:
            episodes.setdefault((each.home, each.alert), []).append(name := key("evidence", each.alert, each.end_ms))
            self._changes[name] = dump_evidence(each)
        for (home, _), names in episodes.items():
            self._expire(now_ms + self.retention_ms, home, max(names), names)

    def add_action(self, action: Action, now_ms: int) -> None:
        """What was taught can be undone for as long as the home is kept, and a silence for as long as it lasts."""
        names = [key("actions", scope, to_ms(action.time), action.id) for scope in ("", action.home)]
        names.append(key("action", action.id))
        self._changes |= dict.fromkeys(names, _JSON.encode(action))
        ended_ms = max(now_ms, to_ms(action.until)) if action.until else now_ms
        self._expire(LATEST_MS if action.activity else ended_ms + self.retention_ms, action.home, action.id, names)

    def add_refusal(self, action: Action, reason: str, now_ms: int) -> None:
        """For the worker that waits to answer the carer, which may be another."""
        self._changes[name := key("refusal", action.id)] = reason.encode()
        self._expire(now_ms + _REFUSAL_MS, action.home, action.id, [name])

    def _expire(self, due_ms: int, home: str, name: str, keys: list[str]) -> None:
        owned, due = key("owned", home, due_ms, name), key("expiry", self._shard, due_ms, home, name)
        self._changes[owned], self._changes[due] = msgspec.msgpack.encode([owned, due, *keys]), owned.encode()

    async def delete_expired(self, now_ms: int) -> None:
        """An open episode is kept whole, and an ended one is shown for as long as its last message is kept."""
        bounds = under("expiry", self._shard)[0], key("expiry", self._shard, now_ms)
        due = {name: owned.decode(errors="replace") async for name, owned in entries(self._store, *bounds)}
        for (expiry, owned), listed in zip(due.items(), await self._store.get(list(due.values())), strict=True):
            self._changes |= dict.fromkeys([expiry, owned])
            _, _, _, home, *parts = parts_of(expiry)
            name = key(*parts)
            keys = (read_or_report(_read_keys, owned, listed) or [])[2:]
            latest = await self._latest_message(keys)
            if latest and latest.end is None:
                self._expire(now_ms + self.retention_ms, home, name, keys)
            elif latest and latest.id != name:
                self._changes |= {each: None for each in keys if parts_of(each)[0] not in ("episode", "current")}
            else:
                self._changes |= dict.fromkeys(keys)

    async def _latest_message(self, keys: list[str]) -> Alert | None:
        """Of the episode that these keys belong to, if any."""
        for kind, episode, *_ in map(parts_of, keys):
            if kind in ("episode", "evidence"):
                (stored,) = await self._store.get([name := key("episode", episode)])
                return read_or_report(_read_alert, name, stored)
        return None

    async def delete_homes(self, homes: set[str]) -> None:
        for home in homes:
            own = [key(kind, self._shard, home) for kind in ("state", "positions", "aside")]
            self._changes |= dict.fromkeys([*own, key("view", home), key("profile", home), key("shard", home)])
            self.delete([name async for name, _ in entries(self._store, *under("day", home))])
            async for name, listed in entries(self._store, *under("owned", home)):
                self._changes |= dict.fromkeys(read_or_report(_read_keys, name, listed) or [name])
            # An episode that is shown again at a new peak, or by a migration, may have no `owned` entry.
            async for name, _ in entries(self._store, *under("current", "attention", home)):
                *_, start, episode = parts_of(name)
                self._changes |= dict.fromkeys([key("episode", episode), *_indexed(home, start, episode, _INDEXES)])
            self._changes[ERASE] = b""


def _indexed(home: str, start: int | str, episode: str, indexes: Iterable[str]) -> list[str]:
    return [key("current", index, scope, start, episode) for index in indexes for scope in ("", home)]


def showing(alert: Alert) -> dict[str, bytes | None]:
    """The changes that make this its episode's latest message."""
    place = alert.home, to_ms(alert.start), alert.alert
    indexes = [alert.state, "attention"] if alert.needs_attention else [alert.state]
    shown = dict.fromkeys([key("episode", alert.alert), *_indexed(*place, indexes)], _JSON.encode(alert))
    return dict.fromkeys(_indexed(*place, _INDEXES)) | shown
