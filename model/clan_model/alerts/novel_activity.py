"""`novel_activity`: a model finds something that was never seen. An alert is described by its most novel window."""

from typing import Any, ClassVar

from msgspec import field

from clan_model.alerts.context import HomeContext, Window
from clan_model.alerts.rule import Clock, Rule
from clan_model.alerts.wording import departures, listed
from clan_model.core.hysteresis import EpisodeTracker
from clan_model.core.messages import Alert
from clan_model.core.stored import Stored
from clan_model.core.times import Span, to_ms

URGENT_NOVELTY = 2.0
_NAMED_SHARE = 0.15
_KEPT_EPISODES = 8


def _summary(home: HomeContext, window: Window, when: str) -> str:
    result, activity = window.result, window.closest_activity
    named = [part for part in result.sensors if part.share >= _NAMED_SHARE] or result.sensors[:1]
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


def _details(home: HomeContext, window: Window, alert: str, when: str) -> dict[str, Any]:
    result = window.result
    group, recurrences = window.join_group(alert)
    # A fall is over in seconds, so its alert must stay listed until someone has seen it.
    is_urgent = result.novelty >= URGENT_NOVELTY or window.modality.shows_falls
    return {
        "novelty": result.novelty,
        "severity": "urgent" if is_urgent else "warning",
        "closest_activity": window.closest_activity,
        "sensors": result.sensors,
        "summary": _summary(home, window, when),
        "group": group,
        "recurrences": recurrences,
    }


class Episodes(Stored):
    """Of one model."""

    tracker: EpisodeTracker = field(default_factory=EpisodeTracker)
    told: list[Span] = []
    """The last that have ended. Examined again, they raise no second alert."""

    def end(self, alert: Alert) -> None:
        span = to_ms(alert.start), self.tracker.unusual_ms
        self.told = [*self.told[1 - _KEPT_EPISODES :], span]


class NovelActivity(Rule):
    kind: ClassVar[str] = "novel_activity"
    clock: ClassVar[Clock] = "windows"

    models: dict[str, Episodes] = {}

    def _current(self, home: HomeContext) -> Alert | None:
        return next((alert for alert in home.alerts.find(self.kind) if alert.model == home.alerts.author.model), None)

    def on_result(self, home: HomeContext, window: Window) -> None:
        result, end_ms = window.result, window.end_ms
        if result.novelty < window.release or self._is_expected(home, window):
            return
        episodes = self.models.setdefault(result.model, Episodes())
        if (due_ms := self.due_at(home)) and due_ms < end_ms:
            self.on_due(home, due_ms)
        if result.revision and not self._is_news(home, episodes, window):
            return

        change, alert = episodes.tracker.unusual(end_ms, result.novelty), self._current(home)
        if change == "open":
            name = home.alerts.name(self.kind, end_ms, revision=result.revision)
            alert = self.open(
                home, end_ms, revision=result.revision, **_details(home, window, name, home.alerts.when(end_ms))
            )
        elif change == "peak" and alert:
            alert = home.alerts.describe(
                alert, **_details(home, window, alert.alert, home.alerts.when(to_ms(alert.start)))
            )
        if alert:
            window.keep_as_evidence(alert, is_new=change == "open", is_peak=change is not None)

    def _is_expected(self, home: HomeContext, window: Window) -> bool:
        if home.silences and not window.modality.shows_falls and home.is_silenced(window.end_ms):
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
            del self.models[home.alerts.author.model]
        elif episodes and alert:
            tracker = episodes.tracker
            tracker.unusual_ms = max(to_ms(alert.start), min(tracker.unusual_ms, end_ms - 1))

    def on_settle(self, alert: Alert) -> None:
        if episodes := self.models.get(alert.model):
            episodes.end(alert)
            episodes.tracker = EpisodeTracker()

    def due_at(self, home: HomeContext) -> int | None:
        episodes = self.models.get(home.alerts.author.model)
        return episodes.tracker.unusual_ms + home.calm_ms if episodes and episodes.tracker.is_open else None

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        episodes = self.models[home.alerts.author.model]
        episodes.tracker.is_open = False
        if alert := self._current(home):
            episodes.end(alert)
            home.alerts.resolve(alert, episodes.tracker.unusual_ms, due_ms)
