"""Learns how long after their own time a home's events arrive, so that a slow source is not taken for silence.

Three things make an event old when it arrives, and each needs another answer:

- A clock that is far behind, or a replay of a recording. That is the offset, and all of the home's time moves with it.
- A source that is slow by habit, such as a hub that uploads every 15 minutes. That is the delay: windows wait for it.
- A buffer, after the hub or the service was away. It says nothing about the next event, and nothing is learnt from it.
"""

from statistics import median_low

import numpy as np

from clan_model.core.arrays import Ints
from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, MINUTE_MS, SECOND_MS
from clan_model.events.events import Names

MAX_DELAY_MS = 65 * MINUTE_MS
"""Enough for a hub that uploads every hour."""

_UPLOAD_MS = 10 * SECOND_MS
"""Deliveries within this time are parts of one upload."""
_KEPT_UPLOADS = 8
_OUTLIER = 3
"""Times the median. The lags of a hub that uploads at intervals are even from 0 to the interval, which is within it."""
_STEADY_MS = 10 * MINUTE_MS
"""A clock is taken to be wrong once it has kept pace with ours for this long."""
_FORGOTTEN_MS = DAY_MS


def keeps_pace(lag_ms: int, earlier_lag_ms: int, elapsed_ms: int) -> bool:
    """Whether event time has moved as wall time has. In a buffer it moves much faster, and in a repeat not at all."""
    return abs(lag_ms - earlier_lag_ms) <= elapsed_ms / 2


class Delay(Stored):
    offset_ms: int = 0
    """0 unless it is over `MAX_DELAY_MS`."""
    is_steady: bool = False
    """Whether the offset is that of a running clock."""
    behind: tuple[int, int] | None = None
    """The wall time and the lag of the first in an unbroken run of uploads that are beyond any delay."""

    slow_sensors: list[str] = []
    """Those that have arrived after the grace period. They are taken for one source."""
    slow_newest_ms: int = 0
    lags_ms: list[int] = []
    """Of the oldest event in each of that source's last uploads; 0 if it was in time."""
    uploaded_ms: int = 0
    usual_ms: int = 0
    """How long that source must be waited for; 0 until it has been slow twice, and more often than not."""

    @property
    def possible_ms(self) -> int:
        """As `usual_ms`, but on the word of the last upload too."""
        return max([self.usual_ms, *self.lags_ms[-1:]])

    def complete_ms(self, now_ms: int) -> int:
        """The event time up to which every source has delivered, give or take the grace period."""
        if self.usual_ms and now_ms - self.uploaded_ms < _FORGOTTEN_MS:
            return max(self.slow_newest_ms, now_ms - self.offset_ms - self.usual_ms)
        return now_ms - self.offset_ms

    def follow_clock(self, newest_ms: int, now_ms: int, is_first: bool) -> None:
        """Takes the newest event of a delivery."""
        lag_ms = now_ms - newest_ms
        if lag_ms <= MAX_DELAY_MS:
            self.offset_ms, self.is_steady, self.behind = 0, False, None
            return
        self.offset_ms = lag_ms if is_first else min(self.offset_ms, lag_ms)
        since_ms, first_lag_ms = self.behind or (0, 0)
        if not since_ms or not keeps_pace(lag_ms, first_lag_ms, max(now_ms - since_ms, _STEADY_MS)):
            self.behind, self.is_steady = (now_ms, lag_ms), False
        elif now_ms - since_ms >= _STEADY_MS:
            self.offset_ms, self.is_steady, self.behind = min(lag_ms, first_lag_ms), True, (now_ms, lag_ms)

    def follow_uploads(self, time_ms: Ints, sensor: Names, now_ms: int, grace_ms: int) -> None:
        """Takes the events of a delivery, without repeats."""
        sent_ms = now_ms - self.offset_ms
        lag_ms = sent_ms - int(time_ms.min())
        if grace_ms < lag_ms <= MAX_DELAY_MS:
            overdue = sensor.take(time_ms < sent_ms - grace_ms).tolist()
            self.slow_sensors = sorted({*self.slow_sensors, *overdue})
        if not self.slow_sensors or lag_ms > MAX_DELAY_MS:
            return
        is_slow = np.array([name in self.slow_sensors for name in sensor.tolist()])
        if is_slow.any():
            self.slow_newest_ms = max(self.slow_newest_ms, int(time_ms[is_slow].max()))
            self._note_upload(lag_ms if lag_ms > grace_ms else 0, now_ms)

    def _note_upload(self, lag_ms: int, now_ms: int) -> None:
        if now_ms - self.uploaded_ms >= _FORGOTTEN_MS:
            self.lags_ms = []
        # Uploads at intervals lie at least their lag apart. The parts of one long buffer do not.
        if self.lags_ms and now_ms - self.uploaded_ms < max(_UPLOAD_MS, lag_ms / 2):
            self.lags_ms[-1] = max(self.lags_ms[-1], lag_ms)
        else:
            self.lags_ms, self.uploaded_ms = [*self.lags_ms[1 - _KEPT_UPLOADS :], lag_ms], now_ms
        slow = [lag for lag in self.lags_ms if lag]
        punctual = len(self.lags_ms) - len(slow)
        self.usual_ms = min(max(slow), _OUTLIER * median_low(slow)) if len(slow) > max(1, punctual) else 0
        if punctual > len(slow):
            self.slow_sensors, self.lags_ms = [], []
