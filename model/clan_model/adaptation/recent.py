"""A home's memory of the last week's odd windows, by which a new activity is noticed when it comes back.

A new activity is near its own earlier times and far from the bank. A false alert is mostly far from both.
"""

import zlib

import numpy as np
from msgspec import field

from clan_model.adaptation.marks import Rows, as_rows, distances, no_rows
from clan_model.core.arrays import Floats, Ints
from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS

KEPT_MS = 7 * DAY_MS
MOST_ROWS = 448

_APART_MS = HOUR_MS
"""Windows that are closer in time than this are one occasion."""
_EVERY_MS = 4 * MINUTE_MS
_MOST_GAIN = 4.0
_CROWDED = ((3 * HOUR_MS, 0.8), (DAY_MS, 0.4))
"""Odd windows that fill this share of so long are no activity, but a lasting change, such as a dimmer left on."""
_SOFTENING = 0.15
"""Added to both distances, so that their ratio means little where both are tiny."""
_DIMENSIONS = 4
"""The distance to the nearest of n windows falls about as this root of n, so a younger memory is further by chance."""
_LEAST_FILLED = 0.05
_SKETCH_STEPS = 10
_SKETCH_LEVELS = 64


class Sketch(Stored):
    """A window, just fine enough to draw."""

    end_ms: int
    data: bytes

    @classmethod
    def of(cls, steps: Floats, end_ms: int) -> "Sketch":
        """`steps` is sensor channels x fine steps."""
        means = steps.reshape(len(steps), _SKETCH_STEPS, -1).mean(2)
        return cls(end_ms, zlib.compress(np.ceil(means * _SKETCH_LEVELS).clip(-128, 127).astype(np.int8).tobytes(), 1))

    @property
    def steps(self) -> Floats:
        levels = np.frombuffer(zlib.decompress(self.data), np.int8).reshape(-1, _SKETCH_STEPS)
        return (levels / _SKETCH_LEVELS).astype(np.float32)


class Noted(Stored):
    """Rows of the last hour. They are saved with every window, and are not searched yet."""

    rows: Rows = field(default_factory=no_rows)
    sketches: list[Sketch] = []

    def wants(self, end_ms: int) -> bool:
        return not self.sketches or end_ms - self.sketches[-1].end_ms >= _EVERY_MS

    def add(self, embedding: Floats, sketch: Sketch) -> None:
        self.rows = np.concatenate([self.rows, as_rows(embedding)])
        self.sketches.append(sketch)

    def is_due(self, end_ms: int) -> bool:
        """Also after a clock has been set back, or nothing would be noted until it had caught up."""
        return bool(self.sketches) and abs(end_ms - self.sketches[0].end_ms) >= _APART_MS


def _is_crowded(ends_ms: Ints, end_ms: int) -> bool:
    """`ends_ms` leave out the last hour."""
    return any(
        (len(ends_ms) - ends_ms.searchsorted(end_ms - span_ms)) * _EVERY_MS >= share * (span_ms - _APART_MS)
        for span_ms, share in _CROWDED
    )


class Recent(Stored):
    since_ms: int = 0
    """When the home began to remember."""
    rows: Rows = field(default_factory=no_rows)
    ends_ms: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    sketches: list[bytes] = []

    def take_in(self, noted: Noted) -> None:
        size = len(noted.rows) // len(noted.sketches)
        ends_ms = np.concatenate([self.ends_ms, [sketch.end_ms for sketch in noted.sketches]])
        # After a clock has been set back, rows from its future go too.
        age_ms = ends_ms[-1] - ends_ms
        kept = np.flatnonzero((age_ms >= 0) & (age_ms < KEPT_MS))[-MOST_ROWS:]
        sketches = [*self.sketches, *(sketch.data for sketch in noted.sketches)]
        self.rows = np.concatenate([self.rows, noted.rows]).reshape(-1, size)[kept].ravel()
        self.ends_ms, self.sketches = ends_ms[kept], [sketches[row] for row in kept]
        noted.rows, noted.sketches = no_rows(), []

    def _gaps(self, embedding: Floats, time_ms: int) -> tuple[int, Floats]:
        """The first row of the week that ended an hour before then, and the distance to each from there on."""
        first, last = self.ends_ms.searchsorted((time_ms - KEPT_MS, time_ms - _APART_MS), "right").tolist()
        return first, distances(self.rows[first * len(embedding) : last * len(embedding)], embedding)

    def gain(self, embedding: Floats, distance: float, end_ms: int) -> float:
        """How many times nearer the window is to two earlier occasions than to the bank, which is `distance` away."""
        first, gaps = self._gaps(embedding, end_ms)
        ends_ms = self.ends_ms[first : first + len(gaps)]
        if not len(gaps) or _is_crowded(ends_ms, end_ms):
            return 0.0
        nearest = int(gaps.argmin())
        second = gaps.min(initial=np.inf, where=np.abs(ends_ms - ends_ms[nearest]) >= _APART_MS)
        filled = min(max((end_ms - self.since_ms) / KEPT_MS, _LEAST_FILLED), 1)
        earlier = (gaps.item(nearest) + float(second)) / 2
        return min(_MOST_GAIN, float((distance + _SOFTENING) / (earlier + _SOFTENING) / filled ** (1 / _DIMENSIONS)))

    def like(self, embedding: Floats, reach: float, start_ms: int) -> list[Sketch]:
        """The nearest window of each occasion within reach, oldest first, before an episode that began then."""
        first, gaps = self._gaps(embedding, start_ms)
        near = np.flatnonzero(gaps < reach)
        occasions = np.split(near, np.flatnonzero(np.diff(self.ends_ms[first + near]) >= _APART_MS) + 1)
        rows = [first + int(own[gaps[own].argmin()]) for own in occasions if len(own)]
        return [Sketch(self.ends_ms.item(row), self.sketches[row]) for row in rows]

    def has_passed(self, end_ms: int) -> bool:
        return bool(len(self.ends_ms)) and end_ms <= self.ends_ms.item(-1)
