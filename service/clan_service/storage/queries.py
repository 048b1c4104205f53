"""Reads homes, alerts and actions from the store. Any worker can, whichever shards it owns."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Annotated, Literal, TypeVar, get_args

import msgspec
import numpy as np
from msgspec import Meta, Struct

from clan_model.adaptation import Exemplar, in_force
from clan_model.core import (
    LATEST_MS,
    SECOND_MS,
    Action,
    Alert,
    AlertState,
    InputError,
    Span,
    content_id,
    to_datetime,
    to_ms,
)
from clan_model.engine import Profile, group_of, load_evidence, load_profile
from clan_model.events import CLOCK_CHANNELS
from clan_service.core.clock import now_ms
from clan_service.core.errors import NotFound
from clan_service.storage.damage import Damaged, read_or_report
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.stores.base import Store, entries
from clan_service.storage.timeline_pages import PAGE_WINDOWS, read_moments
from clan_service.storage.views import HomeDetail, HomeView, Moment, StoredMoment, Taught

T = TypeVar("T")
Cursor = Annotated[str | None, Meta(description="Pass it as `cursor` for the next page; null on the last.")]

_ALL_TIME = 0, LATEST_MS
_NO_HOME = "home: no home is named {!r}"

_read_alert = msgspec.json.Decoder(Alert).decode
_read_action = msgspec.json.Decoder(Action).decode
_read_view = msgspec.json.Decoder(HomeView).decode


class HomePage(Struct):
    homes: list[HomeView]
    next: Cursor


class AlertPage(Struct):
    alerts: list[Alert]
    next: Cursor


class ActionPage(Struct):
    actions: list[Action]
    next: Cursor


class Earlier(Struct):
    """A time that the same thing happened, whether or not it alerted."""

    time: datetime
    observed: Annotated[list[list[float]], Meta(description="The picture's channels x the ten minutes until then.")]


class Picture(Struct):
    """An episode's most novel window, beside the known window that is most like it."""

    channels: list[str]
    step_s: float
    observed: list[list[float | None]]
    known: list[list[float | None]]
    known_activity: str | None
    end: Annotated[datetime | None, Meta(description="Of the last step. Null in a store of format 1.")]
    earlier: list[Earlier]


class AlertDetail(Struct):
    alert: Alert
    evidence: Picture | None
    alike: Annotated[list[Alert], Meta(description="The episodes of its group that teaching it can settle too.")]


def _current(stored: bytes) -> HomeView:
    view = _read_view(stored)
    view.silences = [silence for silence in view.silences if to_ms(silence.until) > now_ms()]
    if view.current_until and to_ms(view.current_until) < now_ms():
        view.doubt = "unheard"
        view.activity = view.confidence = view.presence = view.room = None
    return view


async def list_homes(store: Store, cursor: str, limit: int) -> HomePage:
    found = await store.scan(key("view", cursor), under("view")[1], limit + 1)
    more = parts_of(found[limit - 1][0])[1] if len(found) > limit else None
    return HomePage(_readable(_current, found[:limit]), more)


def _readable(read: Callable[[bytes], T], found: Iterable[tuple[str, bytes | None]]) -> list[T]:
    return [each for name, stored in found if (each := read_or_report(read, name, stored)) is not None]


async def _one(store: Store, kind: str, name: str, read: Callable[[bytes], T], otherwise: str) -> T:
    (stored,) = await store.get([key(kind, name)])
    if stored is None:
        raise NotFound(otherwise)
    if (found := read_or_report(read, key(kind, name), stored)) is None:
        raise Damaged(f"the store's {kind} of {name!r} is damaged; the log has the cause")
    return found


async def _several(store: Store, kind: str, names: Iterable[str], read: Callable[[bytes], T]) -> list[T]:
    """Those of them that are still kept."""
    keys = [key(kind, name) for name in names]
    return _readable(read, zip(keys, await store.get(keys), strict=True))


async def check_home(store: Store, home: str) -> None:
    """Decodes nothing, so that a damaged home can be reset or deleted."""
    await _one(store, "view", home, bytes, _NO_HOME.format(home))


async def find_view(store: Store, home: str) -> HomeView:
    return await _one(store, "view", home, _current, _NO_HOME.format(home))


async def find_views(store: Store, homes: list[str]) -> list[HomeView]:
    return await _several(store, "view", homes, _current)


async def find_profile(store: Store, home: str) -> Profile:
    (stored,) = await store.get([key("profile", home)])
    return load_profile(stored) if stored else Profile()


async def find_lessons(store: Store, home: str) -> list[Taught]:
    lessons = [lesson for bank in (await find_profile(store, home)).banks.values() for lesson in in_force(bank.lessons)]
    return [Taught(each.action, each.activity, each.alert, each.always_tell) for each in lessons if each.activity]


