"""`activity_of_concern`: an activity is recognised that carers must always hear of, such as a fall."""

from typing import ClassVar

from clan_model.alerts.context import HomeContext, Sighting
from clan_model.alerts.rule import Clock, Rule
from clan_model.alerts.wording import duration
from clan_model.core.messages import Alert, Severity
from clan_model.core.stored import Stored
from clan_model.core.times import SECOND_MS, to_ms
from clan_model.scoring.impacts import Impact, Motion

_EVIDENCE = 1.2
"""Summed confidence. As for a result's `ongoing`, one window that flickers is not enough."""
_KEPT_EPISODES = 16
_STILL_MS = 30 * SECOND_MS
"""Stillness of this length after an impact is told in a message of its own."""
_ABOUT_MS = 20 * SECOND_MS
"""A wearer who moves without a pause for this long is up again."""


class Blow(Stored):
    """How an episode began that was judged by its impact, and what the wearer has done since."""

    size_g: float
    moved_ms: int
    rested_ms: int
    """The ends of the last seconds in which the wearer moved, and did not."""
    longest_still_ms: int = 0


class Episode(Stored):
    model: str
    concern: str
    first_ms: int
    last_ms: int
    evidence: dict[int, float] = {}
    """By the end of each window, so that one which is examined again counts once."""
    is_told: bool = False
    alert: str | None = None
    """While it is open."""
    blow: Blow | None = None


