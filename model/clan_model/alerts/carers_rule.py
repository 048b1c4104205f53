"""`rule`: something has happened, or has failed to, of which carers asked to be told.

It reads events as they arrive, so a rule may name a sensor that no model knows.
"""

from typing import ClassVar

from msgspec import field

from clan_model.alerts.arrived import Arrived
from clan_model.alerts.context import HomeContext
from clan_model.alerts.rule import Rule
from clan_model.alerts.wording import called, duration, place
from clan_model.care.carer_rules import CarerRule
from clan_model.care.hearing import long_ones, overlaps
from clan_model.care.presence import Presence, Use
from clan_model.core.messages import Alert
from clan_model.core.stored import Stored
from clan_model.core.times import MINUTE_MS
from clan_model.events.reports import Report
from clan_model.events.sensor_map import SensorInfo

_REST_MS = 15 * MINUTE_MS
"""Uses this close together are one alert."""
_GLIMPSE_MS = 2 * MINUTE_MS
"""A stay goes on if the resident is seen there again this soon. What fired elsewhere may have been a pet."""


def _is_stay(rule: CarerRule) -> bool:
    return rule.when == "lasts" and rule.room is not None


class Progress(Stored, omit_defaults=True):
    """Of one rule in one home."""

    checked_ms: int
    """When it began to hold, or when its last hours ended."""
    is_fitted: bool = False
    """The home has a sensor for it."""
    used_ms: int = 0
    since_ms: dict[str, int] = {}
    """By sensor or room, since when the condition has held."""
    left_ms: int = 0
    """When a stay seemed to end."""
    latest_ms: dict[str, int] = {}
    """By sensor. An older event says nothing of the present."""
    alerted: bool = False


