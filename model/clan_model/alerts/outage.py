"""`outage`: a hub's heartbeat is lost, or many homes fall silent together."""

from statistics import median_high

import numpy as np
from msgspec import Struct

from clan_model.alerts.manager import Desk, Span
from clan_model.core.arrays import Flags, Ints
from clan_model.core.times import HOUR_MS, LATEST_MS, MINUTE_MS, to_datetime

FACILITY = "(facility)"
"""The home that an outage of many homes is reported for."""
CENSUS_MS = 5 * MINUTE_MS
HEARD_MS = HOUR_MS
"""A census counts the homes that have sent anything within this time."""

_BEATS = 5
_LEAST_PATIENCE_MS = 5 * MINUTE_MS
_KEPT_SPANS = 8
_LEAST_HOMES = 4
_DAYTIME = range(9, 20)
_WEEK_HOURS = 7 * 24


class Outages(Struct):
    spans: list[Span] = []
    """The last few. One that goes on ends at `LATEST_MS`."""

    @property
    def ongoing(self) -> bool:
        return bool(self.spans) and self.spans[-1][1] == LATEST_MS

    def _begin(self, since_ms: int, time_ms: int, summary: str, desk: Desk) -> None:
        self.spans = [*self.spans[1 - _KEPT_SPANS :], (since_ms, LATEST_MS)]
        desk.raise_alert("outage", time_ms, summary)

    def _end(self, time_ms: int, desk: Desk) -> None:
        self.spans[-1] = self.spans[-1][0], time_ms
        desk.resolve("outage", time_ms)


class Pulse(Outages):
    """A hub with a heartbeat is lost when nothing at all comes for three of its periods."""

    beats_ms: list[int] = []
    alive_ms: int = 0

    @property
    def patience_ms(self) -> int:
        """0 while the heartbeat's period is not known."""
        if len(self.beats_ms) < 3:
            return 0
        return max(_LEAST_PATIENCE_MS, 3 * int(np.median(np.diff(self.beats_ms))))

    def hear(self, time_ms: Ints, is_beat: Flags, desk: Desk) -> None:
        patience_ms = self.patience_ms
        for time, beat in sorted(zip(time_ms.tolist(), is_beat.tolist(), strict=True)):
            if time < self.alive_ms:
                continue
            if patience_ms and time > self.alive_ms + patience_ms:
                self.check(time, desk)
            if self.ongoing:
                self._end(time, desk)
                self.beats_ms = [each + time - 1 - self.beats_ms[-1] for each in self.beats_ms[:-1]] + [time - 1]
            if beat and time not in self.beats_ms:
                self.beats_ms = [*self.beats_ms[1 - _BEATS :], time]
                patience_ms = self.patience_ms
            elif patience_ms and time > self.beats_ms[-1] + 3 * patience_ms:  # The heartbeat has been switched off.
                self.beats_ms, patience_ms = [], 0
            self.alive_ms = time

    def check(self, time_ms: int, desk: Desk) -> None:
        if not self.ongoing and (patience_ms := self.patience_ms) and time_ms > self.alive_ms + patience_ms:
            summary = (
                f"The hub of {desk.author.home} has sent nothing, not even its heartbeat, since "
                f"{desk.when(self.alive_ms)}. The home is not being watched."
            )
            self._begin(self.alive_ms, self.alive_ms + patience_ms, summary, desk)


class Census(Outages):
    """Compares how many homes are heard with the same hour of the last week."""

    fewest: dict[int, int] = {}
    """By the hour since 1970."""
    expected: int = 0
    """How many were expected as the present shortfall began."""

    def count(self, time_ms: int, heard: int, desk: Desk) -> None:
        hour = time_ms // HOUR_MS
        self.fewest = {at: count for at, count in self.fewest.items() if at >= hour - _WEEK_HOURS}
        self.fewest[hour] = min(heard, self.fewest.get(hour, heard))
        if earlier := [self.fewest[at] for at in range(hour - 24, hour - _WEEK_HOURS - 1, -24) if at in self.fewest]:
            usual = median_high(earlier)
        else:  # On the first day, going to bed would look like an outage.
            is_day = to_datetime(time_ms).astimezone(desk.author.zone).hour in _DAYTIME
            usual = is_day * max(self.fewest.get(hour - back, 0) for back in (1, 2))
        if self.ongoing:
            if heard >= max(2, min(usual or self.expected, self.expected) / 2):
                self._end(time_ms, desk)
                self.expected = 0
        elif usual < _LEAST_HOMES or heard > usual / 5:
            self.expected = 0
        elif not self.expected:  # One census may have found a worker still catching up.
            self.expected = usual
        else:
            summary = (
                f"Only {heard} of the usual {usual} homes have been heard since {desk.when(time_ms - HEARD_MS)}. "
                "The network or the power may be down, and the silent homes are not being watched."
            )
            self._begin(time_ms - HEARD_MS, time_ms, summary, desk)


def censuses(home: Ints, time_ms: Ints) -> list[tuple[int, int]]:
    """The censuses that a service would have taken while this recording was made."""
    span, slot = HEARD_MS // CENSUS_MS, time_ms // CENSUS_MS + 1
    owner, first = np.unique(np.stack([home, slot]), axis=1)
    following = np.where(np.roll(owner, -1) == owner, np.roll(first, -1), LATEST_MS)
    stops = np.sort(np.minimum(first + span, np.where(following > first, following, LATEST_MS)))
    # Beyond two days of silence there is nothing more to see, so a jump of years costs nothing.
    slots = np.unique(np.unique(first // 288)[:, None] * 288 + np.arange(3 * 288))
    slots = slots[(slots >= first.min()) & (slots <= first.max())]
    heard = np.searchsorted(np.sort(first), slots, "right") - np.searchsorted(stops, slots, "right")
    return list(zip((slots * CENSUS_MS).tolist(), heard.tolist(), strict=True))
