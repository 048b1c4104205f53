"""What carers' actions do to a home or to the facility. Each takes effect from the home's next window."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from clan_model.adaptation.exemplars import Exemplar
from clan_model.adaptation.lessons import Lesson, add_lesson
from clan_model.alerts.manager import in_state, resolved
from clan_model.care.hearing import Hearing
from clan_model.core.messages import Action, Alert, Silence, content_id
from clan_model.core.times import to_datetime, to_ms
from clan_model.engine.facility import Facility
from clan_model.engine.state import Home, Profile
from clan_model.scoring.registry import ModelRegistry
from clan_model.windows.modality import modality_of
from clan_model.windows.watermark import Timing

MAX_SILENCES = 20

Subject = Home | Facility
"""Whatever has alerts."""


def event_time(subject: Subject, otherwise: datetime) -> datetime:
    """How far a home's windows have got."""
    streams = subject.streams.values() if isinstance(subject, Home) else ()
    closed_ms = max((stream.clock.closed_ms for stream in streams), default=0)
    return to_datetime(closed_ms) if closed_ms else otherwise


def acknowledge(subject: Subject, stored: Alert, action: Action) -> list[Alert]:
    alert = subject.open.get(stored.alert, stored)
    if alert.acknowledged_at:
        return []
    time = max(alert.time, event_time(subject, action.time))
    message = in_state(alert, "acknowledged", time=time, acknowledged_by=action.by, acknowledged_at=action.time)
    if alert.alert in subject.open:
        subject.open[alert.alert] = message
    return [message]


def group_of(subject: Subject, alert: Alert) -> list[str]:
    """The episodes that are taught with this one."""
    bank = subject.profile.banks.get(alert.model) if isinstance(subject, Home) else None
    mates = [name for group in (bank.groups if bank else ()) if group.name == alert.group for name in group.alerts]
    return list(dict.fromkeys([alert.alert, *mates]))


def settle(
    subject: Subject, alerts: Sequence[Alert], exemplars: list[Exemplar], action: Action, registry: ModelRegistry
) -> list[Alert]:
    """Teaches or dismisses `alerts[0]`, and with it the others. `exemplars` are their unusual windows."""
    if isinstance(subject, Home):
        _learn(subject, alerts, exemplars, action, registry)
    messages = []
    for stored in alerts:
        alert = subject.open.pop(stored.alert, stored)
        time = max(alert.time, event_time(subject, action.time))
        message = resolved(
            alert,
            end=time,
            time=time,
            action=action.id,
            outcome="taught" if action.activity else "dismissed",
            taught_as=action.activity,
            acknowledged_by=alert.acknowledged_by or action.by,
            acknowledged_at=alert.acknowledged_at or action.time,
        )
        messages.append(message)
    return messages


def _learn(
    home: Home, alerts: Sequence[Alert], exemplars: list[Exemplar], action: Action, registry: ModelRegistry
) -> None:
    first = alerts[0]
    stream, detector = home.streams.get(first.model), registry.detectors.get(first.model)
    ongoing = [home.open[alert.alert] for alert in alerts if alert.alert in home.open]
    for alert in ongoing:
        if rule := home.rules.by_kind.get(alert.kind):
            rule.on_settle(alert)
    if ongoing and stream and first.novelty is not None:
        exemplars = [*exemplars, stream.last_unusual] if stream.last_unusual else exemplars
        may_grow = detector and not modality_of(detector.layout).shows_falls
        stream.learner.growing = action.id if may_grow else None
    if exemplars and (bank := home.profile.banks.get(first.model)):
        add_lesson(bank.lessons, Lesson(action.id, first.alert, action.activity, list(dict.fromkeys(exemplars))))


def configure(home: Home, action: Action) -> None:
    profile = home.profile
    profile.ward = action.settings.get("ward", profile.ward)
    profile.timezone = action.settings.get("timezone", profile.timezone)
    home.open = {name: replace(alert, ward=profile.ward) for name, alert in home.open.items()}


def silence(home: Home, action: Action) -> None:
    """Past the limit, the silence that ends first goes. So one that has ended never costs one that goes on."""
    assert action.silence and action.until
    start = min(action.time, event_time(home, action.time))
    if len(home.silences) >= MAX_SILENCES:
        home.silences.remove(min(home.silences, key=lambda each: each.until))
    home.silences.append(Silence(action.id, action.silence, start, action.until, action.reason))


def undo(subject: Subject, undone: str, alerts: Sequence[Alert], action: Action) -> list[Alert]:
    """Takes back a lesson, which settled `alerts`, or ends a silence."""
    now = min(action.time, event_time(subject, action.time))
    if isinstance(subject, Home):
        subject.silences[:] = [
            replace(each, until=min(each.until, now)) if each.id == undone else each for each in subject.silences
        ]
        for bank in subject.profile.banks.values():
            bank.lessons = [lesson for lesson in bank.lessons if lesson.action != undone]
    return [
        in_state(alert, alert.state, action.id, time=max(alert.time, now), outcome=None, taught_as=None)
        for alert in alerts
        if alert.id == content_id(alert.alert, undone)
    ]


def close_all(home: Home, time: datetime) -> list[Alert]:
    """For a home that is leaving: whoever follows its alerts must not wait for their end for ever."""
    end = event_time(home, time)
    return [resolved(alert, end, max(end, alert.time)) for alert in home.open.values()]


def reset(home: Home, action: Action, timing: Timing) -> Home:
    """The same flat for a new resident. What a hub sends again from before is the last one's, and is rejected."""
    clocks = [stream.clock for stream in home.streams.values()]
    since_ms = max([home.since_ms, *(clock.newest_ms + 1 for clock in clocks)])
    if timing.live and clocks:
        since_ms = max(since_ms, to_ms(action.time) - max(clock.delay.offset_ms for clock in clocks))
    profile = Profile(home.profile.ward, home.profile.timezone, is_reset=True, sensors=home.profile.sensors)
    profile.other_sensors = home.profile.other_sensors
    return Home(home.name, profile, hearing=Hearing(usable_ms=home.hearing.usable_ms), since_ms=since_ms)
