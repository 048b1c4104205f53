"""What the engine publishes, and what carers tell it."""

import hashlib
from datetime import date, datetime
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
    confidence: Annotated[
        float | None,
        Meta(description="A calibrated probability; for a taught activity a likeness, and for a plain one a rank."),
    ]
    novelty: Annotated[float, Meta(description="Higher is newer, and 1.0 is the threshold.")]
    is_novel: bool
    sensors: tuple[SensorShare, ...]
    revision: Annotated[int, Meta(description="Above 0 when delayed events reopened this window.")] = 0
    ongoing: Annotated[
        str | UnsetType | None, Meta(description="On a stream: `activity`, smoothed so that no one window changes it.")
    ] = UNSET
    ongoing_since: datetime | UnsetType | None = UNSET
    unknown_sensors: Annotated[
        tuple[str, ...] | UnsetType, Meta(description="From `/score`: sensors whose events were passed over.")
    ] = UNSET


class Alert(Struct, frozen=True, kw_only=True):
    """One change in the state of an episode."""

    id: Annotated[str, Meta(description="Names this message.")]
    alert: Annotated[str, Meta(description="Names the episode.")]
    home: str
    home_name: Annotated[str | None, Meta(description="The home's display name, if it has one.")] = None
    ward: str | None = None
    model: str
    model_version: str
    kind: Annotated[str, Meta(description="The rule that raised it. New releases add kinds.")]
    state: AlertState
    severity: Severity
    start: Annotated[datetime, Meta(description="For a novel episode, the end of its first unusual window.")]
    end: Annotated[datetime | None, Meta(description="Null while it goes on.")] = None
    time: Annotated[datetime, Meta(description="The event time of this state. Each of an episode's is later.")]
    novelty: Annotated[float | None, Meta(description="A novel episode's highest novelty so far.")] = None
    closest_activity: Annotated[
        str | None, Meta(description="Of its most novel window so far, or the activity of concern.")
    ] = None
    sensors: tuple[SensorShare, ...] = ()
    sensor: Annotated[str | None, Meta(description="The one that it is about, if it is about one.")] = None
    room: Annotated[str | None, Meta(description="Where it is, if that is known.")] = None
    rule: Annotated[str | None, Meta(description="The `id` of the carers' rule that raised it.")] = None
    summary: str
    timezone: Annotated[str | None, Meta(description="That of the times in `summary`.")] = None
    delayed: Annotated[bool, Meta(description="Found in events that arrived after their time.")] = False
    group: Annotated[str | None, Meta(description="Shared by novel episodes that are alike.")] = None
    recurrences: Annotated[int, Meta(description="How many times it came before, alerted or not.")] = 0
    escalated_at: Annotated[datetime | None, Meta(description="When it rose to urgent, and asked again.")] = None
    acknowledged_by: Annotated[str | None, Meta(description="The token's name.")] = None
    acknowledged_at: Annotated[
        datetime | None, Meta(description="By the wall clock. An undo or a rise to urgent clears it.")
    ] = None
    outcome: Annotated[
        Literal["dismissed", "taught"] | None, Meta(description="Setting one sends a `resolved` message.")
    ] = None
    taught_as: str | None = None
    note: Annotated[str | None, Meta(description="What a carer last wrote when answering it.")] = None
    actions: Annotated[tuple[str, ...], Meta(description="Carers' answers that can be undone, oldest first.")] = ()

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


class DayRow(Struct, frozen=True, kw_only=True):
    """One local day of a resident's. A night belongs to the date on which it ends.

    Null is what cannot be told: a measure with no working sensor, a count of none in a day with an hour unheard, or a
    night that was partly unheard or spent outside the bedroom. Visitors add to the counts, and lying still is sleep.
    """

    home: str
    date: date
    went_to_bed: datetime | None = None
    got_up: datetime | None = None
    sleep_minutes: Annotated[int | None, Meta(description="Between those two, less the time up in the night.")] = None
    night_bathroom_visits: int | None = None
    bathroom_visits: Annotated[int | None, Meta(description="Counted again after ten minutes with no sign.")] = None
    kitchen_visits: Annotated[int | None, Meta(description="Counted in the same way.")] = None
    outings: Annotated[
        int | None, Meta(description="Quiets of five minutes or more with an exit at each end, by when they began.")
    ] = None
    minutes_out: int | None = None
    active_minutes: Annotated[int | None, Meta(description="Those with a sign of life, out of bed.")] = None
    covered_minutes: Annotated[int, Meta(description="Those in which the home could be heard.")]
    timezone: str
    is_complete: Annotated[bool, Meta(description="False today. Yesterday's row can still change.")]
    quarter_hours: Annotated[
        str,
        Meta(
            description="96 letters by the local clock: S asleep, B bathroom, K kitchen, A active elsewhere, "
            "R still at home, O out, ? not heard, and - for a time that has not come or was skipped."
        ),
    ]


class Silence(Struct, frozen=True):
    """A time in which a home's odd days are expected. Only `away` excuses stillness."""

    id: Annotated[str, Meta(description="Of the action that made it.")]
    kind: SilenceKind
    start: datetime
    until: datetime
    reason: str = ""
    by: str | None = None


class Action(Struct, frozen=True):
    """Something that a carer did."""

    id: str
    home: str
    kind: Literal[
        "acknowledge", "dismiss", "teach", "silence", "undo", "configure", "map_sensors", "reset", "take_back", "test"
    ]
    time: datetime
    by: Annotated[str | None, Meta(description="The token's name.")]
    alert: str | None = None
    activity: str | None = None
    silence: SilenceKind | None = None
    until: datetime | None = None
    reason: str = ""
    settings: Annotated[dict[str, str | None], Meta(description="The name, ward or time zone that was set.")] = {}
    undoes: str | None = None
    undone: bool = False
    alerts: Annotated[tuple[str, ...], Meta(description="The episodes that it settled.")] = ()
    always_tell: Annotated[bool, Meta(description="What it taught raises an `activity_of_concern`.")] = False
    note: str | None = None

    @property
    def changes_only_an_alert(self) -> bool:
        """An acknowledgement does, and so does its undo, which alone among undos names an alert."""
        return self.kind in ("acknowledge", "undo") and self.alert is not None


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
