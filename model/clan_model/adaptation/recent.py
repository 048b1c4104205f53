"""A home's memory of the last week's odd windows, by which a new activity is noticed when it comes back.

A new activity is near its own earlier times and far from the bank. A false alert is mostly far from both.
"""

import zlib
from typing import NamedTuple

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
_EARLIER_TIMES = 2
_MOST_SHOWN = 4
_SOFTENING = 0.05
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
        return bool(self.sketches) and end_ms - self.sketches[0].end_ms >= _APART_MS


class Occasion(NamedTuple):
    row: int
    distance: float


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

    def _occasions(self, embedding: Floats, end_ms: int, most: int) -> list[Occasion]:
        """The earlier ones that are most like this window, the nearest first."""
        first, last = self.ends_ms.searchsorted((end_ms - KEPT_MS, end_ms - _APART_MS), "right").tolist()
        if first == last:
            return []
        size, ends_ms, found = len(embedding), self.ends_ms[first:last], list[Occasion]()
        gaps = distances(self.rows[first * size : last * size], embedding)
        while len(found) < most and (gap := gaps.item(row := int(gaps.argmin()))) < np.inf:
            found.append(Occasion(first + row, gap))
            gaps[np.abs(ends_ms - ends_ms[row]) < _APART_MS] = np.inf
        return found

    def gain(self, embedding: Floats, distance: float, end_ms: int) -> float:
        """How many times nearer the window is to two earlier occasions than to the bank, which is `distance` away."""
        if len(found := self._occasions(embedding, end_ms, _EARLIER_TIMES)) < _EARLIER_TIMES:
            return 0.0
        filled = min(max((end_ms - self.since_ms) / KEPT_MS, _LEAST_FILLED), 1)
        earlier: float = sum(each.distance for each in found) / len(found) + _SOFTENING
        return float((distance + _SOFTENING) / earlier / filled ** (1 / _DIMENSIONS))

    def like(self, embedding: Floats, reach: float, end_ms: int) -> list[Sketch]:
        """The earlier occasions within reach, oldest first."""
        rows = sorted(each.row for each in self._occasions(embedding, end_ms, _MOST_SHOWN) if each.distance < reach)
        return [Sketch(self.ends_ms.item(row), self.sketches[row]) for row in rows]
