"""What carers' actions do to a home or to the facility. Each takes effect from the home's next window."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from clan_model.adaptation.exemplars import Exemplar
from clan_model.adaptation.lessons import Lesson, add_lesson
from clan_model.alerts.manager import in_state, resolved, unsettled
from clan_model.care.hearing import Hearing
from clan_model.core.messages import Action, Alert, Silence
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
    # One that has asked again may have been acknowledged before, and each message has a name of its own.
    has_asked_again = alert.escalated_at or (alert.state == "open" and not alert.is_opening)
    name = action.id if has_asked_again else None
    message = in_state(alert, "acknowledged", name, time=time, acknowledged_by=action.by, acknowledged_at=action.time)
    if alert.alert in subject.open:
        subject.open[alert.alert] = message
    return [message]


def group_of(profile: Profile, alert: Alert) -> list[str]:
    """The other episodes that are like this one."""
    bank = profile.banks.get(alert.model)
    mates = [name for group in (bank.groups if bank else ()) if group.name == alert.group for name in group.alerts]
    return [name for name in dict.fromkeys(mates) if name != alert.alert]


def settled_with(alert: Alert, group: Sequence[Alert], action: Action) -> list[Alert]:
    """The others that teaching it settles. An urgent one that nobody has seen must be named in the action."""
    return [
        each
        for each in group
        if each.kind == alert.kind
        and each.outcome != "taught"
        and (not each.is_unseen_and_urgent or each.alert in action.alerts)
    ]


def settle(
    subject: Subject, alerts: Sequence[Alert], exemplars: list[Exemplar], action: Action, registry: ModelRegistry
) -> list[Alert]:
    """Teaches or dismisses `alerts[0]`, and with it the others. `exemplars` are their unusual windows."""
    if isinstance(subject, Home):
        _learn(subject, alerts, exemplars, action, registry)
    messages = []
    for stored in alerts:
        alert = subject.open.get(stored.alert, stored)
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
        if alert.alert in subject.open:
            subject.open[alert.alert] = message
    return messages


def _learn(
    home: Home, alerts: Sequence[Alert], exemplars: list[Exemplar], action: Action, registry: ModelRegistry
) -> None:
    first = alerts[0]
    stream, detector = home.streams.get(first.model), registry.detectors.get(first.model)
    names = {alert.alert for alert in alerts}
    ongoing = [alert for alert in unsettled(home.open) if alert.alert in names]
    for alert in ongoing:
        if rule := home.rules.by_kind.get(alert.kind):
            rule.on_settle(alert)
    if stream and any(map(_follows_lesson, ongoing)):
        exemplars = [*exemplars, stream.last_unusual] if stream.last_unusual else exemplars
        may_grow = detector and not modality_of(detector.layout).shows_falls
        stream.learner.growing = action.id if may_grow else None
    if exemplars and first.novelty is not None and (bank := home.profile.banks.get(first.model)):
        distinct = list(dict.fromkeys(exemplars))
        add_lesson(
            bank.lessons, Lesson(action.id, first.alert, action.activity, distinct, always_tell=action.always_tell)
        )


def _follows_lesson(alert: Alert) -> bool:
    """Once such an episode is settled its windows are novel no more, and it goes on for as long as its lesson grows."""
    return alert.novelty is not None and alert.sensor is None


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


def undo(
    subject: Subject, undone: Action, alerts: Sequence[Alert], history: Sequence[Action], action: Action
) -> list[Alert]:
    """Takes back a lesson, which settled `alerts`, or ends a silence. `history` is the home's actions, newest first."""
    now = min(action.time, event_time(subject, action.time))
    if isinstance(subject, Home):
        subject.silences[:] = [
            replace(each, until=min(each.until, now)) if each.id == undone.id else each for each in subject.silences
        ]
        for bank in subject.profile.banks.values():
            bank.lessons = [lesson for lesson in bank.lessons if lesson.action != undone.id]
    messages = []
    for stored in alerts:
        alert = subject.open.get(stored.alert, stored)
        others = [each for each in history if alert.alert in each.alerts and each.id != undone.id]
        standing = [each for each in others if not each.undone]
        if alert.outcome and not (standing and standing[0].time > undone.time):
            restored = _as_before(replace(alert, time=max(alert.time, now)), [undone, *others], standing)
            messages.append(_unsettle(subject, restored, undone, action))
    return messages


def _as_before(alert: Alert, settlings: list[Action], standing: list[Action]) -> Alert:
    """Settling an alert also acknowledges it."""
    if any(each.time == alert.acknowledged_at for each in settlings):
        by, time = (standing[-1].by, standing[-1].time) if standing else (None, None)
        alert = replace(alert, acknowledged_by=by, acknowledged_at=time)
    if not standing:
        return replace(alert, outcome=None, taught_as=None)
    return replace(alert, outcome="taught" if standing[0].activity else "dismissed", taught_as=standing[0].activity)


def _unsettle(subject: Subject, alert: Alert, undone: Action, action: Action) -> Alert:
    """It is open again if its cause goes on."""
    goes_on = subject.open.pop(alert.alert, None) is not None
    if goes_on and isinstance(subject, Home) and _follows_lesson(alert):
        goes_on = alert.model in subject.streams and subject.streams[alert.model].learner.growing == undone.id
    if goes_on and not alert.outcome:
        alert = replace(alert, state="acknowledged" if alert.acknowledged_at else "open", end=None)
        if isinstance(subject, Home) and (rule := subject.rules.by_kind.get(alert.kind)):
            rule.on_unsettle(alert)
    message = in_state(alert, alert.state, action.id)
    if goes_on:
        subject.open[alert.alert] = message
    return message


def close_all(home: Home, time: datetime) -> list[Alert]:
    """For a home that is leaving: whoever follows its alerts must not wait for their end for ever."""
    end = event_time(home, time)
    return [resolved(alert, end, max(end, alert.time)) for alert in unsettled(home.open)]


def reset(home: Home, action: Action, timing: Timing) -> Home:
    """The same flat for a new resident. What a hub sends again from before is the last one's, and is rejected."""
    clocks = [stream.clock for stream in home.streams.values()]
    since_ms = max([home.since_ms, *(clock.newest_ms + 1 for clock in clocks)])
    if timing.live and clocks:
        since_ms = max(since_ms, to_ms(action.time) - max(clock.delay.offset_ms for clock in clocks))
    profile = Profile(home.profile.ward, home.profile.timezone, is_reset=True, sensors=home.profile.sensors)
    profile.other_sensors = home.profile.other_sensors
    return Home(home.name, profile, hearing=Hearing(usable_ms=home.hearing.usable_ms), since_ms=since_ms)
