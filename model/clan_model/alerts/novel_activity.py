"""Turns one home's results into `novel_activity` alerts that a carer can read."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from clan_model.alerts.manager import Desk, listed
from clan_model.core.hysteresis import AlertRule, EpisodeTracker
from clan_model.core.messages import Alert, Result
from clan_model.core.times import to_datetime, to_ms
from clan_model.events.events import ModalityName
from clan_model.events.layout import Layout

URGENT_NOVELTY = 2.0
_NAMED_SHARE = 0.15
_WORDING = {"more": ("more activity", "higher readings"), "less": ("less activity", "lower readings")}


def _summary(result: Result, when: str, modality: ModalityName) -> str:
    named = [part for part in result.sensors if part.share >= _NAMED_SHARE] or result.sensors[:1]
    clauses = [
        f"{words[modality != 'ambient']} than usual at {listed(sensors)}"
        for direction, words in _WORDING.items()
        if (sensors := [part.sensor for part in named if part.direction == direction])
    ]
    what = ", and ".join(clauses) or "an unfamiliar pattern of activity"
    if modality == "wearable":
        what = "an unfamiliar movement, which may be a fall"
    closest = f"; the closest known activity is {result.activity.replace('_', ' ')}" if result.activity else ""
    return f"Something unusual in {result.home} from {when}: {what}{closest}."


def _details(result: Result, when: str, modality: ModalityName) -> dict[str, Any]:
    # A fall is over in seconds, so a watch's alert must stay listed until someone has seen it.
    urgent = result.novelty >= URGENT_NOVELTY or modality == "wearable"
    return {
        "novelty": result.novelty,
        "severity": "urgent" if urgent else "warning",
        "closest_activity": result.activity,
        "sensors": result.sensors,
        "summary": _summary(result, when, modality),
    }


class NoveltyWatch(Struct):
    """An open alert is described by its episode's most novel window so far."""

    tracker: EpisodeTracker = field(default_factory=EpisodeTracker)
    seen_ms: int = 0
    shown: int = 0
    """How many of the open episode's windows have been unusual."""

    def begin_at(self, end_ms: int, desk: Desk, hop_ms: int) -> None:
        """If windows are being examined again, an alert that rests on them alone is over."""
        if end_ms > self.seen_ms:
            return
        if (current := desk.current("novel_activity")) and to_ms(current.start) < end_ms:
            self.tracker.unusual_ms = min(self.tracker.unusual_ms, end_ms - hop_ms)
        else:
            desk.resolve("novel_activity", self.tracker.unusual_ms, time=to_datetime(self.seen_ms))
            self.tracker = EpisodeTracker()

    def pass_time(self, time_ms: int, desk: Desk, rule: AlertRule, hop_ms: int) -> None:
        if self.tracker.calms_by(time_ms, rule, hop_ms):
            last_ms = self.tracker.unusual_ms
            desk.resolve("novel_activity", last_ms, time=to_datetime(last_ms + rule.calm * hop_ms))

    def unusual(
        self,
        result: Result,
        end_ms: int,
        desk: Desk,
        rule: AlertRule,
        layout: Layout,
        group: Callable[[str], dict[str, Any]],
    ) -> Alert | None:
        """Takes a window at or above the release level. Returns the alert, if it has a new peak."""
        self.pass_time(end_ms - 1, desk, rule, layout.window.hop_ms)
        change = self.tracker.unusual(end_ms, result.novelty)
        if change == "open":
            self.shown = 0
            details = _details(result, desk.when(end_ms), layout.modality)
            details |= group(desk.name("novel_activity", end_ms, None, result.revision))
            return desk.raise_alert("novel_activity", end_ms, revision=result.revision, **details)
        if change == "peak" and (current := desk.current("novel_activity")):
            details = _details(result, desk.when(to_ms(current.start)), layout.modality) | group(current.alert)
            desk.update(peak := replace(current, **details))
            return peak
        return None
