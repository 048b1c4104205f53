"""Reads homes and alerts from the store. Any worker can, whichever shards it owns."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from clan_model.messages import Alert, AlertState
from clan_model.times import HOUR_MS, to_ms
from clan_service.errors import NotFound
from clan_service.keys import key, parts_of, under
from clan_service.ledger import read_moments
from clan_service.stores.base import Store, entries
from clan_service.views import HomeDetail, HomeView, Moment

Cursor = Annotated[str | None, Meta(description="Pass it as `cursor` for the next page; null on the last.")]

_read_alert = msgspec.json.Decoder(Alert).decode
_read_view = msgspec.json.Decoder(HomeView).decode


class HomePage(Struct):
    homes: list[HomeView]
    next: Cursor


class AlertPage(Struct):
    alerts: list[Alert]
    next: Cursor


async def list_homes(store: Store, cursor: str, limit: int) -> HomePage:
    homes = [_read_view(view) for _, view in await store.scan(key("view", cursor), under("view")[1], limit + 1)]
    return HomePage(homes[:limit], homes[limit - 1].home if len(homes) > limit else None)


async def find_view(store: Store, home: str) -> HomeView:
    (view,) = await store.get([key("view", home)])
    if view is None:
        raise NotFound(f"home: no home is named {home!r}")
    return _read_view(view)


async def find_home(store: Store, home: str, before_ms: int, windows: int) -> HomeDetail:
    """With its last `windows` results that end before `before_ms`."""
    view, timeline = await find_view(store, home), list[Moment]()
    above, below = under("timeline", home)[0], key("timeline", home, before_ms // HOUR_MS + 1)
    while len(timeline) < windows and (hours := await store.scan(above, below, windows // 60 + 2, backwards=True)):
        stored = [moment for _, hour in reversed(hours) for moment in read_moments(hour)]
        timeline[:0] = [Moment(*msgspec.structs.astuple(moment)) for moment in stored if to_ms(moment.end) < before_ms]
        below = hours[-1][0]
    return HomeDetail(**msgspec.structs.asdict(view), timeline=timeline[-windows:])


async def find_alert(store: Store, alert: str) -> Alert:
    """The episode's latest message."""
    (message,) = await store.get([key("episode", alert)])
    if message is None:
        raise NotFound(f"alert: no episode is named {alert!r}; use the `alert` field of its message")
    return _read_alert(message)


async def list_alerts(store: Store, home: str, state: AlertState | None, cursor: str, limit: int) -> AlertPage:
    """Newest first: every message, or with `state` the latest message of each episode that is now in it."""
    index = ("current", state) if state else ("alerts", home)
    above, below = under(*index)
    alerts: list[Alert] = []
    async for name, message in entries(
        store, above, key(*index, *cursor.split(".")) if cursor else below, backwards=True
    ):
        if (alert := _read_alert(message)).home == home or not home:
            if len(alerts) == limit:
                return AlertPage(alerts, cursor)
            alerts.append(alert)
            cursor = ".".join(parts_of(name)[2:])
    return AlertPage(alerts, None)
