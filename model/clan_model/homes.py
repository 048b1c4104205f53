"""All that the engine remembers about a home. It can be saved and restored between any two calls."""

from typing import Self

import msgspec
import numpy as np
from msgspec import Struct, field

from clan_model.alerts import AlertWatch
from clan_model.arrays import Floats, Ints
from clan_model.clock import HomeClock, Timing
from clan_model.eventlog import EventLog, pack
from clan_model.events import Event
from clan_model.layout import Layout
from clan_model.messages import Cause, Result
from clan_model.windows import MAX_SILENCE_MS, window_ends

MAX_LOGGED_EVENTS = 250_000
"""Per home, within the look-back: about 70 events a second."""

_ARRAY_TYPES = (np.dtype("<i8"), np.dtype("<f4"))

Refused = list[tuple[Cause, Event]]


class Track(Struct):
    """One home as one model sees it."""

    home: str
    offset_ms: int
    signatures: tuple[str, ...]
    log: EventLog
    held: list[tuple[int, int, float]] = []
    """Sensor, time and reading of events that jumped ahead and await confirmation."""
    forgotten_ms: int = 0
    """The latest event time that has left the log."""
    clock: HomeClock = field(default_factory=HomeClock)
    watch: AlertWatch = field(default_factory=AlertWatch)
    latest: Result | None = None

    def adopt(self, layout: Layout) -> None:
        """Keeps the history of every sensor that a reloaded bundle still has."""
        if self.signatures != layout.signatures:
            index = {signature: at for at, signature in enumerate(layout.signatures)}
            moved = [index.get(signature, -1) for signature in self.signatures]
            self.log = self.log.renumbered(np.array(moved), len(layout.sensors))
            self.held = [(moved[at], time, reading) for at, time, reading in self.held if moved[at] >= 0]
        self.signatures = layout.signatures

    def take(
        self, sensor: Ints, time_ms: Ints, reading: Floats, now_ms: int, timing: Timing, layout: Layout
    ) -> Refused:
        """Logs readings, given in their order of arrival."""
        if self.held:
            sensors, times, readings = zip(*self.held, strict=True)
            sensor, time_ms = np.concatenate([sensors, sensor]), np.concatenate([times, time_ms])
            reading = np.concatenate([readings, reading], dtype=np.float32)

        def listed(rows: Ints) -> list[tuple[int, int, float]]:
            return list(zip(sensor[rows].tolist(), time_ms[rows].tolist(), reading[rows].tolist(), strict=True))

        def refuse(cause: Cause, rows: Ints) -> Refused:
            return [
                (cause, (self.home, layout.sensors[at].name, time, layout.sensors[at].value(value)))
                for at, time, value in listed(rows)
            ]

        future, held = self.clock.screen(time_ms, sensor, now_ms, timing)
        refused = refuse("future", np.flatnonzero(future))
        self.held = list(dict.fromkeys(listed(np.flatnonzero(held))))
        rows = np.flatnonzero(~future & ~held)
        late, buffered = self.clock.admit(time_ms[rows], now_ms, timing)
        key = pack(sensor, time_ms)
        fresh = rows[~late]
        if len(self.log.key) >= MAX_LOGGED_EVENTS:
            return refused + refuse("limit", rows)
        if timing.live:  # A repeat must reopen no window.
            fresh = fresh[~self.log.holds(key[fresh], reading[fresh])]
        if len(fresh):
            self.clock.reopen_after(int(time_ms[fresh].min()))
            self.log.add(key[fresh], reading[fresh])
            if buffered.any() and np.isin(rows[buffered], fresh).any():
                self.clock.await_buffer(now_ms)
        if late.any():
            old = rows[late]
            refused += refuse("late", old[~self.log.holds(key[old], reading[old])])
        return refused

    def next_end_ms(self, layout: Layout) -> int:
        hop_ms = layout.window.hop_ms
        return self.clock.closed_ms + hop_ms - (self.clock.closed_ms - self.offset_ms) % hop_ms

    def idle(self, now_ms: int, timing: Timing, layout: Layout) -> bool:
        """Lets silence move the watermark, if that closes a window."""
        watermark_ms = self.clock.idle_watermark_ms(now_ms, timing)
        if self.next_end_ms(layout) > min(watermark_ms, self.clock.newest_ms + MAX_SILENCE_MS):
            return False
        self.clock.watermark_ms = watermark_ms
        return True

    def close(self, limit: int, layout: Layout) -> tuple[Ints, list[int]]:
        """The ends and revisions of the next windows that the watermark has passed, `limit` at most."""
        clock = self.clock
        times = np.append(self.log.time_ms, self.forgotten_ms)
        ends = window_ends(times[times > 0], clock.closed_ms, clock.watermark_ms, self.offset_ms, layout.window)
        ends, finished = ends[:limit], len(ends) <= limit
        revisions = np.where(ends <= clock.issued_ms, clock.revision, 0).tolist()
        last_ms = clock.watermark_ms if finished else int(ends[-1])
        clock.closed_ms = last_ms - (last_ms - self.offset_ms) % layout.window.hop_ms
        clock.issued_ms = int(ends.max(initial=clock.issued_ms))
        return ends, revisions

    def prune(self, timing: Timing, layout: Layout) -> None:
        """Forgets what no window can read again, even one that is reopened."""
        before_ms = self.clock.settled_ms(timing) - layout.window.lookback_ms
        times = self.log.time_ms
        self.forgotten_ms = int(times[times < before_ms].max(initial=self.forgotten_ms))
        self.log.forget_before(before_ms, layout.of_kind["binary"])


class Home(Struct):
    name: str
    tracks: dict[str, Track] = {}
    """By the name of the model."""
    unknown_sensors: dict[str, int] = {}
    rejected: dict[str, int] = {}
    heard_ms: int = 0
    """The wall time at which its last event arrived."""
    positions: dict[int, tuple[int, int]] = {}
    """Kept for the service: how far each source of this home's events has been read."""

    def dump(self) -> bytes:
        return msgspec.msgpack.encode(self, enc_hook=_dump_array)

    @classmethod
    def load(cls, data: bytes) -> Self:
        return msgspec.msgpack.decode(data, type=cls, ext_hook=_load_array)


def _dump_array(array: Ints | Floats) -> msgspec.msgpack.Ext:
    return msgspec.msgpack.Ext(_ARRAY_TYPES.index(array.dtype), array.tobytes())


def _load_array(code: int, data: memoryview) -> object:
    return np.frombuffer(data, _ARRAY_TYPES[code]).copy()
