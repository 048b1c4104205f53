"""Repeats the "In service" section of docs/results.md, by streaming real homes through the engine.

CLAN_DATA=FOLDER python -m benchmarks.facility [homes] [teaching] [falls] [routine]
"""

import sys
from collections.abc import Iterable
from functools import cache

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.measuring import data
from benchmarks.recorded import record
from benchmarks.routine import routine
from benchmarks.streaming import Streamed, of_homes, recording, stream, trained
from benchmarks.teaching import falls, teaching
from clan_model.adaptation.threshold import LEARNING_DAYS
from clan_model.core.times import DAY_MS, to_ms

_UNSEEN = 16
_WHOLE_DAY = 1_200


@cache
def unseen_homes() -> list[tuple[str, Streamed]]:
    """The 16 `tihm` homes that chose no setting, streamed through a model of the other 40."""
    whole = recording("tihm")
    homes = np.random.default_rng(0).permutation(sorted(whole.events.home.names)).tolist()
    detector = trained(of_homes(whole, homes[_UNSEEN:]))
    return [(home, stream(detector, of_homes(whole, {home}).events)) for home in homes[:_UNSEEN]]


def day_novelty(streamed: Streamed, novelty: np.ndarray) -> dict[int, float]:
    """Each whole day's mean, after the days of learning."""
    day = streamed.end_ms // DAY_MS
    return {
        int(number): float(novelty[day == number].mean())
        for number in np.unique(day)[LEARNING_DAYS:]
        if (day == number).sum() >= _WHOLE_DAY
    }


def _rates(streamed: Iterable[tuple[str, Streamed]]) -> np.ndarray:
    rates = []
    for _, own in streamed:
        learnt_ms = own.end_ms[0] + LEARNING_DAYS * DAY_MS
        if len(own.end_ms) >= 28 * 1_440:
            opened = [alert for alert in own.opened("novel_activity") if to_ms(alert.start) >= learnt_ms]
            rates.append(len(opened) / ((own.end_ms >= learnt_ms).sum() / 1_440))
    return np.array(rates)


def agitated_days() -> set[tuple[str, int]]:
    labels = pl.read_csv(data("tihm") / "Labels.csv", schema_overrides={"patient_id": pl.String}, try_parse_dates=True)
    days = labels.filter(type="Agitation").select("patient_id", pl.col("date").dt.epoch("d"))
    return set(days.iter_rows())


def _count_distances(home: str, days: Iterable[int]) -> list[float]:
    """The baseline: how far a day's counts, by sensor and quarter, are from the home's nearest earlier days."""
    events = of_homes(recording("tihm"), {home}).events
    day, quarter = np.divmod(events.time_ms // (DAY_MS // 4), 4)
    counts = np.zeros((day.max() + 2 - day.min(), len(events.sensor.names) * 4))
    np.add.at(counts, (day - day.min(), events.sensor.codes * 4 + quarter), 1)
    levels = np.sqrt(counts)
    return [
        float(np.sort(np.linalg.norm(levels[:at] - levels[at], axis=1))[:3].mean())
        for at in (number - day.min() for number in days)
    ]


def homes() -> None:
    record("unseen_homes", ({"alerts_per_day": rate} for rate in _rates(unseen_homes())))
    agitated, truth, scores = agitated_days(), [], {"bundle": [], "home": [], "baseline": []}
    for home, each in unseen_homes():
        days = day_novelty(each, each.shared)
        truth += [(home, day) in agitated for day in days]
        scores["bundle"] += days.values()
        scores["home"] += day_novelty(each, each.novelty).values()
        scores["baseline"] += _count_distances(home, days)
    figures = {name: 100 * roc_auc_score(truth, own) for name, own in scores.items()}
    record("agitation", [{"agitated_days": sum(truth), "other_days": len(truth) - sum(truth), **figures}])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (homes, teaching, falls, routine)}
    for name in sys.argv[1:] or parts:
        print()
        parts[name]()
