"""One home as one model sees it: its log of readings, its watermark, and the windows that these close."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from msgspec import field

from clan_model.adaptation.exemplars import Exemplar
from clan_model.adaptation.learner import Learner
from clan_model.care.behaviour import Behaviour
from clan_model.core.arrays import TIME_MASK, Ints
from clan_model.core.messages import Cause, Result
from clan_model.core.stored import Stored
from clan_model.core.times import Span
from clan_model.engine.smoothing import Ongoing
from clan_model.events.events import Event
from clan_model.events.kit import Kit
from clan_model.events.layout import Layout, Signature
from clan_model.events.readings import Readings
from clan_model.events.sensor_map import SensorMap
from clan_model.windows.coverage import Coverage
from clan_model.windows.grid import grid_offset_ms, next_on_grid, window_ends
from clan_model.windows.log import EventLog
from clan_model.windows.modality import modality_of
from clan_model.windows.probes import Probes
from clan_model.windows.signals import PULSE_MS
from clan_model.windows.watermark import Timing, Watermark

_BUFFER_SHARE = 8
"""A buffer is held whole, to be examined once, until the log is one part in this many of its limit."""


class Taken(NamedTuple):
    accepted: Ints
    refused: list[tuple[Cause, Ints]]
    skipped: list[Span]
    """Event time that never passed, since the sender's clock was set forward."""


