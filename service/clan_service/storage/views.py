"""What the REST interface shows of homes, as it is stored."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from clan_model.adaptation import LEARNING_DAYS
from clan_model.core import MINUTE_MS, Severity, Silence, to_datetime
from clan_model.engine import Home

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


class HomeView(Struct):
    home: str
    ward: str | None
    timezone: Annotated[str | None, Meta(description="Null while it is the bundle's.")]
    models: list[str]
    status: Literal["learning", "watching"]
    learning_days_left: int
    threshold: Annotated[float, Meta(description="As a multiple of the bundle's; the furthest from 1, of several.")]
    activity: Annotated[str | None, Meta(description="Smoothed, as a result's `ongoing`.")]
    confidence: float | None
    novelty: Annotated[float | None, Meta(description="The highest of the models' latest results.")]
    last_window: datetime | None
    last_event: datetime | None
    open_alerts: list[str]
    severity: Annotated[Severity | None, Meta(description="Of the worst open alert.")]
    silences: list[Silence]
    unknown_sensors: Annotated[dict[str, int], Meta(description="Events from sensors that no model knows.")]
    rejected: Annotated[dict[str, int], Meta(description="Events that could not be used, by cause.")]


class HomeDetail(HomeView):
    timeline: list[Moment]
    taught: list[Taught]


def view_of(home: Home) -> HomeView:
    tracks, memories = home.tracks.values(), home.profile.memories.values()
    seen_ms = max((track.watch.seen_ms for track in tracks), default=0)
    results = [track.latest for track in tracks if track.latest and track.watch.seen_ms > seen_ms - _CURRENT_MS]
    labelled = next((result for result in results if result.activity), None)
    newest_ms = max((track.clock.newest_ms for track in tracks), default=0)
    days_left = max([0, *(LEARNING_DAYS - memory.days_seen for memory in memories if memory.is_new)])
    return HomeView(
        home.name,
        home.profile.ward,
        home.profile.timezone,
        list(home.tracks),
        "learning" if days_left or not tracks else "watching",
        days_left if tracks else LEARNING_DAYS,
        max((memory.threshold for memory in memories), key=lambda level: abs(level - 1), default=1.0),
        (labelled.ongoing or None) if labelled else None,
        labelled.confidence if labelled else None,
        max((result.novelty for result in results), default=None),
        to_datetime(seen_ms) if seen_ms else None,
        to_datetime(newest_ms) if newest_ms else None,
        [alert.alert for alert in home.open.values()],
        min((alert.severity for alert in home.open.values()), default=None),
        home.silences,
        home.unknown_sensors,
        home.rejected,
    )