class CarersRule(Rule):
    kind: ClassVar[str] = "rule"

    progress: dict[str, Progress] = {}
    """By the id of the rule."""
    presence: Presence = field(default_factory=Presence)
    """The home's own follows the windows, which may be far behind these events."""

    def on_carer_rules(self, home: HomeContext, time_ms: int) -> None:
        rules = home.carer_rules
        for name in [name for name in self.progress if name not in rules]:
            self._end(home, name, time_ms)
            del self.progress[name]
        for name, rule in rules.items() if time_ms else ():
            if name not in self.progress:
                is_fitted = bool(rule.home) or any(rule.watches(home.sensors[each]) for each in home.sensor_names())
                self.progress[name] = Progress(time_ms, is_fitted)
        if not any(map(_is_stay, rules.values())):
            self.presence = Presence()

    def on_events(self, home: HomeContext, arrived: Arrived) -> None:
        rules = home.carer_rules
        if rules.keys() != self.progress.keys():
            self.on_carer_rules(home, home.passed_ms or arrived.first_ms)
        if not rules:
            return
        stays = [rule for rule in rules.values() if _is_stay(rule)]
        watchers = {
            info.sensor: [rule for rule in rules.values() if rule.watches(info) and not _is_stay(rule)]
            for info in arrived.sensors.values()
        }
        for rule in (rule for own in watchers.values() for rule in own):
            self.progress[rule.id].is_fitted = True

        def shows_room(sensor: SensorInfo) -> bool:
            return bool(stays) and sensor.shows_life and sensor.has_room and sensor.sensor not in home.hearing.faults

        for report in arrived.reports(lambda sensor: bool(watchers[sensor.sensor]) or shows_room(sensor)):
            self.pass_time(home, report.time_ms)
            for rule in watchers[report.sensor.sensor]:
                (self._note_use if rule.when in ("used", "unused") else self._note_state)(home, rule, report)
            if shows_room(report.sensor):
                self._note_room(home, stays, report)
            self.pass_time(home, report.time_ms)

    def _note_use(self, home: HomeContext, rule: CarerRule, report: Report) -> None:
        progress, time_ms = self.progress[rule.id], report.time_ms
        if not report.is_use or time_ms <= progress.used_ms:
            return
        if rule.when == "unused":
            progress.used_ms = time_ms
            self._end(home, rule.id, time_ms)
        elif rule.next_in_hours(time_ms, home.alerts.author.zone) == time_ms:
            progress.used_ms = time_ms
            if not progress.alerted:
                what = f"{_subject(home, rule)} was used at {home.alerts.when(time_ms)}"
                self._tell(home, rule, time_ms, what)

    def _note_state(self, home: HomeContext, rule: CarerRule, report: Report) -> None:
        progress, sensor, value = self.progress[rule.id], report.sensor.sensor, report.value
        if report.time_ms < progress.latest_ms.get(sensor, 0):
            return
        if rule.value is None:
            holds = report.is_on
        else:
            holds = (
                (value < rule.value if rule.when == "below" else value > rule.value)
                if isinstance(value, float)
                else None
            )
        if holds is None:
            return
        progress.latest_ms[sensor] = report.time_ms
        if holds:
            progress.since_ms.setdefault(sensor, report.time_ms)
        elif progress.since_ms.pop(sensor, None) and not progress.since_ms:
            self._end(home, rule.id, report.time_ms)

    def _note_room(self, home: HomeContext, stays: list[CarerRule], report: Report) -> None:
        presence, time_ms = self.presence, report.time_ms
        use = Use(report.sensor, int(report.is_use), time_ms, time_ms, report.is_use)
        if (report.is_on is None and not report.is_use) or time_ms < presence.seen_ms:
            return
        presence.take([use])
        for rule in stays:
            assert rule.room
            progress = self.progress[rule.id]
            if presence.room == rule.room and not presence.door_ms:
                progress.since_ms.setdefault(rule.room, time_ms)
                progress.used_ms, progress.left_ms = presence.seen_ms, 0
            elif progress.since_ms:
                progress.left_ms = progress.left_ms or time_ms

    def _due_ms(self, home: HomeContext, rule: CarerRule, progress: Progress) -> int | None:
        zone = home.alerts.author.zone
        if rule.when == "unused":
            return rule.period(progress.checked_ms, zone)[1]
        if rule.when == "used":
            return progress.used_ms + _REST_MS if progress.alerted else None
        if progress.left_ms:
            return progress.left_ms + _GLIMPSE_MS
        # After a lone sign in another room, a stay counts again once the resident is seen to be still there.
        if progress.alerted or not progress.since_ms or (_is_stay(rule) and self.presence.stray_ms):
            return None
        return rule.next_in_hours(max(min(progress.since_ms.values()) + rule.length_ms, progress.used_ms), zone)

    def _timers(self, home: HomeContext) -> list[tuple[CarerRule, int]]:
        rules = [rule for name, rule in home.carer_rules.items() if name in self.progress]
        return [(rule, due_ms) for rule in rules if (due_ms := self._due_ms(home, rule, self.progress[rule.id]))]

    def due_at(self, home: HomeContext) -> int | None:
        return min((due_ms for _, due_ms in self._timers(home)), default=None) if self.progress else None

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        for rule in [rule for rule, at_ms in self._timers(home) if at_ms <= due_ms]:
            progress = self.progress[rule.id]
            if rule.when == "unused":
                self._check_use(home, rule, progress)
            elif rule.when == "used":
                self._end(home, rule.id, progress.used_ms, due_ms)
            elif progress.left_ms:
                self._end(home, rule.id, progress.left_ms, due_ms)
                progress.since_ms, progress.left_ms = {}, 0
            else:
                self._tell(home, rule, due_ms, _has_held(home, rule, min(progress.since_ms.values())))

    def _check_use(self, home: HomeContext, rule: CarerRule, progress: Progress) -> None:
        """Hours that began before the rule did are passed over, since a use may have been missed."""
        start_ms, end_ms = rule.period(progress.checked_ms, home.alerts.author.zone)
        is_whole, progress.checked_ms = progress.checked_ms <= start_ms and progress.is_fitted, end_ms
        if not is_whole or progress.used_ms >= start_ms or overlaps(home.absences(), start_ms, end_ms):
            return
        if any(not alert.acknowledged_at for alert in self._alerts(home, rule.id)):  # The last is still asking.
            return
        self._end(home, rule.id, end_ms)
        what = f"{_subject(home, rule)} was not used from {rule.start} until {home.alerts.when(end_ms)}"
        if overlaps(long_ones((gap.start_ms, gap.end_ms) for gap in home.hearing.gaps), start_ms, end_ms):
            what += ", as far as could be heard"
        self._tell(home, rule, end_ms, what)

    def _tell(self, home: HomeContext, rule: CarerRule, time_ms: int, what: str) -> None:
        self.progress[rule.id].alerted = True
        room = home.sensors[rule.sensor].known_room if rule.sensor else rule.room
        details = {"severity": rule.severity, "rule": rule.id, "sensor": rule.sensor, "room": room}
        self.open(home, time_ms, f"In {home.name}, {what}.", **details)

    def _alerts(self, home: HomeContext, name: str) -> list[Alert]:
        return [alert for alert in home.alerts.ongoing.values() if alert.rule == name]

    def _end(self, home: HomeContext, name: str, end_ms: int, time_ms: int | None = None) -> None:
        self.progress[name].alerted = False
        for alert in self._alerts(home, name):
            home.alerts.resolve(alert, end_ms, time_ms)


def _subject(home: HomeContext, rule: CarerRule) -> str:
    return place(rule.room) if rule.room else called(home.sensors[rule.sensor or ""])


def _has_held(home: HomeContext, rule: CarerRule, since_ms: int) -> str:
    subject, since = _subject(home, rule), f"since {home.alerts.when(since_ms)}"
    if rule.length_ms:
        since = f"for at least {duration(rule.length_ms)}, {since}"
    if rule.compares:
        return f"{'the temperature in ' if rule.room else ''}{subject} has been {rule.when} {rule.value:g} {since}"
    if rule.room:
        return f"the resident has been in {subject} {since}"
    is_door = home.sensors[rule.sensor or ""].type in ("door", "exit")
    return f"{subject} has been {'open' if is_door else 'in use'} {since}"
