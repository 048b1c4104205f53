"""What the engine publishes: results, alerts and rejections."""

import hashlib
from datetime import datetime
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

AlertState = Literal["open", "acknowledged", "resolved"]
Cause = Literal["malformed", "unknown_sensor", "bad_value", "late", "future", "limit"]


def content_id(*parts: object) -> str:
    """The same parts give the same id, on any worker and in any replay."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


class SensorShare(Struct, frozen=True, gc=False):
    """A sensor's part in a novelty score, and whether it was more or less active than is usual."""

    sensor: str
    share: float
    direction: Literal["more", "less"]


class Result(Struct, frozen=True, gc=False):
    """What one window shows."""

    id: str
    home: str | None
    model: str
    model_version: str
    start: datetime | None
    end: datetime | None
    activity: Annotated[str | None, Meta(description="The closest known activity; null without labels.")]
    confidence: float | None
    novelty: Annotated[float, Meta(description="Higher is newer, and 1.0 is the threshold.")]
    is_novel: bool
    sensors: tuple[SensorShare, ...]
    revision: Annotated[int, Meta(description="Above 0 when delayed events reopened this window.")] = 0
    unknown_sensors: Annotated[
        tuple[str, ...] | UnsetType, Meta(description="From `/score`: sensors whose events were passed over.")
    ] = UNSET


class Alert(Struct, frozen=True):
    """One change in the state of an unusual episode."""

    id: Annotated[str, Meta(description="Names this message.")]
    alert: Annotated[str, Meta(description="Names the episode.")]
    home: str
    model: str
    model_version: str
    kind: Literal["novel_activity"]
    state: AlertState
    severity: Literal["warning", "urgent"]
    start: datetime
    end: datetime | None
    time: Annotated[datetime, Meta(description="The event time at which the episode reached this state.")]
    novelty: Annotated[float, Meta(description="The episode's highest novelty so far.")]
    closest_activity: str | None
    sensors: tuple[SensorShare, ...]
    summary: str
    delayed: Annotated[bool, Meta(description="Found in events that arrived after their time.")] = False
    acknowledged_by: str | None = None
    acknowledged_at: datetime | None = None


class Rejection(Struct, frozen=True, omit_defaults=True):
    """Input that could not be used. It carries the event, or the start of the text that was sent."""

    id: str
    cause: Cause
    field: str
    reason: str
    home: str | None = None
    sensor: str | None = None
    time: datetime | None = None
    value: float | str | None = None
    text: str | None = None
    source: str | None = None
