"""What a rule is told, and what it may read of its home."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from msgspec import Struct

from clan_model.alerts.manager import AlertManager
from clan_model.care.carer_rules import CarerRule
from clan_model.care.daily_stats import Day, Habits
from clan_model.care.hearing import Hearing
from clan_model.care.movement import Movement
from clan_model.care.presence import Presence
from clan_model.core.arrays import Flags, Ints
from clan_model.core.messages import Alert, Cause, Result, Silence
from clan_model.core.times import DAY_MS, HOUR_MS, Span, to_ms
from clan_model.events.events import Names
from clan_model.events.sensor_map import SensorMap
from clan_model.events.sensor_names import Room
from clan_model.windows.modality import Modality


class Arrival(NamedTuple):
    """Events as they are accepted, before any window holds them."""

    now_ms: int
    """The wall time."""
    time_ms: Ints
    sensor: Names
    is_beat: Flags
    is_from_hub: bool
    allowance_ms: int | None
    """How late this sender's next events may well be. None on the event clock, where arrival means nothing."""


class Refusal(NamedTuple):
    """An event as it is rejected, on the wall clock."""

    now_ms: int
    time_ms: int
    sensor: str
    cause: Cause
    is_from_hub: bool


class Activity(Struct, frozen=True, gc=False, forbid_unknown_fields=True):
    """The home's sensors that changed in the minute before `time_ms`."""

    time_ms: int
    local_ms: int
    sensors: list[str]
    is_front_door: bool
    rooms: tuple[Room, ...] = ()
    """Where someone moved."""
    signs: tuple[str, ...] = ()
    """Those of the sensors that showed where someone is, the latest last."""
    switches: dict[str, bool] = {}
    """Those of the sensors that switch, and whether each was left away from its resting state."""

    @property
    def hour(self) -> int:
        return self.local_ms % DAY_MS // HOUR_MS


class DayEnd(NamedTuple):
    time_ms: int
    days: list[Day]
    """The recent days in which the home was lived in. The last has just ended."""
    sensors: list[str]
    moving: list[str]
    """The sensors whose changes show that someone is about."""


class Sighting(NamedTuple):
    """A window that shows an activity of concern."""

    concern: str
    end_ms: int
    confidence: float
    revision: int
    modality: Modality
    is_taught: bool = False
    """By a carer. Then one window is enough."""


class Window(Protocol):
    """A scored window. It is good only during the call that it is given to."""

    result: Result
    end_ms: int
    modality: Modality
    release: float
    """The novelty from which it prolongs an episode."""

    @property
    def is_partial(self) -> bool:
        """Whether some of its look-back went unheard, so that it shows too little activity."""

    @property
    def first_time_share(self) -> float:
        """How much of its novelty it would have had it never happened before. Coming back makes nothing urgent."""

    @property
    def closest_activity(self) -> str | None:
        """The result's activity, if that was learnt or taught. A plain one says only where the resident is."""

    def earlier_times(self, start_ms: int) -> list[int]:
        """When the same thing happened in the week before an episode's start, whether or not it alerted."""

    def join_group(self, alert: str) -> tuple[str, int]:
        """Files the episode with those that are like it. Gives the group, and how many came before."""

    def keep_as_evidence(self, alert: Alert, is_new: bool, is_peak: bool) -> None: ...


@dataclass(slots=True)
class HomeContext:
    name: str
    alerts: AlertManager
    calm_ms: int
    """How long after its last unusual window an episode of the alerts' model ends."""
    silences: list[Silence]
    sensors: SensorMap
    sensor_names: Callable[[], list[str]]
    """Those that the home is known to have."""
    carer_rules: dict[str, CarerRule]
    presence_of: Callable[[], Presence]
    hearing: Hearing
    movement: Movement
    habits: Habits
    today: Day
    passed_ms: int
    """The latest event time that the rules have been taken to. Activity before it has come late."""
    outages: list[Span]
    """Of the whole facility."""
    downtimes: list[Span]
    """Of the service, in wall time."""

    @property
    def presence(self) -> Presence:
        return self.presence_of()

    def is_silenced(self, time_ms: int) -> bool:
        return any(to_ms(silence.start) <= time_ms < to_ms(silence.until) for silence in self.silences)

    def absences(self) -> list[Span]:
        """When carers have said that the resident is away."""
        return [(to_ms(silence.start), to_ms(silence.until)) for silence in self.silences if silence.kind == "away"]
