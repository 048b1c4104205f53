"""What the REST interface shows of homes, as it is stored."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from clan_model.adaptation import LEARNING_DAYS
from clan_model.alerts import unsettled
from clan_model.core import MINUTE_MS, Severity, Silence, to_datetime
from clan_model.engine import Home
from clan_model.events import Room
from clan_model.scoring import FIRST_DAYS
from clan_service.storage.status import Doubt, current_until_ms, doubt_of, means_out

_SEVERITIES = get_args(Severity)
_CURRENT_MS = 2 * MINUTE_MS
"""A model's latest result counts as current while it is this near the home's latest."""

StoredMoment = tuple[int, int, str | None, float | None, float, str | None]
"""End, revision, activity, confidence, novelty and ongoing activity."""


class Moment(Struct, frozen=True, gc=False):
    """A result, as a timeline keeps it."""

    id: str
    model: str
    end: datetime
    activity: str | None
    confidence: float | None
    novelty: float
    ongoing: str | None


class Taught(Struct):
    action: str
    activity: str
    alert: str
    always_tell: bool


class HomeView(Struct, kw_only=True):
    home: str
    name: Annotated[str | None, Meta(description="What carers call it.")] = None
    ward: str | None
    timezone: Annotated[str | None, Meta(description="Null while it is the bundle's.")]
    zone: Annotated[str, Meta(description="The time zone that is in force.")] = "UTC"
    models: list[str]
    status: Literal["learning", "watching", "set_aside"]
    learning_days_left: int
    threshold: Annotated[float, Meta(description="As a multiple of the bundle's; the furthest from 1, of several.")]
    activity: Annotated[str | None, Meta(description="Smoothed, as a result's `ongoing`.")]
    confidence: float | None
    doubt: Annotated[Doubt | None, Meta(description="Why `activity` and `presence` cannot be told.")] = None
    presence: Literal["in", "out"] | None = None
    room: Annotated[Room | None, Meta(description="Where the resident was last seen, if they are in.")] = None
    current_until: Annotated[datetime | None, Meta(description="With no newer window by then, it is unheard.")] = None
    novelty: Annotated[float | None, Meta(description="The highest of the models' latest results.")]
    last_window: datetime | None
    last_event: datetime | None
    open_alerts: list[str]
    severity: Annotated[Severity | None, Meta(description="Of the worst open alert.")]
    silences: list[Silence]
    unknown_sensors: Annotated[dict[str, int], Meta(description="Events from sensors that no model knows.")]
    rejected: Annotated[dict[str, int], Meta(description="Events that could not be used, by cause.")]


class HomeDetail(HomeView, kw_only=True):
    timeline: list[Moment]
    taught: list[Taught]


def view_of(home: Home) -> HomeView:
    streams, alerts = home.streams.values(), unsettled(home.open)
    served = {model: stream for model, stream in home.streams.items() if stream.has_kit}
    banks = [bank for model, bank in home.profile.banks.items() if model in served or not served]
    seen_ms = max((stream.seen_ms for stream in streams), default=0)
    newest_ms = max((stream.clock.newest_ms for stream in streams), default=0)
    current = [stream.latest for stream in streams if stream.latest and stream.seen_ms > seen_ms - _CURRENT_MS]
    labelled = next((result for result in current if result.activity), None)
    days_left = max((bank.learning_days_left for bank in banks), default=0) if streams else LEARNING_DAYS
    if unjudged := [home.profile.banks[model] for model, stream in served.items() if not stream.is_judged]:
        days_left = max(1, FIRST_DAYS - unjudged[0].days_seen)
    levels = [bank.threshold.level for bank in banks]
    activity, where = (labelled.ongoing or None) if labelled else None, home.presence.at(seen_ms)
    doubt, until_ms = doubt_of(home, activity, seen_ms), current_until_ms(home)
    if doubt or (activity and where.place == "in" and means_out(activity)):
        activity = labelled = None
    is_placed = where.place != "unknown" and doubt != "unheard" and not (doubt and where.place == "out")
    return HomeView(
        home=home.name,
        name=home.profile.name,
        ward=home.profile.ward,
        timezone=home.profile.timezone,
        models=list(home.streams),
        status="learning" if days_left else "watching",
        learning_days_left=days_left,
        threshold=max(levels, key=lambda level: abs(level - 1), default=1.0),
        activity=activity,
        confidence=labelled.confidence if labelled else None,
        doubt=doubt,
        presence=("in" if where.place == "in" else "out") if is_placed else None,
        room=where.room if is_placed else None,
        current_until=to_datetime(until_ms) if until_ms else None,
        novelty=max((result.novelty for result in current if home.streams[result.model].is_judged), default=None),
        last_window=to_datetime(seen_ms) if seen_ms else None,
        last_event=to_datetime(newest_ms) if newest_ms else None,
        open_alerts=[alert.alert for alert in alerts],
        severity=max((alert.severity for alert in alerts), key=_SEVERITIES.index, default=None),
        silences=home.silences,
        unknown_sensors=home.unknown_sensors,
        rejected=home.rejected,
    )
