"""Reads homes, alerts and actions from the store. Any worker can, whichever shards it owns."""

from collections.abc import Callable
from typing import Annotated, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from clan_model.adaptation import Evidence, Exemplar
from clan_model.core import SECOND_MS, Action, Alert, AlertState, content_id, to_datetime, to_ms
from clan_model.engine import Profile
from clan_model.events import CLOCK_CHANNELS
from clan_service.core.clock import now_ms
from clan_service.core.errors import NotFound
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.stores.base import Store, entries
from clan_service.storage.views import HomeDetail, HomeView, Moment, StoredMoment, Taught
from clan_service.storage.writer import PAGE_WINDOWS

T = TypeVar("T", Alert, Action)
Cursor = Annotated[str | None, Meta(description="Pass it as `cursor` for the next page; null on the last.")]

_read_alert = msgspec.json.Decoder(Alert).decode
_read_action = msgspec.json.Decoder(Action).decode
_read_view = msgspec.json.Decoder(HomeView).decode
_read_moments = msgspec.json.Decoder(StoredMoment).decode_lines
_read_evidence = msgspec.msgpack.Decoder(Evidence).decode


class HomePage(Struct):
    homes: list[HomeView]
    next: Cursor


class AlertPage(Struct):
    alerts: list[Alert]
    next: Cursor


class ActionPage(Struct):
    actions: list[Action]
    next: Cursor


class Picture(Struct):
    """An episode's most novel window, beside the known window that is most like it."""

    channels: list[str]
    step_s: float
    observed: list[list[float | None]]
    known: list[list[float | None]]
    known_activity: str | None


class AlertDetail(Struct):
    alert: Alert
    evidence: Picture | None


def _current(stored: bytes) -> HomeView:
    view = _read_view(stored)
    view.silences = [silence for silence in view.silences if to_ms(silence.until) > now_ms()]
    return view


async def list_homes(store: Store, cursor: str, limit: int) -> HomePage:
    homes = [_current(view) for _, view in await store.scan(key("view", cursor), under("view")[1], limit + 1)]
    return HomePage(homes[:limit], homes[limit - 1].home if len(homes) > limit else None)


async def _one(store: Store, kind: str, name: str, otherwise: str) -> bytes:
    (value,) = await store.get([key(kind, name)])
    if value is None:
        raise NotFound(otherwise)
    return value


async def find_view(store: Store, home: str) -> HomeView:
    return _current(await _one(store, "view", home, f"home: no home is named {home!r}"))


async def find_profile(store: Store, home: str) -> Profile:
    (stored,) = await store.get([key("profile", home)])
    return Profile.load(stored) if stored else Profile()


async def find_home(store: Store, home: str, before_ms: int, windows: int) -> HomeDetail:
    """With each model's last `windows` results that end before `before_ms`."""
    view, profile = await find_view(store, home), await find_profile(store, home)
    timeline = [moment for model in view.models for moment in await _timeline(store, home, model, before_ms, windows)]
    lessons = [lesson for memory in profile.memories.values() for lesson in memory.lessons]
    return HomeDetail(
        **msgspec.structs.asdict(view),
        timeline=sorted(timeline, key=lambda moment: moment.end),
        taught=[Taught(lesson.action, lesson.activity, lesson.alert) for lesson in lessons if lesson.activity],
    )


async def _timeline(store: Store, home: str, model: str, before_ms: int, windows: int) -> list[Moment]:
    above, below = under("timeline", home, model)[0], key("timeline", home, model, before_ms)
    found: dict[int, StoredMoment] = {}
    while len(found) < windows and (pages := await store.scan(above, below, windows // PAGE_WINDOWS + 2, True)):
        # A revised window comes later in its page, and so takes the place of its earlier result.
        found |= {moment[0]: moment for _, page in pages for moment in _read_moments(page) if moment[0] < before_ms}
        below = pages[-1][0]
    return [
        Moment(
            content_id(home, model, end_ms, revision),
            model,
            to_datetime(end_ms),
            activity,
            confidence,
            novelty,
            ongoing,
        )
        for end_ms, revision, activity, confidence, novelty, ongoing in sorted(found.values())[-windows:]
    ]


async def find_alert(store: Store, alert: str) -> Alert:
    """The episode's latest message."""
    hint = f"alert: no episode is named {alert!r}; use the `alert` field of its message"
    return _read_alert(await _one(store, "episode", alert, hint))


async def find_alerts(store: Store, alerts: list[str]) -> list[Alert]:
    """Those of them that are still kept."""
    return [_read_alert(found) for found in await store.get([key("episode", alert) for alert in alerts]) if found]


async def find_action(store: Store, action: str) -> Action:
    return _read_action(await _one(store, "action", action, f"action: none has the id {action!r}"))


async def find_exemplars(store: Store, alert: str) -> list[Exemplar]:
    return [_read_evidence(each).observed async for _, each in entries(store, *under("evidence", alert))]


async def describe_alert(store: Store, name: str) -> AlertDetail:
    alert, (stored,) = await find_alert(store, name), await store.get([key("evidence", name, 0)])
    if stored is None:
        return AlertDetail(alert, None)
    peak = _read_evidence(stored)
    channels = [channel for channel in peak.observed.channels if channel not in CLOCK_CHANNELS]
    observed, known = (
        np.round(each.window[: len(channels), peak.context :].astype(float), 4).tolist()
        for each in (peak.observed, peak.known or peak.observed)
    )
    return AlertDetail(alert, Picture(channels, peak.step_ms / SECOND_MS, observed, known, peak.known_activity))


async def _page(
    store: Store, index: tuple[str, ...], read: Callable[[bytes], T], cursor: str, limit: int
) -> tuple[list[T], str | None]:
    above, below = under(*index)
    found = await store.scan(above, key(*index, *cursor.split(".")) if cursor else below, limit + 1, backwards=True)
    more = ".".join(parts_of(found[limit - 1][0])[len(index) :]) if len(found) > limit else None
    return [read(stored) for _, stored in found[:limit]], more


async def list_alerts(
    store: Store, home: str, state: AlertState | None, cursor: str, limit: int, attention: bool = False
) -> AlertPage:
    """Newest first: every message, or the latest of each episode that is now in `state` or needs attention."""
    index = ("current", "attention") if attention else ("current", state) if state else ("alerts",)
    return AlertPage(*await _page(store, (*index, home), _read_alert, cursor, limit))


async def list_actions(store: Store, home: str, cursor: str, limit: int) -> ActionPage:
    return ActionPage(*await _page(store, ("actions", home), _read_action, cursor, limit))
