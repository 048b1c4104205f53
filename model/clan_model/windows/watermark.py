"""One home's event time.

The watermark is the newest event time seen, less the grace period. Events older than it are late, and
windows that end at or before it close. While the home is quiet, it also moves by the wall time that
has passed; events that then turn up for that stretch reopen its windows as a new revision.
"""

import numpy as np
from msgspec import Struct

from clan_model.core.arrays import Flags, Ints
from clan_model.core.times import HOUR_MS, MINUTE_MS, SECOND_MS

FUTURE_TOLERANCE_MS = 5 * MINUTE_MS
JUMP_MS = 20 * HOUR_MS
"""Longer than a night's silence, shorter than the error of a clock set to the wrong day."""

RECONNECTION_MS = 5 * MINUTE_MS
"""A hub may send its newest event before its buffer. So when a silence this long ends, events from
within it are not late for as long again."""

_JUMP_PATIENCE_MS = HOUR_MS


class Timing(Struct, frozen=True):
    """With `live` off, the wall clock moves no watermark: the same events give the same windows."""

    live: bool = False
    grace_ms: int = 30 * SECOND_MS
    idle_ms: int = 5 * SECOND_MS


class Watermark(Struct):
    newest_ms: int = 0
    heard_ms: int = 0
    """The wall time at which `newest_ms` last moved."""
    watermark_ms: int = 0
    closed_ms: int = 0
    """Windows that end at or before this have been cut."""
    issued_ms: int = 0
    """The end of the latest window ever cut. One that ends by this is a revision."""
    revision: int = 0
    silence_ms: int = 0
    """Where the watermark stood as the last long silence began."""
    silence_open_ms: int = 0
    """The wall time until which events from that silence are taken."""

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

    def admit(self, time_ms: Ints, now_ms: int, timing: Timing) -> tuple[Flags, Flags]:
        """Moves the watermark over events in their order of arrival.

        Returns which are late, and which would be but for a silence that has just ended.
        """
        # A clock that is a little fast must not make the other sensors late.
        believed = np.minimum(time_ms, now_ms) if timing.live else time_ms
        newest = np.maximum.accumulate(np.concatenate([[self.newest_ms], believed]))
        if now_ms > self.silence_open_ms:
            self.silence_ms = 0
        if newest[-1] > self.newest_ms:
            if timing.live and self.newest_ms and now_ms - self.heard_ms >= RECONNECTION_MS:
                self.silence_ms, self.silence_open_ms = self.newest_ms - timing.grace_ms, now_ms + RECONNECTION_MS
            self.newest_ms, self.heard_ms = int(newest[-1]), now_ms
            self.watermark_ms = self.newest_ms - timing.grace_ms
        behind: Flags = time_ms < newest[:-1] - timing.grace_ms
        buffered: Flags = behind & (time_ms >= self.silence_ms) & (self.silence_ms > 0)
        return behind & ~buffered, buffered

    def reopen_after(self, time_ms: int) -> None:
        """Takes back windows that were closed as silence, now that an event at `time_ms` has come."""
        if time_ms < self.closed_ms:
            self.closed_ms = time_ms
            self.revision += 1

    def await_buffer(self, now_ms: int) -> None:
        """Closes nothing until the home falls idle, so that a buffer sent in parts is examined once."""
        self.watermark_ms, self.heard_ms = self.closed_ms, now_ms

    def settled_ms(self, timing: Timing) -> int:
        """No window that ends by this can be cut again."""
        return min(self.closed_ms, self.silence_ms or self.newest_ms - timing.grace_ms)

    def idle_watermark_ms(self, now_ms: int, timing: Timing) -> int:
        """Wall time counts in whole seconds, so one tick on each second closes every window without delay."""
        now_ms -= now_ms % SECOND_MS
        if now_ms < self.heard_ms - self.heard_ms % SECOND_MS + timing.idle_ms:
            return 0
        lag_ms = self.heard_ms - self.newest_ms
        return now_ms - (lag_ms - lag_ms % SECOND_MS) - timing.grace_ms
