"""Runs a home's memory of its last week over scored windows, as the engine does, and sets how much it counts."""

from typing import NamedTuple

import numpy as np

from clan_model.adaptation import Noted, Recent, Sketch
from clan_model.bundle import Recurrence
from clan_model.core import AlertRule, Floats, Ints, group_rows
from clan_training.data.dataset import Dataset
from clan_training.fit.threshold import calibrate

_REMEMBERED_SHARE = 0.15
"""Of a home's windows. It bounds the memory and the time that recurrence takes."""
_FIRST_TIME_SHARE = 0.7
"""Of the budget. An emergency happens once, so recurrence must not push the threshold far up."""
_WEIGHTS = np.geomspace(1, 0.15, 16).round(3).tolist()


class Stream(NamedTuple):
    """A row for each window, in order of time within each part."""

    part: Ints
    """A memory starts empty for each: a home, or a run of its days."""
    end_ms: Ints
    scores: Floats
    embeddings: Floats
    distances: Floats

    def gains(self, least_score: float) -> Floats:
        gains = np.zeros_like(self.scores)
        for _, own in group_rows(self.part):
            recent, noted = Recent(since_ms=self.end_ms.item(own[0])), Noted()
            for row in own[self.scores[own] > least_score].tolist():
                end_ms, embedding = self.end_ms.item(row), self.embeddings[row]
                if noted.is_due(end_ms):
                    recent.take_in(noted)
                gains[row] = recent.gain(embedding, self.distances.item(row), end_ms)
                if noted.wants(end_ms):
                    noted.add(embedding, Sketch(end_ms, b""))
        return gains

    def raised(self, gains: Floats, weight: float) -> Floats:
        return np.asarray(self.scores * np.maximum(1, weight * gains))


def fit_recurrence(held_out: Dataset, stream: Stream, alerts_per_day: float) -> tuple[Recurrence, Floats]:
    """Takes the largest weight that leaves first times their share of the budget. Gives the scores with it too."""

    def threshold(scores: Floats, share: float) -> float:
        return calibrate(held_out, scores, share * alerts_per_day, AlertRule()).threshold

    least_score = float(np.quantile(stream.scores, 1 - _REMEMBERED_SHARE))
    gains, highest = stream.gains(least_score), threshold(stream.scores, _FIRST_TIME_SHARE)
    weight = next((each for each in _WEIGHTS if threshold(stream.raised(gains, each), 1) <= highest), 0.0)
    return Recurrence(least_score, weight), stream.raised(gains, weight)
