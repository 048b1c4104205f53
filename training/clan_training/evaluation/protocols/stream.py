"""`stream`: two thirds of the days train and calibrate, and the other third tests."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from clan_model.core import DAY_MS, AlertRule, Floats, InputError, local_ms, zone_named
from clan_training.data.dataset import Dataset, sliding_windows
from clan_training.data.recording import Recording
from clan_training.evaluation.methods import METHODS, Scored
from clan_training.evaluation.metrics import Truth, recall_figures
from clan_training.evaluation.study import Study
from clan_training.evaluation.trials import Measured, Plan, separation
from clan_training.fit.threshold import calibrate, days_in, spans_at, timeline_of
from clan_training.fit.train import TrainOptions, layout_for

NOTHING = "(nothing held out)"
SPLITS = ("forward", "mirror")
_LEAST_DAYS = 3
_MOST_HELD_OUT = 0.5
"""Of the test windows."""
_LEAST_LEFT = 0.2
"""Of the training windows."""


@dataclass(frozen=True)
class TrainTest:
    train: Dataset
    test: Dataset


def split_days(recording: Recording, options: TrainOptions, split: str) -> TrainTest:
    """`forward` tests on the last third of the days, `mirror` on the first."""
    times = recording.events.time_ms
    day = local_ms(times, zone_named(options.timezone)) // DAY_MS
    days = np.unique(day)
    if len(days) < _LEAST_DAYS:
        raise InputError(f"this protocol needs {_LEAST_DAYS} days of data or more, not {len(days)}")
    tested = round(len(days) / 3)
    test_days = days[-tested:] if split == "forward" else days[:tested]
    in_test = np.isin(day, test_days)
    training = replace(recording, events=recording.events.take(~in_test), residents=None)
    layout = layout_for(training, options)
    everything = sliding_windows(recording, layout)
    return TrainTest(sliding_windows(training, layout), everything.take(np.isin(everything.day, test_days)))


def as_novelty(scored: Scored, options: TrainOptions) -> Floats:
    """The test scores, where 1 is the threshold that training would set."""
    assert scored.held_out is not None and scored.held_out_scores is not None
    return (
        scored.test / calibrate(scored.held_out, scored.held_out_scores, options.alerts_per_day, AlertRule()).threshold
    )


def measure_stream(
    method: str, recording: Recording, days: TrainTest, activity: str, options: TrainOptions
) -> Measured:
    rule, test = AlertRule(), days.test
    train = days.train.without(recording, [activity]).with_seen_activities()
    novelty = as_novelty(METHODS[method](train, test, options, True), options)
    if activity == NOTHING:
        spans = spans_at(test, novelty, 1, rule)
        return Measured({"alerts_per_day": len(spans) / days_in(test)}, timeline_of(test, novelty, rule))

    labels = [label for label in recording.labels if label.activity == activity]
    is_new = test.touching(labels)
    clear = is_new | ~test.touching(labels, test.layout.window.length_ms)
    windows, episodes = (
        separation(is_new[clear], novelty[clear]),
        recall_figures(Truth.of(test, labels), novelty, rule),
    )
    return Measured({"auroc": windows.figures["auroc"]} | episodes.figures, windows.curves | episodes.curves)


def _can_hold_out(recording: Recording, days: TrainTest, activity: str) -> bool:
    """It must occur in the test days, and not so often that little is left to train on or to compare with."""
    share = days.test.touching([label for label in recording.labels if label.activity == activity]).mean()
    if not 0 < share < _MOST_HELD_OUT:
        return False
    return len(days.train.without(recording, [activity])) >= _LEAST_LEFT * len(days.train)


def plan_stream(recording: Recording, study: Study) -> list[Plan]:
    plans, options, activities = [], study.options, study.activities or recording.activities
    for split in SPLITS:
        days = split_days(recording, options, split)
        shown = [activity for activity in activities if _can_hold_out(recording, days, activity)]
        plans += [
            Plan(
                method,
                activity,
                f"{split}, seed {seed}",
                partial(measure_stream, method, recording, days, activity, replace(options, seed=seed)),
                split=split,
                repeat=seed,
            )
            for seed in study.seeds
            for activity in (NOTHING, *shown)
            for method in study.methods
        ]
    return plans
