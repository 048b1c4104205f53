"""`novel_activity`: a model finds something that was never seen. An alert is described by its most novel window.

While an episode goes on, other sensors may become novel by themselves. That is a new cause, with an alert of its own.
"""

from typing import Any, ClassVar

from msgspec import field
from msgspec.structs import replace

from clan_model.alerts.context import HomeContext, Window
from clan_model.alerts.rule import Clock, Rule
from clan_model.alerts.wording import departures, listed
from clan_model.core.hysteresis import EpisodeTracker
from clan_model.core.messages import Alert, Result, SensorShare
from clan_model.core.stored import Stored
from clan_model.core.times import LATEST_MS, MINUTE_MS, Span, to_ms

URGENT_NOVELTY = 2.0
LISTED_TIMES = 4
"""Of the earlier ones of an activity that has come back."""
_NAMED_SHARE = 0.15
_KEPT_EPISODES = 8
_TOLD_RECURRENCES = 2
_COVERED_MS = 30 * MINUTE_MS
"""An episode covers a sensor for this long after it was last to blame."""


def _named(result: Result) -> list[SensorShare]:
    return [part for part in result.sensors if part.share >= _NAMED_SHARE] or list(result.sensors[:1])


def _share_of(result: Result, parts: list[SensorShare], share: float) -> Result:
    return replace(result, novelty=round(result.novelty * share, 5), sensors=tuple(parts))


def _summary(home: HomeContext, window: Window, result: Result, when: str) -> str:
    activity, named = window.closest_activity, _named(result)
    if window.modality.is_installed:
        clauses = departures((home.sensors[part.sensor], part.direction == "more") for part in named)
    else:
        clauses = [
            f"{words} than usual at {listed(sensors)}"
            for direction, words in window.modality.words.items()
            if (sensors := [part.sensor for part in named if part.direction == direction])
        ]
    what = ", and ".join(clauses) or window.modality.unexplained
    closest = f"; the closest known activity is {activity.replace('_', ' ')}" if activity else ""
    return f"Something unusual in {result.home} from {when}: {what}{closest}."


def _history(home: HomeContext, recurrences: int, earlier_ms: list[int]) -> str:
    if recurrences < _TOLD_RECURRENCES:
        return ""
    times = f", also {listed([home.alerts.when(time_ms) for time_ms in earlier_ms])}" if earlier_ms else ""
    return f" This has now happened {recurrences + 1} times{times}."


def _details(home: HomeContext, window: Window, result: Result, alert: str, start_ms: int) -> dict[str, Any]:
    (group, alerted_before), earlier = window.join_group(alert), window.earlier_times(start_ms)
    recurrences = max(alerted_before, len(earlier))
    # A fall is over in seconds, so its alert must stay listed until someone has seen it.
    is_urgent = window.first_time_share * result.novelty >= URGENT_NOVELTY or window.modality.shows_falls
    is_placed = window.modality.is_installed and result.sensors and result.sensors[0].direction == "more"
    return {
        "room": home.sensors[result.sensors[0].sensor].known_room if is_placed else None,
        "novelty": result.novelty,
        "severity": "urgent" if is_urgent else "warning",
        "closest_activity": window.closest_activity,
        "sensors": result.sensors,
        "summary": _summary(home, window, result, home.alerts.when(start_ms))
        + _history(home, recurrences, earlier[-LISTED_TIMES:]),
        "group": group,
        "recurrences": recurrences,
    }


def _passes_silence(home: HomeContext, window: Window) -> bool:
    """Visitors explain neither a fall, nor readings of the air that are far above any that are known."""
    result, modality = window.result, window.modality
    if modality.shows_falls:
        return True
    if modality.is_installed or any(start <= window.end_ms < end for start, end in home.absences()):
        return False
    return result.novelty >= URGENT_NOVELTY and any(part.direction == "more" for part in _named(result))


class NewCause(Stored):
    """Its alert names the first of its sensors."""

    sensors: list[str]
    began_ms: int
    tracker: EpisodeTracker = field(default_factory=EpisodeTracker)


