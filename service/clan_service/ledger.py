"""Works out what the engine's output changes in the store, and when each entry is to be deleted."""

from collections.abc import Iterable
from typing import get_args

import msgspec

from clan_model.homes import Home
from clan_model.messages import Alert, AlertState, Result
from clan_model.times import DAY_MS, HOUR_MS, to_ms
from clan_service.keys import key, parts_of, under
from clan_service.settings import Settings
from clan_service.stores.base import Store, entries
from clan_service.views import StoredMoment, view_of

_STATES: tuple[AlertState, ...] = get_args(AlertState)

read_moments = msgspec.msgpack.Decoder(list[StoredMoment]).decode
_read_keys = msgspec.msgpack.Decoder(list[str]).decode


class Ledger:
    """Gathers one checkpoint's changes. History is kept for a time counted from when it was stored."""

    def __init__(self, store: Store, shard: int, settings: Settings) -> None:
        self._store, self._shard = store, shard
        self.retention_ms = round(settings.retention_days * DAY_MS)
        self._timeline_ms = round(settings.timeline_hours * HOUR_MS)
        self._changes: dict[str, bytes | None] = {}

    def take(self) -> dict[str, bytes | None]:
        changes, self._changes = self._changes, {}
        return changes

    def save_homes(self, homes: Iterable[Home]) -> None:
        for home in homes:
            self._changes[key("state", self._shard, home.name)] = home.dump()
            self._changes[key("view", home.name)] = msgspec.json.encode(view_of(home))

    async def add_results(self, results: list[Result], now_ms: int) -> None:
        hours: dict[tuple[str, int], list[StoredMoment]] = {}
        for result in results:
            assert result.home is not None and result.end is not None
            moment = StoredMoment(
                result.id, result.model, result.end, result.activity, result.confidence, result.novelty
            )
            hours.setdefault((result.home, to_ms(result.end) // HOUR_MS), []).append(moment)
        names = [key("timeline", *hour) for hour in hours]
        for name, ((home, hour), fresh), stored in zip(names, hours.items(), await self._store.get(names), strict=True):
            if stored is None:
                self._expire(now_ms + self._timeline_ms, home, hour, [name])
            # A revised window takes the place of its earlier result.
            moments = {(moment.end, moment.model): moment for moment in [*read_moments(stored or b"\x90"), *fresh]}
            self._changes[name] = msgspec.msgpack.encode([moments[at] for at in sorted(moments)])

    def add_alerts(self, alerts: list[Alert], now_ms: int) -> None:
        for alert in alerts:
            order = key(_STATES.index(alert.state), alert.id)
            listed = [key("alerts", scope, to_ms(alert.time), order) for scope in ("", alert.home)]
            current = {state: key("current", state, to_ms(alert.start), alert.alert) for state in _STATES}
            kept = [*listed, current[alert.state], key("episode", alert.alert)]
            self._changes |= dict.fromkeys(current.values()) | dict.fromkeys(kept, msgspec.json.encode(alert))
            self._expire(now_ms + self.retention_ms, alert.home, alert.id, kept)

    def _expire(self, due_ms: int, home: str, name: str | int, keys: list[str]) -> None:
        self._changes[key("expiry", self._shard, due_ms, home, name)] = msgspec.msgpack.encode(keys)

    async def delete_expired(self, now_ms: int) -> None:
        async for name, listed in entries(
            self._store, under("expiry", self._shard)[0], key("expiry", self._shard, now_ms)
        ):
            self._changes |= dict.fromkeys([name, *_read_keys(listed)])

    async def delete_homes(self, homes: set[str]) -> None:
        for home in homes:
            self._changes |= dict.fromkeys([key("state", self._shard, home), key("view", home)])
        async for name, listed in entries(self._store, *under("expiry", self._shard)):
            if parts_of(name)[3] in homes:
                self._changes |= dict.fromkeys([name, *_read_keys(listed)])
