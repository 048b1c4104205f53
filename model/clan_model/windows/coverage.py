"""How far a watch's samples reach without a gap. Its windows need no grace period once every sensor has filled them."""

import numpy as np

from clan_model.core.arrays import TIME_BITS, TIME_MASK, Flags, Ints
from clan_model.core.stored import Stored
from clan_model.core.times import SECOND_MS
from clan_model.events.layout import Layout
from clan_model.windows.log import EventLog
from clan_model.windows.watermark import Timing, Watermark
from clan_model.windows.wearable import reached_ms

_GAP_PATIENCE_MS = 2 * SECOND_MS
"""A live watch's windows wait this long for missing samples. If those come after all, they are a revision."""
_JITTER_MS = 500
"""Blocks that are stamped as they arrive may overlap by this much."""


class Coverage(Stored):
    began_ms: int = 0
    """When the watch last came back on."""
    whole_ms: int = 0
    """No more samples from before this can come."""

    def begin_by(self, first_ms: int) -> None:
        """A watch's first blocks may come last."""
        if first_ms < self.began_ms:
            self.began_ms = self.whole_ms = first_ms

    def is_covered(self, key: Ints, log: EventLog, layout: Layout, timing: Timing) -> Flags:
        """Which samples are from a time that has been examined. Mixed in, they would look like violent movement."""
        time_ms = key & TIME_MASK
        covered: Flags = time_ms < self.whole_ms - layout.window.lookback_ms
        if timing.live and time_ms.min(initial=self.whole_ms) < self.whole_ms - _JITTER_MS:
            own_ms = np.where(layout.fast, np.minimum(log.newest_ms(), self.whole_ms), 0)
            covered |= time_ms < own_ms[key >> TIME_BITS] - _JITTER_MS
        return covered

    def follow(self, time_ms: Ints, log: EventLog, clock: Watermark, layout: Layout, timing: Timing) -> None:
        """Moves the watermark on. `time_ms` has the times of the blocks just logged, and the newest before them."""
        times = np.sort(time_ms)
        after_pauses = times[1:][np.diff(times) > timing.grace_ms]
        self.began_ms = int(after_pauses.max(initial=self.began_ms))

        overdue_ms = clock.newest_ms - timing.grace_ms
        # Just after it has come on, a sensor that has sent nothing yet is still waited for.
        sending: Flags = layout.fast & ((log.newest_ms() > overdue_ms) | (self.began_ms > overdue_ms))
        if layout.accelerometer and clock.newest_ms >= self.began_ms + _GAP_PATIENCE_MS:
            sending &= log.has_heard()  # A fall must not wait for a sensor that this device does not have.
        self.whole_ms = max(self.whole_ms, overdue_ms)
        from_ms = max(self.whole_ms, self.began_ms)
        if sending.any() and (reached := int(reached_ms(log, from_ms, layout)[sending].min())) > from_ms:
            self.whole_ms = reached
        clock.watermark_ms = max(clock.watermark_ms, self.whole_ms)

        if timing.live:
            past_gap_ms = max(self.whole_ms, clock.newest_ms - _GAP_PATIENCE_MS)
            if sending.any():
                reached = int(reached_ms(log, past_gap_ms, layout)[sending].min())
                past_gap_ms = min(reached, past_gap_ms + timing.grace_ms)
            clock.watermark_ms = max(clock.watermark_ms, past_gap_ms)

    def is_settled(self, clock: Watermark, timing: Timing) -> bool:
        """Whether nothing from before `whole_ms` is awaited: no buffer, and no first blocks."""
        return bool(self.whole_ms) and not clock.buffers and self.began_ms <= clock.newest_ms - timing.grace_ms
