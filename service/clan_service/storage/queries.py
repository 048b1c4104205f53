"""Reads homes, alerts and actions from the store. Any worker can, whichever shards it owns."""

from collections.abc import Callable, Iterable
from typing import Annotated, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from clan_model.adaptation import Exemplar, in_force
from clan_model.core import SECOND_MS, Action, Alert, AlertState, InputError, content_id, to_datetime, to_ms
from clan_model.engine import Profile, group_of, load_evidence, load_profile
from clan_model.events import CLOCK_CHANNELS
from clan_service.core.clock import now_ms
from clan_service.core.errors import NotFound
from clan_service.storage.damage import Damaged, read_or_report
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.stores.base import Store, entries
from clan_service.storage.views import HomeDetail, HomeView, Moment, StoredMoment, Taught
from clan_service.storage.writer import PAGE_WINDOWS

T = TypeVar("T")
Cursor = Annotated[str | None, Meta(description="Pass it as `cursor` for the next page; null on the last.")]

_NO_HOME = "home: no home is named {!r}"

_read_alert = msgspec.json.Decoder(Alert).decode
_read_action = msgspec.json.Decoder(Action).decode
_read_view = msgspec.json.Decoder(HomeView).decode
_read_moments = msgspec.json.Decoder(StoredMoment).decode_lines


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
    alike: Annotated[list[Alert], Meta(description="The episodes of its group that teaching it can settle too.")]


def _current(stored: bytes) -> HomeView:
    view = _read_view(stored)
    view.silences = [silence for silence in view.silences if to_ms(silence.until) > now_ms()]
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


async def check_home(store: Store, home: str) -> None:
    """Decodes nothing, so that a damaged home can be reset or deleted."""
    await _one(store, "view", home, bytes, _NO_HOME.format(home))


async def find_view(store: Store, home: str) -> HomeView:
    return await _one(store, "view", home, _current, _NO_HOME.format(home))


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
        found |= {each[0]: each for page in _readable(_read_moments, pages) for each in page if each[0] < before_ms}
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
    """Those of them that are still kept."""
    names = [key("episode", alert) for alert in alerts]
    return _readable(_read_alert, zip(names, await store.get(names), strict=True))


async def find_action(store: Store, action: str) -> Action:
    return await _one(store, "action", action, _read_action, f"action: none has the id {action!r}")


async def is_carried_out(store: Store, action: str) -> bool:
    """Raises the reason, if its shard has refused it."""
    recorded, refusal = await store.get([key("action", action), key("refusal", action)])
    if refusal:
        raise InputError(refusal.decode())
    return recorded is not None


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
    return AlertDetail(alert, Picture(channels, peak.step_ms / SECOND_MS, observed, known, peak.known_activity), alike)


async def _page(
    store: Store, index: tuple[str, ...], read: Callable[[bytes], T], cursor: str, limit: int
) -> tuple[list[T], str | None]:
    above, below = under(*index)
    found = await store.scan(above, key(*index, *cursor.split(".")) if cursor else below, limit + 1, backwards=True)
    more = ".".join(parts_of(found[limit - 1][0])[len(index) :]) if len(found) > limit else None
    return _readable(read, found[:limit]), more


async def list_alerts(
    store: Store, home: str, state: AlertState | None, cursor: str, limit: int, attention: bool = False
) -> AlertPage:
    """Newest first: every message, or the latest of each episode that is now in `state` or needs attention."""
    index = ("current", "attention") if attention else ("current", state) if state else ("alerts",)
    return AlertPage(*await _page(store, (*index, home), _read_alert, cursor, limit))


async def list_actions(store: Store, home: str, cursor: str, limit: int) -> ActionPage:
    return ActionPage(*await _page(store, ("actions", home), _read_action, cursor, limit))
