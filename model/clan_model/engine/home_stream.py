"""One home as one model sees it: its clock, its log, and what watches its windows."""

import numpy as np
from msgspec import Struct, field

from clan_model.adaptation.exemplars import Exemplar
from clan_model.adaptation.home_bank import Rows
from clan_model.alerts.inactivity import Stillness
from clan_model.alerts.novel_activity import NoveltyWatch
from clan_model.alerts.outage import Pulse
from clan_model.care.daily_stats import Day
from clan_model.core.arrays import TIME_MASK, Flags, Ints
from clan_model.core.messages import Cause, Result
from clan_model.core.times import SECOND_MS
from clan_model.engine.smoothing import Ongoing
from clan_model.events.events import Event
from clan_model.events.layout import Layout
from clan_model.events.readings import Readings
from clan_model.windows.grid import next_on_grid, window_ends
from clan_model.windows.log import EventLog
from clan_model.windows.watermark import Timing, Watermark
from clan_model.windows.wearable import reached_ms

MAX_LOGGED = {"ambient": 250_000, "crowdsensing": 250_000, "wearable": 4_000_000}
"""Readings of one home that await a window: for a flat, about 70 a second through its look-back."""

_JUMP_PATIENCE = {"ambient": 1_000, "crowdsensing": 3, "wearable": 3}
"""A watch or a kit has one clock, and is often off for a day."""

_GAP_PATIENCE_MS = 2 * SECOND_MS
"""A live watch's windows wait this long for missing samples. If those come after all, they are a revision."""


