"""The alert rule: when a run of novelty scores opens an episode, and when it ends.

The live engine, the calibration of the threshold and the evaluation all run this one rule.
"""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from msgspec import Struct

from clan_model.arrays import Floats, Ints


class AlertRule(Struct, frozen=True):
    """Opens on a novel window. Ends after `calm` windows in a row below `release`."""

    calm: int = 5
    release: float = 0.9


Change = tuple[Literal["open", "peak", "resolve"], int]
"""`open` and `peak` name a row of the scores; `resolve` gives the end of the last unusual window."""


class EpisodeTracker(Struct):
    is_open: bool = False
    unusual_ms: int = 0
    peak: float = 0.0

    def advance(self, end_ms: Ints, novelty: Floats, rule: AlertRule, hop_ms: int) -> Iterator[Change]:
        """Takes windows in order. The changes are the same however the windows are split among calls."""
        calm_ms = rule.calm * hop_ms
        rows = np.flatnonzero(novelty >= rule.release)
        for row, end, score in zip(rows.tolist(), end_ms[rows].tolist(), novelty[rows].tolist(), strict=True):
            if self.is_open and end - self.unusual_ms > calm_ms:
                self.is_open = False
                yield "resolve", self.unusual_ms
            self.unusual_ms = end
            if not self.is_open and score >= 1:
                self.is_open, self.peak = True, score
                yield "open", row
            elif self.is_open and score > self.peak:
                self.peak = score
                yield "peak", row
        if self.is_open and len(end_ms) and end_ms[-1] - self.unusual_ms >= calm_ms:
            self.is_open = False
            yield "resolve", self.unusual_ms


def alert_spans(end_ms: Ints, novelty: Floats, rule: AlertRule, hop_ms: int) -> Ints:
    """Alerts x (opened, resolved), for one home's windows. One still open ends with the last window."""
    edges = [
        end_ms[at] if change == "open" else at + rule.calm * hop_ms
        for change, at in EpisodeTracker().advance(end_ms, novelty, rule, hop_ms)
        if change != "peak"
    ]
    if len(edges) % 2:
        edges.append(end_ms[-1])
    return np.array(edges, np.int64).reshape(-1, 2)
