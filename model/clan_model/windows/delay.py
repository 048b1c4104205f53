"""Learns how long after their own time a home's events arrive, so that a slow source is not taken for silence.

Three things make an event old when it arrives, and each needs another answer:

- A clock that is far behind, or a replay of a recording. That is the offset, and all of the home's time moves with it.
- A source that is slow by habit, such as a hub that uploads every 15 minutes. That is the delay: windows wait for it.
- A buffer, after the hub or the service was away. It says nothing about the next event, and nothing is learnt from it.
"""

from statistics import median_low

import numpy as np

from clan_model.core.arrays import Flags, Ints
from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, MINUTE_MS, SECOND_MS
from clan_model.events.events import Names

MAX_DELAY_MS = 65 * MINUTE_MS
"""Enough for a hub that uploads every hour."""

LONGEST_LAG_MS = 2 * MAX_DELAY_MS
"""Of the oldest event in an upload: a clock that is an hour slow, and a hub that uploads every hour."""
_FIRST_INTERVAL_MS = 15 * MINUTE_MS
"""The longest that is common."""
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


class Upload(Stored):
    """How old its events were as they arrived."""

    oldest_ms: int
    """0 if all were in time."""
    newest_ms: int


class Delay(Stored):
    offset_ms: int = 0
    """0 unless it is over `MAX_DELAY_MS`."""
    is_steady: bool = False
    """Whether the offset is that of a running clock."""
    behind: tuple[int, int] | None = None
    """The wall time and the lag of the first in an unbroken run of uploads that are beyond any delay."""

    slow_sensors: list[str] = []
    """Those that have arrived after the grace period. They are taken for one source."""
    uploads: list[Upload] = []
    """That source's last."""
    uploaded_ms: int = 0
    """The wall time at which the last began."""
    usual_ms: int = 0
    """How long that source must be waited for; 0 until it has been slow twice, and more often than not."""
    delivered_ms: int = 0
    """The event time up to which its last upload is whole."""
    whole_ms: int = 0
    """The wall time from which that is believed. Until then more parts of the upload may come, in any order."""
    began_ms: int = 0
    """The wall time of the home's first delivery."""
    is_new: bool = False
    """Its only upload so far came just after that, and so may have covered just a part of its interval."""

    @property
    def possible_ms(self) -> int:
        """As `usual_ms`, but on the word of the last upload too."""
        return max(self.usual_ms, self.uploads[-1].oldest_ms if self.uploads else 0)

    @property
    def transit_ms(self) -> int:
        """The part of the delay that every event has, from a slow path or a slow clock."""
        return min((upload.newest_ms for upload in self.uploads), default=0)

    @property
    def interval_ms(self) -> int:
        """How long the source may well keep an event before it sends it."""
        return max(self.possible_ms - self.transit_ms, _FIRST_INTERVAL_MS if self.is_new else 0)

    def complete_ms(self, now_ms: int, grace_ms: int) -> int:
        """The event time up to which every source has delivered."""
        punctual_ms = now_ms - self.offset_ms - grace_ms
        if self.usual_ms and now_ms - self.uploaded_ms < _FORGOTTEN_MS:
            delivered_ms = self.delivered_ms if now_ms >= self.whole_ms else 0
            return min(punctual_ms, max(delivered_ms, punctual_ms - self.usual_ms))
        return punctual_ms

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
        if sent_ms - int(time_ms.min()) > grace_ms:
            overdue = sensor.take(time_ms < sent_ms - grace_ms).tolist()
            self.slow_sensors = sorted({*self.slow_sensors, *overdue})
        if not self.slow_sensors:
            return
        lags_ms = sent_ms - time_ms[self._are_slow(sensor)]
        if not len(lags_ms) or lags_ms.min() > LONGEST_LAG_MS:
            return
        oldest_ms, newest_ms = min(int(lags_ms.max()), LONGEST_LAG_MS), max(0, int(lags_ms.min()))
        if self.usual_ms and (bound_ms := newest_ms + self.usual_ms - self.transit_ms) < self.transit_ms / 2:
            # Its clock has been set right, and only its interval is left.
            oldest_ms = bound_ms
            self.uploads = [Upload(bound_ms if bound_ms > grace_ms else 0, newest_ms)]
        self._note_upload(Upload(oldest_ms if oldest_ms > grace_ms else 0, newest_ms), now_ms)
        self.is_new = now_ms - self.began_ms <= _FIRST_INTERVAL_MS and len(self.uploads) == 1 and oldest_ms > grace_ms
        # A source that is slow only by sending at intervals has now sent all that it has.
        is_direct = 2 * self.transit_ms < self.usual_ms
        self.delivered_ms = sent_ms - (0 if is_direct else self.transit_ms + grace_ms)
        self.whole_ms = now_ms + _UPLOAD_MS

    def follow_backlog(self, time_ms: Ints, sensor: Names, now_ms: int) -> None:
        """Takes events that waited for the service. They say how far the source has got, and little of its delay."""
        if self.slow_sensors:
            self.delivered_ms = int(time_ms[self._are_slow(sensor)].max(initial=self.delivered_ms))
        if self.usual_ms and now_ms - self.offset_ms - self.delivered_ms < self.transit_ms - _STEADY_MS:
            self.usual_ms -= self.transit_ms  # Its clock has been set right meanwhile.
            self.uploads = [Upload(self.usual_ms, 0)]

    def _are_slow(self, sensor: Names) -> Flags:
        return np.array([name in self.slow_sensors for name in sensor.tolist()])

    def _note_upload(self, upload: Upload, now_ms: int) -> None:
        if now_ms - self.uploaded_ms >= _FORGOTTEN_MS:
            self.uploads = []
        # Uploads at intervals lie at least their span apart. The parts of one long buffer do not.
        if self.uploads and now_ms - self.uploaded_ms < max(_UPLOAD_MS, upload.oldest_ms / 2):
            last = self.uploads[-1]
            self.uploads[-1] = Upload(max(last.oldest_ms, upload.oldest_ms), min(last.newest_ms, upload.newest_ms))
        else:
            self.uploads, self.uploaded_ms = [*self.uploads[1 - _KEPT_UPLOADS :], upload], now_ms
        slow = [each.oldest_ms for each in self.uploads if each.oldest_ms]
        punctual = len(self.uploads) - len(slow)
        self.usual_ms = min(max(slow), _OUTLIER * median_low(slow)) if len(slow) > max(1, punctual) else 0
        if punctual > len(slow):
            self.slow_sensors, self.uploads = [], []