class ActivityOfConcern(Rule):
    kind: ClassVar[str] = "activity_of_concern"
    severity: ClassVar[Severity] = "urgent"
    clock: ClassVar[Clock] = "windows"

    episodes: list[Episode] = []
    """Those that have ended are kept for a while, so that examining them again raises no second alert."""

    def on_sighting(self, home: HomeContext, sighting: Sighting) -> bool:
        end_ms, modality = sighting.end_ms, sighting.modality
        if modality.is_installed and not sighting.is_taught and home.is_silenced(end_ms):
            return False  # It need not be the resident.
        self.on_due(home, end_ms - 1)
        episode = self._episode(home, sighting.concern, end_ms)
        if not episode.is_told:
            episode.evidence[end_ms] = sighting.confidence
            if sighting.is_taught or sum(episode.evidence.values()) >= _EVIDENCE:
                summary = f"{_spoken(sighting.concern)} in {home.name} from {home.alerts.when(episode.first_ms)}."
                self._tell(home, episode, end_ms, summary, sighting.revision, modality.shows_falls)
        return episode.is_told and modality.shows_falls

    def _episode(self, home: HomeContext, concern: str, time_ms: int) -> Episode:
        """The one that this time belongs to, which may be new."""
        for episode in self._own(home):
            if (
                episode.concern == concern
                and episode.first_ms - home.calm_ms <= time_ms <= episode.last_ms + home.calm_ms
            ):
                episode.last_ms = max(episode.last_ms, time_ms)
                return episode
        return self._begin(home, concern, time_ms)

    def on_motion(self, home: HomeContext, motion: Motion) -> bool:
        blows = [episode for episode in self._own(home) if episode.blow]
        if (impact := motion.impact) and all(abs(impact.time_ms - own.first_ms) > home.calm_ms for own in blows):
            for earlier in blows:
                if earlier.first_ms < impact.time_ms:
                    self._end(home, earlier, motion.end_ms)
            self._tell_of_impact(home, impact, motion)
            return True
        for episode in blows:
            if motion.end_ms > episode.last_ms and (alert := home.alerts.ongoing.get(episode.alert or "")):
                self._follow(home, episode, alert, motion)
        return any(0 <= motion.end_ms - episode.first_ms <= home.calm_ms for episode in blows)

    def _tell_of_impact(self, home: HomeContext, impact: Impact, motion: Motion) -> None:
        episode, end_ms = self._begin(home, impact.concern, impact.time_ms), motion.end_ms
        episode.last_ms, episode.blow = end_ms, Blow(impact.size_g, end_ms - SECOND_MS * motion.is_still, end_ms)
        summary = _of_blow(home, episode) + (" The wearer is now still." if motion.is_still else "")
        self._tell(home, episode, end_ms, summary, motion.revision, is_sudden=True)

    def _follow(self, home: HomeContext, episode: Episode, alert: Alert, motion: Motion) -> None:
        """Seconds that were not heard count neither as stillness nor as movement."""
        blow, end_ms = episode.blow, motion.end_ms
        assert blow
        unheard_ms, episode.last_ms = max(0, end_ms - episode.last_ms - SECOND_MS), end_ms
        blow.moved_ms = blow.moved_ms + unheard_ms if motion.is_still else end_ms
        blow.rested_ms = end_ms if motion.is_still else blow.rested_ms + unheard_ms
        if blow.longest_still_ms < _STILL_MS <= end_ms - blow.moved_ms:
            summary = f"{_of_blow(home, episode)} The wearer has now been still for {duration(_STILL_MS)}."
            home.alerts.announce(alert, alert.state, "still", end_ms, summary=summary)
        blow.longest_still_ms = max(blow.longest_still_ms, end_ms - blow.moved_ms)
        if end_ms - blow.rested_ms >= _ABOUT_MS:
            was_still = f"was still for {duration(blow.longest_still_ms)}, and " if blow.longest_still_ms else ""
            home.alerts.describe(alert, summary=f"{_of_blow(home, episode)} The wearer {was_still}is moving again.")
            self._end(home, episode, end_ms)

    def _begin(self, home: HomeContext, concern: str, time_ms: int) -> Episode:
        if len(ended := [episode for episode in self.episodes if not episode.alert]) >= _KEPT_EPISODES:
            self.episodes.remove(ended[0])
        self.episodes.append(Episode(home.alerts.author.model, concern, time_ms, time_ms))
        return self.episodes[-1]

    def _own(self, home: HomeContext) -> list[Episode]:
        return [episode for episode in self.episodes if episode.model == home.alerts.author.model]

    def _tell(
        self, home: HomeContext, episode: Episode, time_ms: int, summary: str, revision: int, is_sudden: bool
    ) -> None:
        """A sudden movement may have been reported as unfamiliar a moment ago. That alert then becomes this one."""
        since_ms, concern = time_ms - home.calm_ms, episode.concern
        unfamiliar = [
            alert
            for alert in home.alerts.find("novel_activity")
            if is_sudden and alert.model == episode.model and since_ms < to_ms(alert.start) <= time_ms
        ]
        if unfamiliar:
            details = {"kind": self.kind, "severity": self.severity, "summary": summary, "closest_activity": concern}
            unset = dict.fromkeys(("novelty", "group"))
            alert = home.alerts.announce(unfamiliar[0], "open", self.kind, time_ms, **details, **unset)
        else:
            alert = self.open(home, time_ms, summary, revision=revision, closest_activity=concern)
        episode.alert, episode.is_told, episode.evidence = alert.alert, True, {}

    def on_reopen(self, home: HomeContext, end_ms: int, is_clock_step: bool) -> None:
        if is_clock_step:
            for episode in self._own(home):
                self._end(home, episode, episode.last_ms)
                self.episodes.remove(episode)

    def due_at(self, home: HomeContext) -> int | None:
        if not self.episodes:
            return None
        return min((episode.last_ms + home.calm_ms for episode in self._timed(home)), default=None)

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        for episode in self._timed(home):
            if episode.last_ms + home.calm_ms <= due_ms:
                self._end(home, episode, episode.last_ms + home.calm_ms)

    def _timed(self, home: HomeContext) -> list[Episode]:
        """After an impact, time alone ends no alert: a watch that has gone silent shows no recovery."""
        return [episode for episode in self._own(home) if episode.alert and not episode.blow]

    def _end(self, home: HomeContext, episode: Episode, time_ms: int) -> None:
        if alert := home.alerts.ongoing.get(episode.alert or ""):
            home.alerts.resolve(alert, episode.last_ms, time_ms)
        episode.alert = None


def _of_blow(home: HomeContext, episode: Episode) -> str:
    assert episode.blow
    when = home.alerts.when(episode.first_ms)
    return f"{_spoken(episode.concern)} in {home.name} at {when}, with an impact of {episode.blow.size_g:.1f} g."


def _spoken(concern: str) -> str:
    return concern[:1].upper() + concern[1:].replace("_", " ")
