"""What the engine publishes, and what carers tell it."""

import hashlib
from datetime import datetime
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

AlertState = Literal["open", "acknowledged", "resolved"]
Severity = Literal["warning", "urgent"]
SilenceKind = Literal["visitors", "away"]
Cause = Literal["malformed", "unknown_sensor", "bad_value", "late", "future", "limit"]

FACILITY = "(facility)"
"""The `home` of an alert about the whole facility."""


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


def content_id(*parts: object) -> str:
    """The same parts give the same id, on any worker and in any replay. They are text, numbers or None."""
    return digest(repr(parts))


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
    activity: Annotated[str | None, Meta(description="The closest known activity; without labels, a plain one.")]
    confidence: float | None
    novelty: Annotated[float, Meta(description="Higher is newer, and 1.0 is the threshold.")]
    is_novel: bool
    sensors: tuple[SensorShare, ...]
    revision: Annotated[int, Meta(description="Above 0 when delayed events reopened this window.")] = 0
    ongoing: Annotated[str | UnsetType | None, Meta(description="On a stream: `activity`, smoothed.")] = UNSET
    ongoing_since: datetime | UnsetType | None = UNSET
    unknown_sensors: Annotated[
        tuple[str, ...] | UnsetType, Meta(description="From `/score`: sensors whose events were passed over.")
    ] = UNSET


class Alert(Struct, frozen=True, kw_only=True):
    """One change in the state of an episode."""

    id: Annotated[str, Meta(description="Names this message.")]
    alert: Annotated[str, Meta(description="Names the episode.")]
    home: str
    ward: str | None = None
    model: str
    model_version: str
    kind: Annotated[str, Meta(description="The rule that raised it. New releases add kinds.")]
    state: AlertState
    severity: Severity
    start: datetime
    end: datetime | None = None
    time: Annotated[datetime, Meta(description="The event time at which the episode reached this state.")]
    novelty: Annotated[float | None, Meta(description="A novel episode's highest novelty so far.")] = None
    closest_activity: str | None = None
    sensors: tuple[SensorShare, ...] = ()
    sensor: Annotated[str | None, Meta(description="The one that it is about, if it is about one.")] = None
    room: Annotated[str | None, Meta(description="Where it is, if that is known.")] = None
    rule: Annotated[str | None, Meta(description="The `id` of the carers' rule that raised it.")] = None
    summary: str
    delayed: Annotated[bool, Meta(description="Found in events that arrived after their time.")] = False
    group: Annotated[str | None, Meta(description="Shared by novel episodes that are alike.")] = None
    recurrences: Annotated[int, Meta(description="How many episodes of the group came before.")] = 0
    escalated_at: Annotated[datetime | None, Meta(description="When it rose to urgent, and asked again.")] = None
    acknowledged_by: str | None = None
    acknowledged_at: datetime | None = None
    outcome: Literal["dismissed", "taught"] | None = None
    taught_as: str | None = None

    @property
    def is_opening(self) -> bool:
        """Whether this is its episode's first message. A rise to urgent and an undo are `open` too."""
        return self.id == content_id(self.alert, "open")

    @property
    def is_unseen_and_urgent(self) -> bool:
        return self.severity == "urgent" and self.acknowledged_at is None

    @property
    def needs_attention(self) -> bool:
        return self.end is None or self.is_unseen_and_urgent


class Silence(Struct, frozen=True):
    """A time in which a home's odd days are expected. Only `away` excuses stillness."""

    id: Annotated[str, Meta(description="Of the action that made it.")]
    kind: SilenceKind
    start: datetime
    until: datetime
    reason: str = ""


class Action(Struct, frozen=True):
    """Something that a carer did."""

    id: str
    home: str
    kind: Literal[
        "acknowledge", "dismiss", "teach", "silence", "undo", "configure", "map_sensors", "reset", "take_back"
    ]
    time: datetime
    by: Annotated[str | None, Meta(description="The token's name.")]
    alert: str | None = None
    activity: str | None = None
    silence: SilenceKind | None = None
    until: datetime | None = None
    reason: str = ""
    settings: Annotated[dict[str, str | None], Meta(description="The ward or time zone that was set.")] = {}
    undoes: str | None = None
    undone: bool = False
    alerts: Annotated[tuple[str, ...], Meta(description="The episodes that it settled.")] = ()
    always_tell: Annotated[bool, Meta(description="What it taught raises an `activity_of_concern`.")] = False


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
