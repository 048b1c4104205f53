"""What carers' actions do to a home or to the facility. Each takes effect from the home's next window."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from clan_model.adaptation.exemplars import Exemplar
from clan_model.adaptation.lessons import Lesson, add_lesson
from clan_model.alerts.clock_times import in_zone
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
_KEPT_ANSWERS = 20

Subject = Home | Facility
"""Whatever has alerts."""


def event_time(subject: Subject, otherwise: datetime) -> datetime:
    """How far a home's windows have got."""
    streams = subject.streams.values() if isinstance(subject, Home) else ()
    closed_ms = max((stream.clock.closed_ms for stream in streams), default=0)
    return to_datetime(closed_ms) if closed_ms else otherwise


def _answered(alert: Alert, action: Action) -> Alert:
    """Any answer acknowledges an alert, if none has yet."""
    if not alert.acknowledged_at:
        alert = replace(alert, acknowledged_by=action.by, acknowledged_at=action.time)
    return replace(alert, note=action.note or alert.note, actions=(*alert.actions, action.id)[-_KEPT_ANSWERS:])


def acknowledge(subject: Subject, stored: Alert, action: Action) -> list[Alert]:
    """One that has been acknowledged can still take a note."""
    alert = subject.open.get(stored.alert, stored)
    if alert.acknowledged_at and action.note in (None, alert.note):
        return []
    state = alert.state if alert.acknowledged_at else "acknowledged"
    message = in_state(_answered(alert, action), state, event_time(subject, action.time), action.id)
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
        message = resolved(_with_outcome(_answered(alert, action), action), time, time, action.id)
        messages.append(message)
        if alert.alert in subject.open:
            subject.open[alert.alert] = message
    return messages


def _with_outcome(alert: Alert, settling: Action | None) -> Alert:
    if settling is None:
        return replace(alert, outcome=None, taught_as=None)
    return replace(alert, outcome="taught" if settling.activity else "dismissed", taught_as=settling.activity)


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


def configure(home: Home, action: Action, registry: ModelRegistry) -> None:
    """Changes only the settings that the action gives."""
    profile, detector = home.profile, home.main_model(registry)
    before = profile.zone(detector).key
    profile.name = action.settings.get("name", profile.name)
    profile.ward = action.settings.get("ward", profile.ward)
    profile.timezone = action.settings.get("timezone", profile.timezone)
    home.diary.timezone = profile.zone(detector).key
    for episode, alert in home.open.items():
        moved = replace(alert, home_name=profile.name, ward=profile.ward, timezone=alert.timezone or before)
        home.open[episode] = in_zone(moved, profile.zone(detector))


def silence(home: Home, action: Action) -> None:
    """Past the limit, the silence that ends first goes. So one that has ended never costs one that goes on."""
    assert action.silence and action.until
    start = min(action.time, event_time(home, action.time))
    if len(home.silences) >= MAX_SILENCES:
        home.silences.remove(min(home.silences, key=lambda each: each.until))
    home.silences.append(Silence(action.id, action.silence, start, action.until, action.reason, action.by))


def undo(
    subject: Subject, undone: Action, alerts: Sequence[Alert], history: Sequence[Action], action: Action
) -> list[Alert]:
    """Takes back an answer to `alerts`, or ends a silence. `history` holds the `actions` of those alerts."""
    now = min(action.time, event_time(subject, action.time))
    if isinstance(subject, Home):
        subject.silences[:] = [
            replace(each, until=min(each.until, now)) if each.id == undone.id else each for each in subject.silences
        ]
        for bank in subject.profile.banks.values():
            bank.lessons = [lesson for lesson in bank.lessons if lesson.action != undone.id]
    messages, others = [], {each.id: each for each in history if each.id != undone.id and not each.undone}
    for stored in alerts:
        alert = subject.open.get(stored.alert, stored)
        restored = _without(alert, undone, [others[name] for name in alert.actions if name in others])
        if restored == alert:
            continue
        if (restored.outcome, restored.taught_as) != (alert.outcome, alert.taught_as):
            restored = _unsettle(subject, restored, undone, now)
        elif not restored.acknowledged_at:
            restored = replace(restored, state="resolved" if restored.end else "open")
        messages.append(message := in_state(restored, restored.state, now, action.id))
        if alert.alert in subject.open:
            subject.open[alert.alert] = message
    return messages


def _without(alert: Alert, undone: Action, standing: list[Action]) -> Alert:
    """As the answers that stand, oldest first, would have left it. An alert of format 1 lists none of its own."""
    is_listed = undone.id in alert.actions
    if alert.acknowledged_at == undone.time:
        by, time = (standing[0].by, standing[0].time) if standing else (None, None)
        alert = replace(alert, acknowledged_by=by, acknowledged_at=time)
    if undone.kind != "acknowledge" and (is_listed or alert.taught_as == undone.activity):
        alert = _with_outcome(alert, next((each for each in standing[::-1] if each.kind != "acknowledge"), None))
    if undone.note and undone.note == alert.note:
        alert = replace(alert, note=next((each.note for each in standing[::-1] if each.note), None))
    return replace(alert, actions=tuple(name for name in alert.actions if name != undone.id))


def _unsettle(subject: Subject, alert: Alert, undone: Action, now: datetime) -> Alert:
    """It is open again if its cause goes on."""
    goes_on = alert.alert in subject.open
    if goes_on and isinstance(subject, Home) and _follows_lesson(alert):
        goes_on = alert.model in subject.streams and subject.streams[alert.model].learner.growing == undone.id
    if not goes_on:
        subject.open.pop(alert.alert, None)
    elif not alert.outcome:
        alert = replace(alert, state="acknowledged" if alert.acknowledged_at else "open", end=None)
        if isinstance(subject, Home) and (rule := subject.rules.by_kind.get(alert.kind)):
            rule.on_unsettle(replace(alert, time=max(alert.time, now)))
    return alert


def close_all(home: Home, time: datetime) -> list[Alert]:
    """For a home that is leaving: whoever follows its alerts must not wait for their end for ever."""
    end = event_time(home, time)
    return [resolved(alert, end, end) for alert in unsettled(home.open)]


def reset(home: Home, action: Action, timing: Timing) -> Home:
    """The same flat for a new resident. What a hub sends again from before is the last one's, and is rejected."""
    clocks = [stream.clock for stream in home.streams.values()]
    since_ms = max([home.since_ms, *(clock.newest_ms + 1 for clock in clocks)])
    if timing.live and clocks:
        since_ms = max(since_ms, to_ms(action.time) - max(clock.delay.offset_ms for clock in clocks))
    profile = Profile(home.profile.ward, home.profile.timezone, is_reset=True, sensors=home.profile.sensors)
    profile.other_sensors = home.profile.other_sensors
    return Home(home.name, profile, hearing=Hearing(usable_ms=home.hearing.usable_ms), since_ms=since_ms)
