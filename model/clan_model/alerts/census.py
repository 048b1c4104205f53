"""An `outage` of the facility: many homes fall silent together. It compares how many are heard with the last week."""

from statistics import median_high

import numpy as np

from clan_model.alerts.manager import AlertManager
from clan_model.core.arrays import Ints
from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, HOUR_MS, LATEST_MS, MINUTE_MS, Span, to_datetime

CENSUS_MS = 5 * MINUTE_MS
HEARD_MS = HOUR_MS
"""A census counts the homes that have sent anything within this time."""

_KEPT_OUTAGES = 8
_LEAST_HOMES = 4
_FEW = 5
"""Few are heard when the usual number is this many times theirs."""
_DAYTIME = range(9, 20)
_WEEK_HOURS = 7 * 24
_COUNTED_DAYS = 3
"""After an event of a recording. Beyond them there is nothing more to see, so a jump of years costs nothing."""


def count_heard(home: Ints, time_ms: Ints, census_ms: Ints) -> Ints:
    """For each census, how many homes have an event in the `HEARD_MS` before it."""
    order = np.lexsort((time_ms, home))
    home, time_ms = home[order], time_ms[order]
    # An event speaks for its home until the next does, so that no home is counted twice.
    until_ms = time_ms + HEARD_MS
    followed = np.flatnonzero(home[:-1] == home[1:])
    until_ms[followed] = np.minimum(until_ms[followed], time_ms[followed + 1])
    return np.searchsorted(np.sort(time_ms), census_ms) - np.searchsorted(np.sort(until_ms), census_ms)


def censuses(home: Ints, time_ms: Ints) -> list[tuple[int, int]]:
    """The times and counts of the censuses that a service would have taken while this recording was made."""
    days_ms = np.unique((time_ms + CENSUS_MS) // DAY_MS) * DAY_MS
    census_ms = np.unique(days_ms[:, None] + np.arange(0, _COUNTED_DAYS * DAY_MS, CENSUS_MS))
    census_ms = census_ms[(census_ms > time_ms.min()) & (census_ms <= time_ms.max() + CENSUS_MS)]
    return list(zip(census_ms.tolist(), count_heard(home, time_ms, census_ms).tolist(), strict=True))


class Census(Stored):
    outages: list[Span] = []
    """The last few. One that goes on ends at `LATEST_MS`."""
    fewest: dict[int, int] = {}
    """By the hour since 1970."""
    expected: int = 0
    """How many were expected as the present shortfall began."""

    def count(self, time_ms: int, heard: int, alerts: AlertManager) -> None:
        hour = time_ms // HOUR_MS
        self.fewest = {at: count for at, count in self.fewest.items() if at >= hour - _WEEK_HOURS}
        self.fewest[hour] = min(heard, self.fewest.get(hour, heard))
        usual = self._usual(hour, to_datetime(time_ms).astimezone(alerts.author.zone).hour)
        if self.outages and self.outages[-1][1] == LATEST_MS:
            if heard >= max(2, min(usual or self.expected, self.expected) / 2):
                self.outages[-1], self.expected = (self.outages[-1][0], time_ms), 0
                summary = (
                    f"Few homes were heard from {alerts.when(self.outages[-1][0])} until {alerts.when(time_ms)}. "
                    f"{heard} are heard again."
                )
                for alert in alerts.find("outage"):
                    alerts.resolve(alert, time_ms, summary=summary)
        elif usual < _LEAST_HOMES or _FEW * heard > usual:
            self.expected = 0
        elif not self.expected:  # One census may have found a worker still catching up.
            self.expected = usual
        else:
            self.outages = [*self.outages[1 - _KEPT_OUTAGES :], (time_ms - HEARD_MS, LATEST_MS)]
            summary = (
                f"Only {heard} of the usual {usual} homes have been heard since {alerts.when(time_ms - HEARD_MS)}. "
                "The network or the power may be down, and the silent homes are not being watched."
            )
            alerts.open("outage", "urgent", time_ms, summary)

    def _usual(self, hour: int, local_hour: int) -> int:
        if earlier := [self.fewest[at] for at in range(hour - 24, hour - _WEEK_HOURS - 1, -24) if at in self.fewest]:
            return median_high(earlier)
        if local_hour not in _DAYTIME:  # On the first day, going to bed would look like an outage.
            return 0
        return max(self.fewest.get(hour - back, 0) for back in (1, 2))