class HomeStream(Stored, dict=True):
    offset_ms: int
    """Of its grid of windows."""
    signatures: tuple[Signature, ...]
    """Of the sensors that the log numbers."""
    log: EventLog
    held: list[Event] = []
    """Events that jumped ahead and await confirmation."""
    forgotten_ms: int = 0
    """The latest event time that has left the log."""
    clock: Watermark = field(default_factory=Watermark)
    coverage: Coverage = field(default_factory=Coverage)
    probes: Probes | None = None
    has_stepped_back: bool = False
    """Its clock was set back, and no window has been cut since."""
    stirred_ms: int = 0
    """When a watch last moved."""

    first_ms: int = 0
    seen_ms: int = 0
    """The ends of the first and the last windows that have been scored."""
    widened_ms: int = 0
    """When a bundle came that reads sensors of which the log held nothing."""
    is_judged: bool = True
    """Otherwise there is no bundle for this home yet, and only the rules watch it."""
    told_ms: int = 0
    """The time up to which the rules have been told of its windows."""
    day: int = 0
    """The local day of the latest window, counted from 1970."""
    latest: Result | None = None
    ongoing: Ongoing = field(default_factory=Ongoing)
    behaviour: Behaviour = field(default_factory=Behaviour)
    stand_ins: dict[str, str] = {}
    """By the name of a sensor of the layout, the home's own that last took its place."""
    learner: Learner = field(default_factory=Learner)
    has_timers: bool = False
    """Whether a rule is waiting for its time to move on."""
    unusual_windows: int = 0
    last_unusual: Exemplar | None = None
    """Of the open novel episode."""

    @classmethod
    def of(cls, home: str, layout: Layout, sensors: SensorMap) -> Self:
        stream = cls(grid_offset_ms(home, layout.window), layout.signatures, EventLog.empty(len(layout.sensors)))
        stream.adopt(layout, sensors)
        return stream

    @property
    def last_event_ms(self) -> int:
        """Heartbeats aside."""
        return max(self.forgotten_ms, int(self.log.time_ms.max()))

    @cached_property
    def kit(self) -> Kit:
        """It is not saved, and `adopt` sets it."""
        raise AttributeError("the stream's model is not in use")

    @property
    def has_kit(self) -> bool:
        return "kit" in vars(self)

    def adopt(self, layout: Layout, sensors: SensorMap) -> None:
        """Keeps the history of every sensor that a reloaded bundle still has, or can read by its room and type."""
        count = len(layout.sensors)
        if self.signatures[:count] != layout.signatures or (len(self.signatures) > count and not layout.knows_rooms):
            heard = np.unique(self.log.sensor[~np.isnan(self.log.reading)]).tolist() if layout.knows_rooms else []
            signatures = tuple(dict.fromkeys([*layout.signatures, *(self.signatures[at] for at in heard)]))
            index = {signature: at for at, signature in enumerate(signatures)}
            moved = [index.get(signature, -1) for signature in self.signatures]
            self.log, self.probes = self.log.renumbered(np.array(moved), len(signatures)), None
            if not set(self.signatures).issuperset(layout.signatures):
                self.widened_ms = self.clock.newest_ms
            self.signatures, self.stand_ins = signatures, {}
        self.kit = Kit(layout, sensors, self.signatures[count:])
        self.signatures = layout.signatures + self.kit.own

    def number_own(self, read: Readings, rows: Ints) -> None:
        """Adds to the kit any sensor among these events that is new to it."""
        if (kit := read.number_own(rows, self.kit)) is not self.kit:
            self.kit, self.signatures = kit, read.layout.signatures + kit.own
            self.log.make_room(len(kit.sensors))

    def find_step_back(self, read: Readings, rows: Ints) -> int | None:
        """The place among these rows at which a watch's clock is set back, if it is."""
        self.probes = self.probes or Probes()
        return self.probes.find_step(read, rows)

    def step_back(self, time_ms: int, layout: Layout) -> None:
        """Begins again at an earlier time. Windows that end as earlier ones did are new revisions of them."""
        old = self.clock
        self.clock = Watermark(heard_ms=old.heard_ms, closed_ms=time_ms, issued_ms=old.issued_ms)
        self.clock.revision = old.revision + 1
        self.log, self.coverage, self.probes = EventLog.empty(len(layout.sensors)), Coverage(), None
        self.forgotten_ms, self.stirred_ms, self.has_stepped_back = 0, 0, True

    def take(self, read: Readings, rows: Ints, now_ms: int, timing: Timing, downtime: Span) -> Taken:
        """Logs these events, given in their order of arrival. `downtime` is the service's last."""
        modality, clock, time_ms = modality_of(read.layout), self.clock, read.events.time_ms
        refused: list[tuple[Cause, Ints]] = []
        future, held = clock.screen(time_ms[rows], read.sensor[rows], now_ms, timing, modality.jump_patience)
        if (future | held).any():
            refused.append(("future", rows[future]))
            self.held = list(dict.fromkeys(read.events.take(rows[held]).tolist()))
            rows = rows[~future & ~held]
        if not len(rows):
            return Taken(rows, refused, [])

        before_ms, is_first = clock.newest_ms, not clock.heard_ms
        # A source that is slow by habit needs room for an upload that is a little slower still.
        tolerance_ms = modality.tolerance_ms and max(modality.tolerance_ms, 2 * clock.delay.possible_ms)
        late, buffered, skipped = clock.admit(time_ms[rows], now_ms, timing, tolerance_ms)
        if len(self.log.key) >= modality.max_logged:
            return Taken(rows[:0], [*refused, ("limit", rows)], skipped)
        accepted, old = rows[~late], rows[late]
        news = self._log(read, accepted, rows[buffered], before_ms, now_ms, timing)
        if len(old):
            key, reading, source = read.entries(old[read.sensor[old] >= 0])
            refused.append(("late", lost := np.unique(source[~self.log.holds(key, reading)])))
            news = np.concatenate([news, lost])
        if timing.live:
            self._follow_delay(
                read, np.concatenate([news, rows[read.is_beat[rows]]]), now_ms, timing, downtime, is_first
            )
        else:
            clock.delay.follow_clock(clock.newest_ms, now_ms, is_first)
        return Taken(accepted, refused, skipped)

    def _log(self, read: Readings, rows: Ints, buffered: Ints, before_ms: int, now_ms: int, timing: Timing) -> Ints:
        """Gives the row of each reading that was new."""
        layout, clock, coverage, time_ms = read.layout, self.clock, self.coverage, read.events.time_ms
        modality = modality_of(layout)
        key, reading, source = read.entries(rows[read.sensor[rows] >= 0])
        if modality.is_dense and len(key):
            coverage.begin_by(int(time_ms[source].min()))
            if not clock.buffers:
                buffered = buffered[:0]
        if timing.live or coverage.whole_ms:  # A repeat must reopen no window.
            fresh = ~self.log.holds(key, reading)
            if coverage.whole_ms and not len(buffered):
                fresh &= ~coverage.is_covered(key, self.log, layout, timing)
            key, reading, source = key[fresh], reading[fresh], source[fresh]
        if not len(key):
            return source

        buffered = buffered[np.isin(buffered, source)] if len(buffered) else buffered
        first_ms = int((key & TIME_MASK).min())
        clock.reopen_after(first_ms if len(buffered) else max(first_ms, coverage.whole_ms))
        self.log.add(key, reading, self.kit)
        if modality.is_dense:
            coverage.follow(np.append(time_ms[rows], before_ms), self.log, clock, layout, timing)
        if len(buffered) and first_ms <= clock.closed_ms:
            clock.await_buffer(first_ms, now_ms)
        if len(buffered) and len(self.log.key) > modality.max_logged // _BUFFER_SHARE:
            clock.give_up_before(int(time_ms[buffered].max()), timing)
        elif not modality.is_dense and len(self.log.key) > modality.max_logged // 2:
            clock.buffers = []
        return source

    def _follow_delay(
        self, read: Readings, rows: Ints, now_ms: int, timing: Timing, downtime: Span, is_first: bool
    ) -> None:
        """Events that waited for the service say nothing about their sender."""
        delay = self.clock.delay
        if is_first:
            delay.began_ms = now_ms
        if len(rows):
            if read.events.block is not None:
                rows = np.unique(rows)
            time_ms = read.events.time_ms[rows]
            newest_ms = int(time_ms.max())
            if not downtime[0] <= newest_ms + delay.offset_ms <= downtime[1]:
                delay.follow_clock(newest_ms, now_ms, is_first)
            if time_ms.min() + delay.offset_ms <= downtime[1]:
                delay.follow_backlog(time_ms, read.events.sensor.take(rows), now_ms)
            elif not modality_of(read.layout).is_dense:
                delay.follow_uploads(time_ms, read.events.sensor.take(rows), now_ms, timing.grace_ms)
        self.clock.await_slow_source(now_ms, timing)

    def next_end_ms(self, layout: Layout) -> int:
        return next_on_grid(self.clock.closed_ms, self.offset_ms, layout.window)

    def is_due(self, layout: Layout) -> bool:
        """Whether the watermark has passed a window that has not been cut."""
        return self.next_end_ms(layout) <= self.clock.watermark_ms

    def idle(self, now_ms: int, timing: Timing, layout: Layout) -> bool:
        """Lets the wall clock move the watermark, if that closes a window or may change an alert."""
        clock, next_ms = self.clock, self.next_end_ms(layout)
        if next_ms > (watermark_ms := clock.idle_watermark_ms(now_ms, timing)):
            return False
        if next_ms > clock.newest_ms + max(layout.window.silence_ms, timing.grace_ms) and not self.has_timers:
            return False
        clock.watermark_ms = max(clock.watermark_ms, watermark_ms)
        return True

    def close(self, limit: int, layout: Layout) -> tuple[Ints, list[int]]:
        """The ends and revisions of the next windows that the watermark has passed, `limit` at most."""
        clock, spec = self.clock, layout.window
        times = np.append(self.log.time_ms, self.forgotten_ms)
        ends = window_ends(times[times > 0], clock.closed_ms, clock.watermark_ms, self.offset_ms, spec)
        reached_ms = clock.watermark_ms if len(ends) <= limit else int(ends[limit - 1])
        ends = ends[:limit]
        revisions = [clock.revision if end <= clock.issued_ms else 0 for end in ends.tolist()]
        clock.closed_ms = next_on_grid(reached_ms, self.offset_ms, spec) - spec.hop_ms
        clock.issued_ms = int(ends.max(initial=clock.issued_ms))
        return ends, revisions

    def prune(self, timing: Timing, layout: Layout) -> None:
        """Forgets what no window can read again, even one that is reopened."""
        settled_ms = self.clock.settled_ms(timing)
        if self.coverage.is_settled(self.clock, timing):
            settled_ms = min(self.clock.closed_ms, self.coverage.whole_ms)
        reach_ms = layout.window.lookback_ms + (PULSE_MS if layout.by_rooms else 0)
        gone_ms = self.log.forget_before(settled_ms - reach_ms, self.kit)
        self.forgotten_ms = max(self.forgotten_ms, gone_ms)
