"""Counts the never-seen episodes that alerts catch, and the false alerts that this costs.

An episode is caught by the first alert that opens during it or soon after. Every other alert is false,
and so is each further `CHARGE_MS` that an alert stays open outside an episode.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from clan_model.adaptation import CHARGE_MS
from clan_model.core import MINUTE_MS, TIME_BITS, AlertRule, Floats, Ints
from clan_training.data.dataset import Dataset
from clan_training.data.recording import Label
from clan_training.evaluation.trials import Measured
from clan_training.fit.threshold import days_in, lowest_threshold, spans_at

SHORTEST_EPISODE_MS = 3 * MINUTE_MS
ALLOWANCE_MS = 2 * MINUTE_MS
BUDGETS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
"""False alerts a day, for the report's curve."""


class Tally(NamedTuple):
    caught: Ints
    """The episodes, by their order in time."""
    delays_ms: Ints
    false_per_day: float


@dataclass(frozen=True)
class Truth:
    test: Dataset
    episodes: Ints
    """Episodes x (start, end), as packed home and time."""
    outside: Ints
    """How many of the windows before each lie outside every episode."""

    @classmethod
    def of(cls, test: Dataset, labels: Sequence[Label]) -> Self:
        merged: list[list[int]] = []
        for label in sorted(label for label in labels if label.home in test.homes):
            home = test.homes.index(label.home) << TIME_BITS
            if merged and home + label.start_ms <= merged[-1][1]:  # Two residents at it together.
                merged[-1][1] = max(merged[-1][1], home + label.end_ms)
            else:
                merged.append([home + label.start_ms, home + label.end_ms])
        spans = np.array(sorted(merged), np.int64).reshape(-1, 2)
        first = np.searchsorted(test.keys, spans[:, 0])
        last = np.searchsorted(test.keys, spans[:, 1] + ALLOWANCE_MS, "right")
        counted = (spans[:, 1] - spans[:, 0] >= SHORTEST_EPISODE_MS) & (last > first)
        outside = np.ones(len(test), bool)
        for start, stop in zip(first[counted], last[counted], strict=True):
            outside[start:stop] = False
        return cls(test, spans[counted], np.concatenate([[0], np.cumsum(outside)]))

    def tally(self, scores: Floats, threshold: float, rule: AlertRule) -> Tally:
        return self.tally_alerts(spans_at(self.test, scores, threshold, rule))

    def tally_alerts(self, spans: Ints) -> Tally:
        """Takes alerts x (opened, resolved), in order."""
        latest = np.searchsorted(self.episodes[:, 0], spans[:, 0], "right") - 1
        deadline = np.append(self.episodes[:, 1] + ALLOWANCE_MS, -1)
        in_time = np.flatnonzero(spans[:, 0] <= deadline[latest])
        caught, first = np.unique(latest[in_time], return_index=True)
        overstay_ms = np.diff(self.outside[np.searchsorted(self.test.keys, spans)]) * self.test.layout.window.hop_ms
        false = len(spans) - len(caught) + int((overstay_ms // CHARGE_MS).sum())
        return Tally(caught, spans[in_time[first], 0] - self.episodes[caught, 0], false / days_in(self.test))

    def within(self, budget: float, scores: Floats, rule: AlertRule) -> Tally:
        """At the lowest threshold down to which the false alerts a day stay within `budget`."""
        threshold = lowest_threshold(scores, lambda level: self.tally(scores, level, rule).false_per_day <= budget)
        return self.tally(scores, threshold, rule)


def recall_figures(truth: Truth, novelty: Floats, rule: AlertRule, served: Ints | None = None) -> Measured:
    """`served` are the alerts that the engine raised, where it was run."""
    at_budget = {budget: truth.within(budget, novelty, rule) for budget in BUDGETS}
    calibrated = truth.tally(novelty, 1, rule) if served is None else truth.tally_alerts(served)
    return Measured(
        {
            "episodes": len(truth.episodes),
            "caught": len(at_budget[1].caught),
            "caught_calibrated": len(calibrated.caught),
            "first_time_calibrated": 100 * float((calibrated.caught < 1).any()),
            "by_third_time_calibrated": 100 * float((calibrated.caught < 3).any()),
            "false_per_day_calibrated": calibrated.false_per_day,
        },
        {
            "caught": [len(tally.delays_ms) for tally in at_budget.values()],
            "delay_minutes": (at_budget[1].delays_ms / MINUTE_MS).tolist(),
        },
    )
