"""Turns one home's results into alert messages that a carer can read."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from clan_model.arrays import Ints
from clan_model.episodes import AlertRule, EpisodeTracker
from clan_model.layout import Layout
from clan_model.messages import Alert, AlertState, Result, content_id
from clan_model.times import to_datetime, to_ms

URGENT_NOVELTY = 2.0
_NAMED_SHARE = 0.15


def in_state(alert: Alert, state: AlertState, **changes: object) -> Alert:
    return replace(alert, id=content_id(alert.alert, state), state=state, **changes)


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def summarise(result: Result, start: datetime, zone: ZoneInfo) -> str:
    named = [part for part in result.sensors if part.share >= _NAMED_SHARE] or result.sensors[:1]
    clauses = [
        f"{direction} activity than usual at {_listed(sensors)}"
        for direction in ("more", "less")
        if (sensors := [part.sensor for part in named if part.direction == direction])
    ]
    what = ", and ".join(clauses) or "an unfamiliar pattern of activity"
    closest = f"; the closest known activity is {result.activity.replace('_', ' ')}" if result.activity else ""
    return f"Something unusual in {result.home} from {start.astimezone(zone):%H:%M on %a %d %b}: {what}{closest}."


class AlertWatch(Struct):
    """A home's open alert, if it has one, described by the episode's most novel window so far."""

    tracker: EpisodeTracker = field(default_factory=EpisodeTracker)
    current: Alert | None = None
    seen_ms: int = 0
    first_ms: int = 0

    def advance(self, end_ms: Ints, results: Sequence[Result], rule: AlertRule, layout: Layout) -> list[Alert]:
        hop = timedelta(milliseconds=layout.window.hop_ms)
        messages = self._go_back(int(end_ms[0]), layout.window.hop_ms) if end_ms[0] <= self.seen_ms else []
        self.seen_ms = int(end_ms[-1])
        self.first_ms = self.first_ms or int(end_ms[0])
        novelty = np.array([result.novelty for result in results])
        # Until a new home has filled its look-back, too little activity only means too little history.
        for row in np.flatnonzero(end_ms < self.first_ms + layout.window.lookback_ms).tolist():
            if any(part.direction == "less" for part in results[row].sensors[:1]):
                novelty[row] = 0
        for change, at in self.tracker.advance(end_ms, novelty, rule, layout.window.hop_ms):
            if change == "resolve":
                messages += self._resolve(to_datetime(at), to_datetime(at) + rule.calm * hop)
            elif change == "open":
                self.current = _describe(results[at], to_datetime(int(end_ms[at])), layout.zone)
                messages.append(self.current)
            elif self.current:
                peak = _describe(results[at], self.current.start, layout.zone)
                fields = ("novelty", "severity", "closest_activity", "sensors", "summary")
                self.current = replace(self.current, **{name: getattr(peak, name) for name in fields})
        return messages

    def _go_back(self, end_ms: int, hop_ms: int) -> list[Alert]:
        """Windows from `end_ms` on are being examined again. An alert that rests on them alone is over."""
        if self.current and to_ms(self.current.start) < end_ms:
            self.tracker.unusual_ms = min(self.tracker.unusual_ms, end_ms - hop_ms)
            return []
        last = to_datetime(self.tracker.unusual_ms)
        self.tracker = EpisodeTracker()
        return self._resolve(last, to_datetime(self.seen_ms))

    def _resolve(self, end: datetime, time: datetime) -> list[Alert]:
        alert, self.current = self.current, None
        return [in_state(alert, "resolved", end=end, time=time)] if alert else []


def _describe(result: Result, start: datetime, zone: ZoneInfo) -> Alert:
    episode = content_id(result.home, result.model, "novel_activity", to_ms(start), result.revision)
    return Alert(
        id=content_id(episode, "open"),
        alert=episode,
        home=result.home or "",
        model=result.model,
        model_version=result.model_version,
        kind="novel_activity",
        state="open",
        severity="urgent" if result.novelty >= URGENT_NOVELTY else "warning",
        start=start,
        end=None,
        time=start,
        novelty=result.novelty,
        closest_activity=result.activity,
        sensors=result.sensors,
        summary=summarise(result, start, zone),
        delayed=result.revision > 0,
    )
