"""`outage`: a hub with a heartbeat has sent nothing at all for three of its periods, while we were listening."""

from itertools import pairwise
from statistics import median
from typing import ClassVar

from clan_model.alerts.context import Arrival, HomeContext, Refusal
from clan_model.alerts.rule import Clock, Rule
from clan_model.care.hearing import Gap, overlaps
from clan_model.core.messages import Severity
from clan_model.core.times import LATEST_MS, MINUTE_MS
from clan_model.windows.delay import LONGEST_LAG_MS

_KEPT_BEATS = 5
_LEAST_BEATS = 3
_PERIODS = 3
_LEAST_PATIENCE_MS = 5 * MINUTE_MS
_SWITCHED_OFF = 3
"""Times the patience. If other events go on for this long with no heartbeat, it has been switched off."""


class Outage(Rule):
    kind: ClassVar[str] = "outage"
    severity: ClassVar[Severity] = "urgent"
    clock: ClassVar[Clock] = "wall"

    beats_ms: list[int] = []
    alive_ms: int = 0
    """The time of the hub's newest event."""
    arrived_ms: int = 0
    """The wall time at which anything last came from it, even an event that was rejected."""
    allowance_ms: int = 0
    resumed_ms: int = 0
    """The end of the last gap."""

    @property
    def _beat_awaited_ms(self) -> int:
        return max(self.beats_ms[-1], self.resumed_ms)

    def on_arrival(self, home: HomeContext, arrival: Arrival) -> None:
        if not arrival.is_from_hub or not (self.beats_ms or arrival.is_beat.any()):
            return
        hearing = home.hearing
        if hearing.is_lost:
            self._end(home, max(self.alive_ms, int(arrival.time_ms.min())))
        for time_ms, is_beat in sorted(zip(arrival.time_ms.tolist(), arrival.is_beat.tolist(), strict=True)):
            if hearing.patience_ms and time_ms > self.alive_ms + hearing.patience_ms:
                self._account_for_gap(home, arrival, time_ms)
            if is_beat and time_ms not in self.beats_ms:
                self._set_beats(home, sorted([*self.beats_ms, time_ms])[-_KEPT_BEATS:])
            elif hearing.patience_ms and time_ms > self._beat_awaited_ms + _SWITCHED_OFF * hearing.patience_ms:
                self._set_beats(home, [])
            self.alive_ms = max(self.alive_ms, time_ms)
        self.arrived_ms, self.allowance_ms = arrival.now_ms, arrival.allowance_ms or 0

    def on_refusal(self, home: HomeContext, refusal: Refusal) -> None:
        if refusal.is_from_hub:
            if home.hearing.is_lost:
                self._end(home, self.alive_ms + refusal.now_ms - self.arrived_ms)
            self.arrived_ms = refusal.now_ms

    def due_at(self, home: HomeContext) -> int | None:
        if not home.hearing.patience_ms or home.hearing.is_lost:
            return None
        listening_ms = home.downtimes[-1][1] if home.downtimes else 0
        return max(self.arrived_ms, listening_ms) + home.hearing.patience_ms + self.allowance_ms

    def on_due(self, home: HomeContext, due_ms: int) -> None:
        self._begin(home)

    def _account_for_gap(self, home: HomeContext, arrival: Arrival, time_ms: int) -> None:
        """For a gap that shows only in the times of events that have now come."""
        is_known = overlaps(((gap.start_ms, gap.end_ms) for gap in home.hearing.gaps), self.alive_ms + 1, time_ms)
        if is_known or overlaps(home.downtimes, self.alive_ms, time_ms):
            self._skip_to(time_ms)
        elif arrival.allowance_ms is not None and arrival.now_ms - time_ms < LONGEST_LAG_MS:
            # The hub was never overdue. Its clock may have been set, or the rest of its upload may be on its way.
            usual_ms = min(arrival.now_ms - self.arrived_ms, home.hearing.patience_ms // _PERIODS)
            home.hearing.add(Gap(self.alive_ms + usual_ms, time_ms, "hub"))
            self._skip_to(time_ms)
        else:
            self._begin(home)
            self._end(home, time_ms)

    def _begin(self, home: HomeContext) -> None:
        home.hearing.add(Gap(self.alive_ms, LATEST_MS, "hub"))
        summary = (
            f"The hub of {home.name} has sent nothing, not even its heartbeat, since "
            f"{home.alerts.when(self.alive_ms)}. The home is not being watched."
        )
        self.open(home, self.alive_ms + home.hearing.patience_ms, summary)

    def _end(self, home: HomeContext, time_ms: int) -> None:
        hearing = home.hearing
        (gap,) = [gap for gap in hearing.gaps if gap.end_ms == LATEST_MS]
        gap.end_ms = time_ms
        if time_ms - gap.start_ms <= hearing.patience_ms:  # Its buffer has nothing missing.
            hearing.gaps.remove(gap)
        else:
            self._skip_to(time_ms)
        summary = (
            f"The hub of {home.name} was not heard from {home.alerts.when(gap.start_ms)}. "
            "It is back, and the home is watched again."
        )
        self.resolve(home, time_ms, summary=summary)

    def _skip_to(self, time_ms: int) -> None:
        self.alive_ms = self.resumed_ms = time_ms

    def _set_beats(self, home: HomeContext, beats_ms: list[int]) -> None:
        self.beats_ms, home.hearing.patience_ms = beats_ms, 0
        if len(beats_ms) >= _LEAST_BEATS:
            period_ms = int(median(later - beat for beat, later in pairwise(beats_ms)))
            home.hearing.patience_ms = max(_LEAST_PATIENCE_MS, _PERIODS * period_ms)
