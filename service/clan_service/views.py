"""What the REST interface shows of homes, as it is stored."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from clan_model.homes import Home
from clan_model.times import to_datetime


class Moment(Struct, frozen=True, gc=False):
    """A result, as a timeline keeps it."""

    id: str
    model: str
    end: datetime
    activity: str | None
    confidence: float | None
    novelty: float


class StoredMoment(Moment, frozen=True, array_like=True):
    pass


class HomeView(Struct):
    home: str
    models: list[str]
    activity: str | None
    confidence: float | None
    novelty: Annotated[float | None, Meta(description="The highest of the models' latest results.")]
    last_window: datetime | None
    last_event: datetime | None
    open_alerts: list[str]
    unknown_sensors: Annotated[dict[str, int], Meta(description="Events from sensors that no model knows.")]
    rejected: Annotated[dict[str, int], Meta(description="Events that could not be used, by cause.")]


class HomeDetail(HomeView):
    timeline: list[Moment]


def view_of(home: Home) -> HomeView:
    tracks = home.tracks.values()
    results = [track.latest for track in tracks if track.latest]
    latest = max(results, key=lambda result: (result.end, result.activity is not None), default=None)
    newest_ms = max((track.clock.newest_ms for track in tracks), default=0)
    return HomeView(
        home.name,
        list(home.tracks),
        latest.activity if latest else None,
        latest.confidence if latest else None,
        max((result.novelty for result in results if latest and result.end == latest.end), default=None),
        latest.end if latest else None,
        to_datetime(newest_ms) if newest_ms else None,
        [track.watch.current.alert for track in tracks if track.watch.current],
        home.unknown_sensors,
        home.rejected,
    )