class Episodes(Stored):
    """Of one model."""

    tracker: EpisodeTracker = field(default_factory=EpisodeTracker)
    told: list[Span] = []
    """The last that have ended. Examined again, they raise no second alert."""
    began_ms: int = 0
    covered: dict[str, int] = {}
    """The open episode's sensors, and when each was last to blame."""
    causes: list[NewCause] = []
    examined_ms: int = 0
    """The latest window in which a new cause has been looked for."""

    def end(self, alert: Alert) -> None:
        span = to_ms(alert.start), self.tracker.unusual_ms
        self.told = [*self.told[1 - _KEPT_EPISODES :], span]


class NovelActivity(Rule):
    kind: ClassVar[str] = "novel_activity"
    clock: ClassVar[Clock] = "windows"

    models: dict[str, Episodes] = {}

    def _alert_of(self, home: HomeContext, sensor: str | None) -> Alert | None:
        model = home.alerts.author.model
        return next((alert for alert in home.alerts.find(self.kind, sensor) if alert.model == model), None)

    def _current(self, home: HomeContext) -> Alert | None:
        alert = self._alert_of(home, None)
        return alert if alert and not alert.outcome else None

    def on_result(self, home: HomeContext, window: Window) -> None:
        result, end_ms = window.result, window.end_ms
        if result.novelty < window.release or self._is_expected(home, window):
            return
        episodes = self.models.setdefault(result.model, Episodes())
        self.pass_time(home, end_ms - 1)
        if result.revision and not self._is_news(home, episodes, window):
            return

        if not window.modality.shows_falls and (episodes.tracker.is_open or episodes.causes):
            self._find_new_cause(home, episodes, window)
        if episodes.causes:
            result = self._follow_causes(home, episodes, window)
        if not episodes.tracker.is_open:
            episodes.began_ms, episodes.covered = end_ms, {}
        self._take(home, window, result, episodes.tracker, None)
        for part in _named(result) if episodes.tracker.is_open else ():
            if part.sensor in episodes.covered or end_ms - episodes.began_ms <= home.calm_ms:
                episodes.covered[part.sensor] = end_ms

    def _take(
        self, home: HomeContext, window: Window, result: Result, tracker: EpisodeTracker, sensor: str | None
    ) -> None:
        """Gives one episode its share of a window."""
        end_ms, alerts = window.end_ms, home.alerts
        change, alert = tracker.unusual(end_ms, result.novelty), self._alert_of(home, sensor)
        if change == "open":
            name = alerts.name(self.kind, end_ms, sensor, result.revision)
            details = _details(home, window, result, name, end_ms)
            alert = self.open(home, end_ms, sensor=sensor, revision=result.revision, **details)
        elif not alert or alert.outcome:
            return
        elif change == "peak":
            details = _details(home, window, result, alert.alert, to_ms(alert.start))
            is_urgent = details["severity"] == "urgent"
            alert = alerts.escalate(alert, end_ms, **details) if is_urgent else alerts.describe(alert, **details)
        # A lesson is made of the evidence, and must hold as little as it can of another cause.
        if change or sensor or result is window.result:
            window.keep_as_evidence(alert, is_new=change == "open", is_peak=change is not None)

    def _find_new_cause(self, home: HomeContext, episodes: Episodes, window: Window) -> None:
        """An episode takes a few windows to unfold, so what turns up in those is its own."""
        end_ms, result = window.end_ms, window.result
        if end_ms <= episodes.examined_ms:
            return
        episodes.examined_ms, episodes.began_ms = end_ms, episodes.began_ms or end_ms
        episodes.covered = {sensor: at for sensor, at in episodes.covered.items() if end_ms - at <= _COVERED_MS}
        known = {sensor for cause in episodes.causes for sensor in cause.sensors}
        known.update(episodes.covered if episodes.tracker.is_open else ())
        new = [part for part in _named(result) if part.direction == "more" and part.sensor not in known]
        if not new or (episodes.tracker.is_open and end_ms - episodes.began_ms <= home.calm_ms):
            return
        if episodes.causes and end_ms - episodes.causes[-1].began_ms <= home.calm_ms:
            episodes.causes[-1].sensors += [part.sensor for part in new]
        elif _share_of(result, new, sum(part.share for part in new)).novelty >= 1:
            episodes.causes.append(NewCause([part.sensor for part in new], end_ms))

    def _follow_causes(self, home: HomeContext, episodes: Episodes, window: Window) -> Result:
        """Gives what is left of the window's result without them."""
        result, taken = window.result, list[SensorShare]()
        for cause in episodes.causes:
            if own := [part for part in _named(result) if part.sensor in cause.sensors and part.direction == "more"]:
                share = _share_of(result, own, sum(part.share for part in own))
                self._take(home, window, share, cause.tracker, cause.sensors[0])
                taken += own
        left = [part for part in result.sensors if part not in taken]
        return _share_of(result, left, 1 - sum(part.share for part in taken)) if taken else result

    def _is_expected(self, home: HomeContext, window: Window) -> bool:
        if home.silences and home.is_silenced(window.end_ms) and not _passes_silence(home, window):
            return True
        sensors = window.result.sensors
        return bool(sensors) and sensors[0].direction == "less" and window.is_partial

    def _is_news(self, home: HomeContext, episodes: Episodes, window: Window) -> bool:
        """For a window that is being examined again."""
        end_ms, calm_ms = window.end_ms, home.calm_ms
        if any(start_ms - calm_ms <= end_ms <= last_ms + calm_ms for start_ms, last_ms in episodes.told):
            return False
        if (alert := self._current(home)) and end_ms < to_ms(alert.start) - calm_ms:
            if not window.result.is_novel:
                return False
            # An earlier episode has come to light. The open one is raised again if its windows still bear it out.
            home.alerts.resolve(alert, episodes.tracker.unusual_ms)
            episodes.tracker = EpisodeTracker()
        return True

    def on_reopen(self, home: HomeContext, end_ms: int, is_clock_step: bool) -> None:
        """The open alert stays open, and ends unless the windows that come again bear it out."""
        episodes, alert = self.models.get(home.alerts.author.model), self._current(home)
        if episodes and is_clock_step:
            if alert:
                home.alerts.resolve(alert, episodes.tracker.unusual_ms)
            self._end_causes(home, episodes, LATEST_MS)
            del self.models[home.alerts.author.model]
        elif episodes and alert:
            tracker = episodes.tracker
            tracker.unusual_ms = max(to_ms(alert.start), min(tracker.unusual_ms, end_ms - 1))

    def on_settle(self, alert: Alert) -> None:
        """The lesson now covers the episode, so whatever is still novel is another."""
        if not alert.sensor and (episodes := self.models.get(alert.model)):
            episodes.end(alert)
            episodes.tracker = EpisodeTracker()

    def on_unsettle(self, alert: Alert) -> None:
        if not alert.sensor and (episodes := self.models.get(alert.model)):
            episodes.tracker = EpisodeTracker(True, time_ms := to_ms(alert.time), alert.novelty or 1)
            episodes.began_ms, episodes.told = time_ms, episodes.told[:-1]

    def due_at(self, home: HomeContext) -> int | None:
        if not (episodes := self.models.get(home.alerts.author.model)):
            return None
        trackers = [episodes.tracker, *(cause.tracker for cause in episodes.causes)]
        return min((tracker.unusual_ms + home.calm_ms for tracker in trackers if tracker.is_open), default=None)

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        episodes = self.models[home.alerts.author.model]
        self._end_causes(home, episodes, due_ms - home.calm_ms)
        if episodes.tracker.is_open and episodes.tracker.unusual_ms + home.calm_ms <= due_ms:
            episodes.tracker.is_open = False
            if alert := self._current(home):
                episodes.end(alert)
                home.alerts.resolve(alert, episodes.tracker.unusual_ms, due_ms)

    def _end_causes(self, home: HomeContext, episodes: Episodes, last_ms: int) -> None:
        """Those that have not been unusual since then."""
        for cause in [cause for cause in episodes.causes if cause.tracker.unusual_ms <= last_ms]:
            episodes.causes.remove(cause)
            if alert := self._alert_of(home, cause.sensors[0]):
                home.alerts.resolve(alert, cause.tracker.unusual_ms, cause.tracker.unusual_ms + home.calm_ms)