async def find_home(store: Store, home: str, before_ms: int, windows: int) -> HomeDetail:
    """With each model's last `windows` results that end before `before_ms`."""
    view = await find_view(store, home)
    timeline = [moment for model in view.models for moment in await _timeline(store, home, model, before_ms, windows)]
    return HomeDetail(
        **msgspec.structs.asdict(view),
        timeline=sorted(timeline, key=lambda moment: moment.end),
        taught=await find_lessons(store, home),
    )


async def _timeline(store: Store, home: str, model: str, before_ms: int, windows: int) -> list[Moment]:
    above, below = under("timeline", home, model)[0], key("timeline", home, model, before_ms)
    found: dict[int, StoredMoment] = {}
    while len(found) < windows and (pages := await store.scan(above, below, windows // PAGE_WINDOWS + 2, True)):
        # A revised window comes later in its page, and so takes the place of its earlier result.
        found |= {each[0]: each for page in _readable(read_moments, pages) for each in page if each[0] < before_ms}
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
    return await _one(store, "episode", alert, _read_alert, hint)


async def find_alerts(store: Store, alerts: list[str]) -> list[Alert]:
    return await _several(store, "episode", alerts, _read_alert)


async def find_actions(store: Store, actions: list[str]) -> list[Action]:
    return await _several(store, "action", actions, _read_action)


async def find_action(store: Store, action: str) -> Action:
    return await _one(store, "action", action, _read_action, f"action: none has the id {action!r}")


async def is_carried_out(store: Store, *actions: str) -> bool:
    """Raises the reason, if one has been refused and the rest are done."""
    found = await store.get([key(kind, action) for kind in ("action", "refusal") for action in actions])
    recorded, refusals = found[: len(actions)], found[len(actions) :]
    if not all(map(any, zip(recorded, refusals, strict=True))):
        return False
    for refusal in filter(None, refusals):
        raise InputError(refusal.decode())
    return True


async def find_exemplars(store: Store, alert: str) -> list[Exemplar]:
    return [load_evidence(each).observed async for _, each in entries(store, *under("evidence", alert))]


async def describe_alert(store: Store, name: str) -> AlertDetail:
    alert, (stored,) = await find_alert(store, name), await store.get([key("evidence", name, 0)])
    group = await find_alerts(store, group_of(await find_profile(store, alert.home), alert)) if alert.group else []
    alike = [each for each in group if each.kind == alert.kind and each.outcome != "taught"]
    if stored is None:
        return AlertDetail(alert, None, alike)
    peak = load_evidence(stored)
    channels = [channel for channel in peak.observed.channels if channel not in CLOCK_CHANNELS]
    observed, known = (
        np.round(each.window[: len(channels), peak.context :].astype(float), 4).tolist()
        for each in (peak.observed, peak.known or peak.observed)
    )
    end = to_datetime(peak.window_end_ms) if peak.window_end_ms else None
    earlier = [Earlier(to_datetime(each.end_ms), each.steps.astype(float).round(4).tolist()) for each in peak.earlier]
    picture = Picture(channels, peak.step_ms / SECOND_MS, observed, known, peak.known_activity, end, earlier)
    return AlertDetail(alert, picture, alike)


async def _page(
    store: Store, indexes: Sequence[tuple[str, ...]], read: Callable[[bytes], T], cursor: str, limit: int, span: Span
) -> tuple[list[T], str | None]:
    """Merges indexes whose keys go on with a time, newest first."""
    found: list[tuple[list[str], tuple[str, bytes]]] = []
    for index in indexes:
        below = key(*index, span[1])
        if cursor:
            below = min(below, key(*index, *cursor.split(".")))
        page = await store.scan(key(*index, span[0]), below, limit + 1, backwards=True)
        found += [(parts_of(entry[0])[len(index) :], entry) for entry in page]
    found.sort(reverse=True)
    more = ".".join(found[limit - 1][0]) if len(found) > limit else None
    return _readable(read, [entry for _, entry in found[:limit]]), more


async def list_alerts(
    store: Store,
    home: str,
    state: AlertState | Literal["any"] | None,
    cursor: str,
    limit: int,
    attention: bool = False,
    span: Span = _ALL_TIME,
) -> AlertPage:
    """Newest first: every message, or the latest of each episode that is now in `state` or needs attention.

    `span` holds a message's time, or an episode's start.
    """
    states = ["attention"] if attention else get_args(AlertState) if state == "any" else [state] if state else []
    indexes: list[tuple[str, ...]] = [("current", each, home) for each in states]
    return AlertPage(*await _page(store, indexes or [("alerts", home)], _read_alert, cursor, limit, span))


async def list_actions(store: Store, home: str, cursor: str, limit: int) -> ActionPage:
    return ActionPage(*await _page(store, [("actions", home)], _read_action, cursor, limit, _ALL_TIME))
