"""One home's event time, for one model.

The watermark is the newest event time seen, less the grace period, and windows that end at or before it close. On the
event clock, events behind it are late. On the wall clock it also waits for a slow source, and moves on while the home
is quiet. Events that then turn up behind it reopen their windows as a new revision, as far back as the log reaches.
"""

from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from clan_model.core.arrays import Flags, Ints
from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, Span
from clan_model.windows.delay import MAX_DELAY_MS, Delay

FUTURE_TOLERANCE_MS = 5 * MINUTE_MS
JUMP_MS = 20 * HOUR_MS
"""Longer than a night's silence, shorter than the error of a clock set to the wrong day."""

RECONNECTION_MS = 5 * MINUTE_MS
"""A device may send its newest event before its buffer. So after a gap, events from within it are awaited this long."""

_JUMP_PATIENCE_MS = HOUR_MS
_UNSET_CLOCK_MS = 365 * DAY_MS
"""No home is quiet for this long, so before such a jump its clock had not been set."""


class Timing(Struct, frozen=True):
    """With `live` off, the wall clock moves no watermark: the same events give the same windows."""

    live: bool = False
    grace_ms: int = 30 * SECOND_MS
    idle_ms: int = 5 * SECOND_MS


class Admission(NamedTuple):
    late: Flags
    buffered: Flags
    """Behind the watermark, and still to be examined."""
    skipped: list[Span]
    """Event time that never passed, since the sender's clock was set forward."""


