"""Smooths one home's labels into episodes that do not flicker."""

from datetime import datetime
from functools import lru_cache

from clan_model.core.stored import Stored
from clan_model.core.times import MINUTE_MS, to_datetime

_EVIDENCE = 1.2
"""Summed confidence, so no single window can change the label."""
_BREAK_MS = 5 * MINUTE_MS

_as_datetime = lru_cache(maxsize=64)(to_datetime)
"""An episode's start is asked for with each of its windows."""


class Ongoing(Stored):
    activity: str | None = None
    since_ms: int = 0
    seen_ms: int = 0
    rival: str | None = None
    rival_ms: int = 0
    evidence: float = 0.0

    @property
    def since(self) -> datetime | None:
        return _as_datetime(self.since_ms) if self.activity else None

    def take(self, activity: str | None, confidence: float, end_ms: int, taught: bool) -> None:
        """Another activity takes over once it has led for long enough. A taught one does at once."""
        broken, self.seen_ms = end_ms - self.seen_ms > _BREAK_MS, end_ms
        if activity == self.activity and not broken:
            self.rival, self.evidence = None, 0.0
            return
        if activity != self.rival or broken:
            self.rival, self.rival_ms, self.evidence = activity, end_ms, self.evidence / 2
        self.evidence += confidence
        if self.evidence >= _EVIDENCE or broken or taught or activity is None:
            self.activity, self.since_ms, self.rival, self.evidence = activity, self.rival_ms, None, 0.0
