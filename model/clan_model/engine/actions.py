"""What carers' actions do to a home. Each takes effect from the home's next window."""

from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from clan_model.adaptation.exemplars import Exemplar
from clan_model.adaptation.home_bank import Lesson
from clan_model.alerts.manager import slot_of
from clan_model.core.hysteresis import EpisodeTracker
from clan_model.core.messages import Action, Alert, Silence, content_id
from clan_model.core.times import to_datetime
from clan_model.engine.state import Home
from clan_model.scoring.registry import ModelRegistry

MAX_SILENCES = 20


def event_time(home: Home, otherwise: datetime) -> datetime:
    """How far the home's windows have got."""
    closed_ms = max((track.clock.closed_ms for track in home.tracks.values()), default=0)
    return to_datetime(closed_ms) if closed_ms else otherwise


def _latest(home: Home, alert: Alert) -> tuple[Alert, bool]:
    """The episode as it stands, and whether it goes on."""
    current = home.open.get(slot_of(alert.model, alert.kind, alert.sensor))
    return (current, True) if current and current.alert == alert.alert else (alert, False)


def acknowledge(home: Home, alert: Alert, action: Action) -> list[Alert]:
    alert, ongoing = _latest(home, alert)
    if alert.acknowledged_at:
        return []
    message = replace(
        alert,
        id=content_id(alert.alert, "acknowledged"),
        state="acknowledged",
        time=max(alert.time, event_time(home, action.time)),
        acknowledged_by=action.by,
        acknowledged_at=action.time,
    )
    if ongoing:
        home.open[slot_of(alert.model, alert.kind, alert.sensor)] = message
    return [message]


def group_of(home: Home, alert: Alert) -> list[str]:
    """The episodes that are taught with this one."""
    memory = home.profile.memories.get(alert.model)
    mates = [name for group in (memory.groups if memory else ()) if group.name == alert.group for name in group.alerts]
    return list(dict.fromkeys([alert.alert, *mates]))


def settle(
    home: Home, alerts: Sequence[Alert], exemplars: list[Exemplar], action: Action, registry: ModelRegistry
) -> list[Alert]:
    """Teaches or dismisses `alerts[0]`, and with it the others. `exemplars` are their unusual windows."""
    messages, model = [], alerts[0].model
    track, memory, detector = home.tracks.get(model), home.profile.memories.get(model), registry.detectors.get(model)
    for stored in alerts:
        alert, ongoing = _latest(home, stored)
        if ongoing:
            del home.open[slot_of(model, alert.kind, alert.sensor)]
        if ongoing and track and alert.kind == "novel_activity":
            exemplars = [*exemplars, *filter(None, [track.last_unusual])]
            track.watch.tracker = EpisodeTracker()
            # A fall can follow anything within a second, so a watch's lesson does not grow.
            track.following = action.id if detector and detector.layout.modality != "wearable" else None
        time = max(alert.time, event_time(home, action.time))
        messages.append(
            replace(
                alert,
                id=content_id(alert.alert, action.id),
                state="resolved",
                time=time,
                end=alert.end or time,
                outcome="taught" if action.activity else "dismissed",
                taught_as=action.activity,
                acknowledged_by=alert.acknowledged_by or action.by,
                acknowledged_at=alert.acknowledged_at or action.time,
            )
        )
    if memory and exemplars:
        memory.learn(Lesson(action.id, alerts[0].alert, action.activity, list(dict.fromkeys(exemplars))))
    return messages


def silence(home: Home, action: Action) -> None:
    assert action.silence and action.until
    start = min(action.time, event_time(home, action.time))
    home.silences[:] = [
        *home.silences[1 - MAX_SILENCES :],
        Silence(action.id, action.silence, start, action.until, action.reason),
    ]


def undo(home: Home, undone: str, alerts: Sequence[Alert], action: Action) -> list[Alert]:
    """Takes back a lesson, which settled `alerts`, or ends a silence."""
    now = min(action.time, event_time(home, action.time))
    home.silences[:] = [
        replace(each, until=min(each.until, now)) if each.id == undone else each for each in home.silences
    ]
    for memory in home.profile.memories.values():
        memory.lessons = [lesson for lesson in memory.lessons if lesson.action != undone]
    return [
        replace(alert, id=content_id(alert.alert, action.id), time=max(alert.time, now), outcome=None, taught_as=None)
        for alert in alerts
        if alert.id == content_id(alert.alert, undone)
    ]


def close_all(home: Home, time: datetime) -> list[Alert]:
    """For a home that is leaving: whoever follows its alerts must not wait for their end for ever."""
    end = event_time(home, time)
    return [
        replace(
            alert,
            id=content_id(alert.alert, "resolved"),
            state="resolved",
            end=max(end, alert.start),
            time=max(end, alert.time),
        )
        for alert in home.open.values()
    ]
