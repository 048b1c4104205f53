"""Hysteresis: when a run of novelty scores opens an episode, and when it ends.

The live engine, the calibration of the threshold and the evaluation all run this one rule.
"""

from typing import Literal

import numpy as np
from msgspec import Struct

from clan_model.core.arrays import Floats, Ints
from clan_model.core.stored import Stored


class AlertRule(Struct, frozen=True):
    """Opens on a novel window. Ends after `calm` windows in a row below `release`."""

    calm: int = 5
    release: float = 0.9


class EpisodeTracker(Stored):
    is_open: bool = False
    unusual_ms: int = 0
    peak: float = 0.0

    def calms_by(self, time_ms: int, rule: AlertRule, hop_ms: int) -> bool:
        """Ends the episode, and says so, if no window up to this time has been unusual for long enough."""
        ended = self.is_open and time_ms - self.unusual_ms >= rule.calm * hop_ms
        self.is_open &= not ended
        return ended

    def unusual(self, end_ms: int, novelty: float) -> Literal["open", "peak"] | None:
        """Takes a window at or above the release level."""
        self.unusual_ms = max(self.unusual_ms, end_ms) if self.is_open else end_ms
        if self.is_open and novelty > self.peak:
            self.peak = novelty
            return "peak"
        if not self.is_open and novelty >= 1:
            self.is_open, self.peak = True, novelty
            return "open"
        return None


def alert_spans(end_ms: Ints, novelty: Floats, rule: AlertRule, hop_ms: int) -> Ints:
    """Alerts x (opened, resolved), for one home's windows. One still open ends with the last window."""
    tracker, edges, rows = EpisodeTracker(), [], np.flatnonzero(novelty >= rule.release)
    for end, score in zip(end_ms[rows].tolist(), novelty[rows].tolist(), strict=True):
        if tracker.calms_by(end - 1, rule, hop_ms):
            edges.append(tracker.unusual_ms + rule.calm * hop_ms)
        if tracker.unusual(end, score) == "open":
            edges.append(end)
    if tracker.is_open:
        edges.append(min(end_ms[-1], tracker.unusual_ms + rule.calm * hop_ms))
    return np.array(edges, np.int64).reshape(-1, 2)
