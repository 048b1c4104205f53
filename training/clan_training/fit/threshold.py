"""Sets the threshold so that held-out days raise the alerts that were asked for, and no more."""

from collections.abc import Callable

import numpy as np

from clan_model.adaptation import cost_of
from clan_model.bundle import Calibration
from clan_model.core import DAY_MS, AlertRule, Floats, Ints, alert_spans
from clan_training.data.dataset import Dataset

_CANDIDATES = 400
_TIMELINE_POINTS = 1_440


def spans_at(examples: Dataset, scores: Floats, threshold: float, rule: AlertRule) -> Ints:
    """Alerts x (opened, resolved), as packed home and time, so that all homes go through the rule at once."""
    return alert_spans(examples.keys, scores / threshold, rule, examples.layout.window.hop_ms)


def days_in(examples: Dataset) -> float:
    return len(examples) * examples.layout.window.hop_ms / DAY_MS


def timeline_of(examples: Dataset, novelty: Floats, rule: AlertRule) -> dict[str, list[float]]:
    """The first home's highest novelty in each stretch of time, and when its alerts opened, in days."""
    own = examples.take(examples.home == examples.home[0])
    novelty, days = novelty[: len(own)], (own.end_ms - own.end_ms[0]) / DAY_MS
    starts = np.arange(0, len(own), max(1, len(own) // _TIMELINE_POINTS))
    opened = np.searchsorted(own.keys, spans_at(own, novelty, 1, rule)[:, 0])
    peaks = np.maximum.reduceat(novelty, starts)
    return {"days": days[starts].tolist(), "novelty": peaks.tolist(), "alerts": days[opened].tolist()}


def candidate_thresholds(scores: Floats) -> list[float]:
    """From above every score down to the median, each in a gap between scores."""
    levels = np.unique(np.quantile(scores.astype(np.float64), 1 - np.geomspace(0.5 / len(scores), 0.5, _CANDIDATES)))[
        ::-1
    ]
    return [float(scores.max()) * 1.05, *((levels[1:] + levels[:-1]) / 2).tolist()]


def lowest_threshold(scores: Floats, affordable: Callable[[float], bool]) -> float:
    """Comes down from the top and stops at the first that is too dear. Alerts merge again further down."""
    best, *lower = candidate_thresholds(scores)
    for threshold in lower:
        if not affordable(threshold):
            break
        best = threshold
    return best


def calibrate(examples: Dataset, scores: Floats, alerts_per_day: float, rule: AlertRule) -> Calibration:
    days = days_in(examples)

    def affordable(threshold: float) -> bool:
        spans = spans_at(examples, scores, threshold, rule)
        return cost_of(np.diff(spans)) <= alerts_per_day * days

    threshold = lowest_threshold(scores, affordable)
    return Calibration(threshold, alerts_per_day, round(days, 4), len(spans_at(examples, scores, threshold, rule)))