class Track(Struct):
    home: str
    offset_ms: int
    signatures: tuple[str, ...]
    log: EventLog
    held: list[Event] = []
    """Events that jumped ahead and await confirmation."""
    forgotten_ms: int = 0
    """The latest event time that has left the log."""
    began_ms: int = 0
    """When a watch last came back on."""
    whole_ms: int = 0
    """No more of a watch's samples from before this can come."""
    clock: Watermark = field(default_factory=Watermark)

    latest: Result | None = None
    first_ms: int = 0
    stirred_ms: int = 0
    """When a watch last moved."""
    ongoing: Ongoing = field(default_factory=Ongoing)
    watch: NoveltyWatch = field(default_factory=NoveltyWatch)
    stillness: Stillness = field(default_factory=Stillness)
    pulse: Pulse | None = None

    today: Day = field(default_factory=Day)
    peak: tuple[int, float] = (0, 0.0)
    """The present stretch of time, and its highest score."""
    candidate: tuple[int, float, Rows] | None = None
    """The end, score and embedding of the window that is next to join the home's own rows."""
    flagged_ms: int = 0
    last_unusual: Exemplar | None = None
    following: str | None = None
    """The lesson that was given during the present episode, and grows with it."""

    def adopt(self, layout: Layout) -> None:
        """Keeps the history of every sensor that a reloaded bundle still has."""
        if self.signatures != layout.signatures:
            index = {signature: at for at, signature in enumerate(layout.signatures)}
            moved = [index.get(signature, -1) for signature in self.signatures]
            self.log = self.log.renumbered(np.array(moved), len(layout.sensors))
        self.signatures = layout.signatures

    def take(self, read: Readings, rows: Ints, now_ms: int, timing: Timing) -> tuple[Ints, list[tuple[Cause, Ints]]]:
        """Logs these events, given in their order of arrival. Returns the rows that are in time, and the refused."""
        layout, clock, time_ms = read.layout, self.clock, read.events.time_ms
        refused: list[tuple[Cause, Ints]] = []
        future, held = clock.screen(time_ms[rows], read.sensor[rows], now_ms, timing, _JUMP_PATIENCE[layout.modality])
        if (future | held).any():
            refused.append(("future", rows[future]))
            self.held = list(dict.fromkeys(read.events.take(rows[held]).tolist()))
            rows = rows[~future & ~held]
        before_ms = clock.newest_ms
        late, is_buffered = clock.admit(time_ms[rows], now_ms, timing)
        if len(self.log.key) >= MAX_LOGGED[layout.modality]:
            return rows[:0], [*refused, ("limit", rows)]
        old, rows, buffered = rows[late], rows[~late], rows[is_buffered]
        key, reading, source = read.entries(rows[read.sensor[rows] >= 0])
        if len(key) and (first_ms := int(time_ms[source].min())) < self.began_ms:  # Its first blocks came last.
            self.began_ms = self.whole_ms = first_ms
        if timing.live or self.whole_ms:  # A repeat must reopen no window.
            fresh = ~self.log.holds(key, reading)
            if self.whole_ms and not len(buffered):
                fresh &= key & TIME_MASK >= self.whole_ms - layout.window.lookback_ms
            key, reading, source = key[fresh], reading[fresh], source[fresh]
        if len(key):
            from_buffer = len(buffered) and np.isin(buffered, source).any()
            clock.reopen_after(max(int((key & TIME_MASK).min()), 0 if from_buffer else self.whole_ms))
            self.log.add(key, reading)
            if layout.modality == "wearable":
                self._follow_samples(time_ms[rows], before_ms, timing, layout)
            if from_buffer:
                clock.await_buffer(now_ms)
        if len(old):
            key, reading, source = read.entries(old[read.sensor[old] >= 0])
            refused.append(("late", np.unique(source[~self.log.holds(key, reading)])))
        return rows, refused

    def _follow_samples(self, time_ms: Ints, before_ms: int, timing: Timing, layout: Layout) -> None:
        """A watch's windows need no grace period once every sensor that is sending has filled them."""
        clock, times = self.clock, np.sort(np.append(time_ms, before_ms))
        self.began_ms = int(times[1:][np.diff(times) > timing.grace_ms].max(initial=self.began_ms))
        overdue_ms = clock.newest_ms - timing.grace_ms
        from_ms = max(self.whole_ms, overdue_ms, self.began_ms)
        sending: Flags = layout.fast & ((self.log.newest_ms() > overdue_ms) | (self.began_ms > overdue_ms))
        self.whole_ms = max(self.whole_ms, overdue_ms)
        if sending.any() and (reached := int(reached_ms(self.log, from_ms, layout)[sending].min())) > from_ms:
            self.whole_ms = reached
        clock.watermark_ms = max(clock.watermark_ms, self.whole_ms)
        if timing.live:
            ahead_ms = max(self.whole_ms, clock.newest_ms - _GAP_PATIENCE_MS)
            past_gap = reached_ms(self.log, ahead_ms, layout)[sending].min(initial=ahead_ms + timing.grace_ms)
            clock.watermark_ms = max(clock.watermark_ms, int(past_gap) if sending.any() else ahead_ms)

    def next_end_ms(self, layout: Layout) -> int:
        return next_on_grid(self.clock.closed_ms, self.offset_ms, layout.window)

    def idle(self, now_ms: int, timing: Timing, layout: Layout) -> bool:
        """Lets silence move the watermark, if that closes a window or may change an alert."""
        clock, next_ms = self.clock, self.next_end_ms(layout)
        if next_ms > (watermark_ms := clock.idle_watermark_ms(now_ms, timing)):
            return False
        pending = self.watch.tracker.is_open or self.stillness.waiting or (self.pulse and not self.pulse.ongoing)
        if next_ms > clock.newest_ms + max(layout.window.silence_ms, timing.grace_ms) and not pending:
            return False
        clock.watermark_ms = watermark_ms
        return True

    def close(self, limit: int, layout: Layout) -> tuple[Ints, list[int]]:
        """The ends and revisions of the next windows that the watermark has passed, `limit` at most."""
        clock, spec = self.clock, layout.window
        times = np.append(self.log.time_ms, self.forgotten_ms)
        ends = window_ends(times[times > 0], clock.closed_ms, clock.watermark_ms, self.offset_ms, spec)
        ends, finished = ends[:limit], len(ends) <= limit
        revisions = [clock.revision if end <= clock.issued_ms else 0 for end in ends.tolist()]
        clock.closed_ms = (
            next_on_grid(clock.watermark_ms if finished else int(ends[-1]), self.offset_ms, spec) - spec.hop_ms
        )
        clock.issued_ms = int(ends.max(initial=clock.issued_ms))
        return ends, revisions

    def prune(self, timing: Timing, layout: Layout) -> None:
        """Forgets what no window can read again, even one that is reopened."""
        clock = self.clock
        settled_ms = clock.settled_ms(timing)
        if self.whole_ms and not clock.silence_ms and self.began_ms <= clock.newest_ms - timing.grace_ms:
            settled_ms = min(clock.closed_ms, self.whole_ms)
        gone_ms = self.log.forget_before(settled_ms - layout.window.lookback_ms, layout.of_kind["binary"])
        self.forgotten_ms = max(self.forgotten_ms, gone_ms)