class Watermark(Stored):
    newest_ms: int = 0
    heard_ms: int = 0
    """The wall time at which the last new event arrived."""
    watermark_ms: int = 0
    closed_ms: int = 0
    """Windows that end at or before this have been cut."""
    issued_ms: int = 0
    """The end of the latest window ever cut. One that ends by this is a revision."""
    revision: int = 0
    floor_ms: int = 0
    """On the wall clock, events before this are late. It never goes back, since the log forgets what is behind it."""
    buffers: list[Span] = []
    """For each recent gap, where its buffer may begin, and the event time until which that is awaited."""
    delay: Delay = field(default_factory=Delay)

    def screen(self, time_ms: Ints, sensor: Ints, now_ms: int, timing: Timing, patience: int) -> tuple[Flags, Flags]:
        """Which events are from the future, and which must wait for later ones, `patience` at most, to tell."""
        ahead = time_ms > now_ms + FUTURE_TOLERANCE_MS
        future, held = ahead & timing.live, np.zeros(len(time_ms), bool)
        newest = self.newest_ms or int(time_ms[0])
        before = np.maximum.accumulate(np.concatenate([[newest], time_ms[:-1]]))
        if not (time_ms - before > JUMP_MS).any():
            return future, held

        # A jump is believed when the wall clock, a second sensor or its own persistence confirms it.
        times, sensors = time_ms.tolist(), sensor.tolist()
        newest, suspects = self.newest_ms, list[int]()
        for row in np.flatnonzero(~future).tolist():
            time = times[row]
            if not newest or time - newest <= JUMP_MS:
                if time >= newest - timing.grace_ms:
                    future[suspects], suspects = True, []
                newest = max(newest, time)
            elif ahead[row] and newest <= now_ms:
                future[row] = True
            else:
                suspects.append(row)
                if (
                    (timing.live and time > now_ms - JUMP_MS)
                    or sensors[row] != sensors[suspects[0]]
                    or time - times[suspects[0]] >= _JUMP_PATIENCE_MS
                    or len(suspects) >= patience
                ):
                    newest, suspects = max(times[suspect] for suspect in suspects), []
        held[suspects] = True
        return future, held

    def admit(self, time_ms: Ints, now_ms: int, timing: Timing, tolerance_ms: int) -> Admission:
        """Takes events in their order of arrival. On the wall clock they may be `tolerance_ms` behind the newest."""
        # A clock that is a little fast must not make the other sensors late.
        believed = np.minimum(time_ms, now_ms) if timing.live else time_ms
        newest = np.maximum.accumulate(np.concatenate([[self.newest_ms], believed]))
        behind: Flags = time_ms < newest[:-1] - timing.grace_ms
        late = behind & (time_ms < self.floor_ms) if timing.live else behind
        skipped: list[Span] = []
        if (newest_ms := int(newest[-1])) > self.newest_ms:
            reach_ms = max(tolerance_ms, timing.grace_ms)
            least_ms = min(reach_ms // 2, MAX_DELAY_MS) if timing.live else _UNSET_CLOCK_MS
            gaps = _gaps(newest, least_ms) if newest_ms - self.newest_ms > least_ms else []
            skipped = [gap for gap in gaps if self._is_clock_step(gap, now_ms, timing)]
            if timing.live and not self.newest_ms:  # A device's very first events may come newest first too.
                self.buffers = [(newest_ms - JUMP_MS, newest_ms + RECONNECTION_MS)]
            elif timing.live and tolerance_ms and now_ms - self.heard_ms >= least_ms:
                # One hub's buffer may leave no gap in event time, and another's is still to come.
                until_ms = now_ms - self.delay.offset_ms + RECONNECTION_MS + self.delay.interval_ms
                self.buffers.append((self.floor_ms, until_ms))
            self.newest_ms, self.heard_ms = newest_ms, now_ms
            self.watermark_ms = newest_ms - timing.grace_ms
            if timing.live:
                self._raise_floor([gap for gap in gaps if gap not in skipped], reach_ms, timing)
        return Admission(late, behind & ~late, skipped)

    def _is_clock_step(self, gap: Span, now_ms: int, timing: Timing) -> bool:
        start_ms, end_ms = gap
        if end_ms - start_ms > _UNSET_CLOCK_MS:
            return True
        unexplained_ms = end_ms - start_ms - (now_ms - (self.heard_ms or now_ms))
        is_right = timing.live and now_ms - end_ms <= MAX_DELAY_MS
        return is_right and unexplained_ms > (MAX_DELAY_MS if self.delay.is_steady else JUMP_MS)

    def _raise_floor(self, gaps: list[Span], reach_ms: int, timing: Timing) -> None:
        floor_ms = self.newest_ms - reach_ms
        if gaps or self.buffers:
            opened = [(start - timing.grace_ms, end + RECONNECTION_MS) for start, end in gaps]
            self.buffers = [buffer for buffer in self.buffers + opened if buffer[1] > self.newest_ms]
            floor_ms = min([floor_ms, *(start for start, _ in self.buffers)])
        self.floor_ms = max(self.floor_ms, floor_ms)

    def await_slow_source(self, now_ms: int, timing: Timing) -> None:
        if self.delay.usual_ms:
            self.watermark_ms = min(self.watermark_ms, self.delay.complete_ms(now_ms, timing.grace_ms))

    def reopen_after(self, time_ms: int) -> None:
        """Takes back windows that were closed without it, now that an event at `time_ms` has come."""
        if time_ms < self.closed_ms:
            self.closed_ms = time_ms
            self.revision += 1

    def await_buffer(self, reached_ms: int, now_ms: int) -> None:
        """Closes nothing until the home falls idle, so that a buffer sent in parts is examined once."""
        self.watermark_ms, self.heard_ms = self.closed_ms, now_ms
        until_ms = self.newest_ms + RECONNECTION_MS
        self.buffers = [
            (start, until_ms if start <= reached_ms < until - RECONNECTION_MS else until)
            for start, until in self.buffers
        ]

    def give_up_before(self, time_ms: int, timing: Timing) -> None:
        """For a buffer that is too long to hold whole: what has come of it is examined now."""
        self.watermark_ms = max(self.watermark_ms, time_ms)
        self.floor_ms = max(self.floor_ms, time_ms - timing.grace_ms)

    def settled_ms(self, timing: Timing) -> int:
        """No window that ends by this can be cut again."""
        settled_ms = min(self.closed_ms, self.newest_ms - timing.grace_ms)
        return min(settled_ms, self.floor_ms) if timing.live else settled_ms

    def idle_watermark_ms(self, now_ms: int, timing: Timing) -> int:
        """Wall time counts in whole seconds, so one tick on each second closes every window without delay."""
        now_ms -= now_ms % SECOND_MS
        if now_ms < self.heard_ms - self.heard_ms % SECOND_MS + timing.idle_ms:
            return 0
        return self.delay.complete_ms(now_ms, timing.grace_ms)


def _gaps(newest: Ints, least_ms: int) -> list[Span]:
    """Where a running newest time, which is 0 before the first event, leaps by more than `least_ms`."""
    leaps = np.flatnonzero((np.diff(newest) > least_ms) & (newest[:-1] > 0))
    return list(zip(newest[leaps].tolist(), newest[leaps + 1].tolist(), strict=True))
