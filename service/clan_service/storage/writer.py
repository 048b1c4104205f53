"""Works out what the engine's output changes in the store, and when each entry is to be deleted."""

from collections.abc import Iterable
from typing import get_args

import msgspec

from clan_model.adaptation import Evidence
from clan_model.alerts import FACILITY
from clan_model.core import DAY_MS, HOUR_MS, LATEST_MS, Action, Alert, AlertState, Result, to_ms
from clan_model.engine import Home
from clan_model.scoring import ModelRegistry
from clan_service.core.settings import Settings
from clan_service.storage.keys import key, under
from clan_service.storage.stores.base import Store, entries
from clan_service.storage.views import StoredMoment, view_of

PAGE_WINDOWS = 60
_STATES: tuple[AlertState, ...] = get_args(AlertState)

_JSON = msgspec.json.Encoder()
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

    def save_homes(self, homes: Iterable[Home], profiles: set[str]) -> None:
        for home in homes:
            self._changes[key("state", self._shard, home.name)] = home.dump()
            if home.name != FACILITY or home.tracks:
                self._changes[key("view", home.name)] = _JSON.encode(view_of(home))
            if home.name in profiles:
                self._changes[key("profile", home.name)] = home.profile.dump()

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
            self._changes[name] = (stored or b"") + _JSON.encode_lines(fresh)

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
        def indexed(*states: str) -> list[str]:
            start_ms = to_ms(alert.start)
            return [
                key("current", state, scope, start_ms, alert.alert) for state in states for scope in ("", alert.home)
            ]

        kept = [key("episode", alert.alert), *indexed(alert.state, *["attention"] * alert.needs_attention)]
        self._changes |= dict.fromkeys(indexed(*_STATES, "attention")) | dict.fromkeys(kept, _JSON.encode(alert))
        return kept

    def add_evidence(self, evidence: Iterable[Evidence], now_ms: int) -> None:
        episodes: dict[tuple[str, str], list[str]] = {}
        for each in evidence:
            episodes.setdefault((each.home, each.alert), []).append(name := key("evidence", each.alert, each.end_ms))
            self._changes[name] = msgspec.msgpack.encode(each)
        for (home, _), names in episodes.items():
            self._expire(now_ms + self.retention_ms, home, max(names), names)

    def add_action(self, action: Action, now_ms: int) -> None:
        """What was taught can be undone for as long as the home is kept."""
        names = [key("actions", scope, to_ms(action.time), action.id) for scope in ("", action.home)]
        names.append(key("action", action.id))
        self._changes |= dict.fromkeys(names, _JSON.encode(action))
        self._expire(LATEST_MS if action.activity else now_ms + self.retention_ms, action.home, action.id, names)

    def _expire(self, due_ms: int, home: str, name: str, keys: list[str]) -> None:
        owned, due = key("owned", home, due_ms, name), key("expiry", self._shard, due_ms, home, name)
        self._changes[owned], self._changes[due] = msgspec.msgpack.encode([owned, due, *keys]), owned.encode()

    async def delete_expired(self, now_ms: int) -> None:
        bounds = under("expiry", self._shard)[0], key("expiry", self._shard, now_ms)
        for listed in await self._store.get([owned.decode() async for _, owned in entries(self._store, *bounds)]):
            self._changes |= dict.fromkeys(_read_keys(listed or b"\x90"))

    async def delete_homes(self, homes: set[str]) -> None:
        for home in homes:
            self._changes |= dict.fromkeys([key("state", self._shard, home), key("view", home), key("profile", home)])
            async for _, listed in entries(self._store, *under("owned", home)):
                self._changes |= dict.fromkeys(_read_keys(listed))
