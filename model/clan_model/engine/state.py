"""All that the engine remembers about a home. It can be saved and restored after any `collect`."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from zoneinfo import ZoneInfo

from msgspec import field

from clan_model.adaptation.home_bank import HomeBank
from clan_model.alerts.context import Activity, HomeContext
from clan_model.alerts.manager import AlertManager, Author, OpenAlerts
from clan_model.alerts.rules import RuleSet
from clan_model.care.carer_rules import RuleBook
from clan_model.care.daily_stats import Day, Habits
from clan_model.care.diary import Diary
from clan_model.care.hearing import Hearing
from clan_model.care.movement import Movement
from clan_model.care.presence import Presence
from clan_model.core.messages import Alert, DayRow, Silence
from clan_model.core.stored import Stored
from clan_model.core.times import Span, to_ms, zone_named
from clan_model.engine.facility import Facility
from clan_model.engine.home_stream import HomeStream
from clan_model.events.sensor_map import OwnSensors, SensorMap, SensorRow
from clan_model.scoring.detector import Detector
from clan_model.scoring.registry import ModelRegistry

_NOBODY = Presence()


class Profile(Stored):
    """The part of a home that seldom changes, and is saved apart. It is all that a score needs."""

    ward: str | None = None
    timezone: str | None = None
    is_reset: bool = False
    banks: dict[str, HomeBank] = {}
    """By the name of the model."""
    habits: Habits = field(default_factory=Habits)
    sensors: OwnSensors = field(default_factory=OwnSensors)
    other_sensors: list[str] = []
    """Those that the home has sent and no given bundle names, so that people can find them in its map."""
    silenced: list[Span] = []
    """The last silences that have left its state. Training leaves those times out."""
    name: str | None = None
    """What carers call the home."""

    def zone(self, detector: Detector) -> ZoneInfo:
        return zone_named(self.timezone) if self.timezone else detector.layout.zone


class Home(Stored, dict=True):
    name: str
    profile: Profile = field(default_factory=Profile)
    streams: dict[str, HomeStream] = {}
    """By the name of the model."""

    rules: RuleSet = field(default_factory=RuleSet)
    open: OpenAlerts = {}
    silences: list[Silence] = []
    hearing: Hearing = field(default_factory=Hearing)
    movement: Movement = field(default_factory=Movement)
    today: Day = field(default_factory=Day)
    diary: Diary = field(default_factory=Diary)
    passed_ms: int = 0
    """The latest event time that the rules have been taken to."""
    counted_ms: int = 0
    """The latest minute whose use has been counted. One that comes again is not counted twice."""
    waiting: list[Activity] = []
    """Seen by one model, until the home's other models have got as far."""

    since_ms: int = 0
    """When it was reset. Events from before are the last resident's."""
    unknown_sensors: dict[str, int] = {}
    rejected: dict[str, int] = {}
    heard_ms: int = 0
    """The wall time at which its last event arrived."""

    @cached_property
    def sensors(self) -> SensorMap:
        """It is not saved. The engine adds what its bundles and the facility's file say."""
        return SensorMap(self.name, own=self.profile.sensors)

    @cached_property
    def rule_book(self) -> RuleBook:
        """It is not saved. The engine shares its own with each home."""
        return RuleBook()

    def sensor_names(self, detectors: Iterable[Detector]) -> list[str]:
        """Those that its bundles know by name, that it has sent, or that people have put in its map."""
        layouts = [each.layout for each in detectors if not each.layout.by_rooms and not each.layout.is_open]
        named = [sensor.name for layout in layouts for sensor in layout.sensors]
        return [*named, *self.profile.other_sensors, *(row.sensor for row in self.profile.sensors.corrections)]

    def correct_sensors(self, rows: Sequence[SensorRow]) -> None:
        """In place of all earlier corrections, straight after a `collect`. They hold from the next window."""
        self.sensors = self.sensors.corrected(rows)
        for stream in self.streams.values():
            if stream.has_kit:
                stream.adopt(stream.kit.layout, self.sensors)

    @property
    def presence(self) -> Presence:
        """As the model that last saw the resident has it."""
        presence = _NOBODY
        for stream in self.streams.values():
            if stream.behaviour.presence.seen_ms > presence.seen_ms:
                presence = stream.behaviour.presence
        return presence

    @property
    def expected_ms(self) -> int:
        """The wall time from which its not being heard counts: that of its last event, or the end of a silence."""
        return max([self.heard_ms, *(to_ms(silence.until) for silence in self.silences)])

    def recent_days(self) -> list[DayRow]:
        """The rows that are not yet final, and so have been in no output: yesterday's, and today's so far."""
        return self.diary.rows(self.name, self.hearing, self.passed_ms)

    def wake(self, registry: ModelRegistry) -> None:
        """A rule may have set a timer, so the home's time must move on even if it stays quiet."""
        for model, stream in self.streams.items():
            stream.has_timers |= model in registry.ambient

    def main_model(self, registry: ModelRegistry) -> Detector:
        """It lends its zone and name to alerts that no model raised: ambient if any is, and the last to be heard."""
        own = [registry.detectors[model] for model in self.streams if model in registry.detectors]
        if len(own) > 1:
            return max(own, key=lambda each: (each.name in registry.ambient, self.streams[each.name].clock.newest_ms))
        return own[0] if own else next(iter(registry.ambient.values() or registry.detectors.values()))

    def context(self, detector: Detector, facility: Facility, messages: list[Alert]) -> HomeContext:
        """For its rules, whose alerts will name this model and go to `messages`."""
        profile = self.profile
        author = Author(self.name, profile.ward, profile.zone(detector), detector.name, detector.version, profile.name)
        return HomeContext(
            name=self.name,
            alerts=AlertManager(author, self.open, messages),
            calm_ms=detector.manifest.alert_rule.calm * detector.layout.window.hop_ms,
            silences=self.silences,
            sensors=self.sensors,
            sensor_names=lambda: self.sensor_names([detector]),
            carer_rules=self.rule_book.of(self.name, profile.ward),
            presence_of=lambda: self.presence,
            hearing=self.hearing,
            movement=self.movement,
            habits=profile.habits,
            today=self.today,
            passed_ms=self.passed_ms,
            outages=facility.census.outages,
            downtimes=facility.downtimes,
        )
