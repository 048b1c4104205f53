"""Repeats the "In service" section of docs/results.md, by streaming real homes through the engine.

CLAN_DATA=FOLDER python -m benchmarks.facility [homes] [teaching] [falls] [routine]
"""

import sys
from collections.abc import Iterable
from functools import cache

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.measuring import data, row
from benchmarks.routine import routine
from benchmarks.streaming import Streamed, of_homes, recording, stream, trained
from benchmarks.teaching import falls, teaching
from clan_model.adaptation.threshold import LEARNING_DAYS
from clan_model.core.times import DAY_MS, to_ms

_UNSEEN = 16
_WHOLE_DAY = 1_200


@cache
def unseen_homes() -> list[tuple[str, Streamed]]:
    """Every `tihm` home, streamed through a model that never saw it. The first 16 share one, of the other 40."""
    whole = recording("tihm")
    homes = np.random.default_rng(0).permutation(sorted(whole.events.home.names)).tolist()
    streamed = []
    for start in range(0, len(homes), _UNSEEN):
        unseen = homes[start : start + _UNSEEN]
        detector = trained(of_homes(whole, set(homes) - set(unseen)))
        streamed += [(home, stream(detector, of_homes(whole, {home}).events)) for home in unseen]
    return streamed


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
    streamed = unseen_homes()
    row("homes", "with 28 days", "within twice the budget", "median a day", "least", "most")
    for name, chosen in (("16 unseen, one model of 40", streamed[:_UNSEEN]), ("all 56, each unseen", streamed)):
        rates = _rates(chosen)
        row(name, len(rates), (rates <= 2).sum(), *(f"{each:.2f}" for each in np.quantile(rates, [0.5, 0, 1])))
    agitated = agitated_days()
    row("homes", "agitated days", "other days", "AUROC, the bundle's novelty", "the home's own", "baseline")
    for name, chosen in (("the 16", streamed[:_UNSEEN]), ("all 56", streamed)):
        truth, shared, own, baseline = [], [], [], []
        for home, each in chosen:
            days = day_novelty(each, each.shared)
            truth += [(home, day) in agitated for day in days]
            shared += days.values()
            own += day_novelty(each, each.novelty).values()
            baseline += _count_distances(home, days)
        figures = (f"{100 * roc_auc_score(truth, scores):.1f}" for scores in (shared, own, baseline))
        row(name, sum(truth), len(truth) - sum(truth), *figures)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (homes, teaching, falls, routine)}
    for name in sys.argv[1:] or parts:
        print()
        parts[name]()
