"""`falls`: held-out people's whole recordings go through the engine.

The method `default` has seen no fall. The method `alert-on` has seen other people's, as an activity of concern.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import lru_cache, partial
from typing import Self

import msgspec
import numpy as np

from clan_model.bundle import Bundle
from clan_model.core import HOUR_MS, SECOND_MS, InputError, to_ms
from clan_model.engine import Engine
from clan_model.events import Events
from clan_model.scoring import Detector, ModelRegistry
from clan_model.windows import Timing
from clan_training.data.dataset import Dataset
from clan_training.data.naming import activities_matching
from clan_training.data.recording import Label, Recording
from clan_training.evaluation.people import of_people, tested_people, windows_scaled_by
from clan_training.evaluation.protocols.open_set import OpenSplit, peaks
from clan_training.evaluation.study import Study
from clan_training.evaluation.trials import Measured, Plan
from clan_training.fit.threshold import calibrate
from clan_training.fit.train import Trained, TrainOptions, train_on

REACH_MS = 3 * SECOND_MS
BUDGETS = (24.0, 100.0)
"""Alerts a day worn, beside the one that was asked for."""
KINDS = {"every alert": ("activity_of_concern", "novel_activity"), "of concern alone": ("activity_of_concern",)}


@dataclass(frozen=True)
class Streamed:
    falls: list[tuple[str, int]]
    """The home and the peak of each."""
    told: dict[str, dict[str, tuple[str, int]]]
    """By episode and then by kind, the home and the time of its first message."""
    hours: dict[str, float]
    """Worn, by home."""

    @classmethod
    def of(cls, detector: Detector, events: Events, windows: Dataset, falls: Sequence[Label]) -> Self:
        """`windows` are those of the events."""
        peak_ms, rows = peaks(windows, falls)
        homes = [windows.homes[home] for home in windows.home[rows]]
        told, worn = dict[str, dict[str, tuple[str, int]]](), Counter[str]()
        engine = Engine(ModelRegistry([detector]), Timing(), max_homes=sys.maxsize)
        for output in engine.run(events, int(events.time_ms.max()) + HOUR_MS):
            worn.update(result.home or "" for result in output.results)
            for alert in output.alerts:
                told.setdefault(alert.alert, {}).setdefault(alert.kind, (alert.home, to_ms(alert.time)))
        hours = {home: count * detector.layout.window.hop_ms / HOUR_MS for home, count in worn.items()}
        return cls(list(zip(homes, peak_ms.tolist(), strict=True)), told, hours)

    def measured(self, kinds: Sequence[str], apart: str = "") -> Measured:
        """A fall is caught by one alert that opens within `REACH_MS` of its peak. Every other alert is false."""
        waiting, false = list(self.falls), Counter[str]()
        for by_kind in self.told.values():
            if own := [message for kind, message in by_kind.items() if kind in kinds]:
                home, opened_ms = own[0]
                if near := [fall for fall in waiting if fall[0] == home and abs(opened_ms - fall[1]) <= REACH_MS]:
                    waiting.remove(near[0])
                else:
                    false[home] += 1
        figures = {"falls": float(len(self.falls)), "falls_caught": len(self.falls) - len(waiting)}
        for suffix, pattern in (("", "*"), ("_apart", apart)):
            homes = [home for home in self.hours if fnmatchcase(home, pattern)]
            figures[f"hours{suffix}"] = sum(self.hours[home] for home in homes)
            figures[f"false_alerts{suffix}"] = sum(false[home] for home in homes)
        return Measured(figures)


def with_budget(trained: Trained, alerts_per_day: float) -> Bundle:
    manifest, fitted = trained.bundle.manifest, trained.fitted
    calibration = calibrate(fitted.held_out, fitted.scores, alerts_per_day, manifest.alert_rule)
    return replace(trained.bundle, manifest=msgspec.structs.replace(manifest, calibration=calibration))


def train_on_falls(recording: Recording, falls: Sequence[str], options: TrainOptions) -> tuple[Trained, Dataset]:
    """A bundle that alerts on these activities, and the windows of the people whom it has not seen."""
    people = tested_people(recording, options.seed)
    dataset = windows_scaled_by(recording, [label for label in recording.labels if label.home not in people], options)
    tested = of_people(dataset, people)
    pattern = f"{falls[0].partition('_')[0]}*"  # As a user would name them, so that they share one alert.
    alert_on = (pattern,) if activities_matching(recording, [pattern]) == list(falls) else tuple(falls)
    return train_on(dataset.take(~tested), recording, replace(options, alert_on=alert_on)), dataset.take(tested)


def stream_people(
    bundle: Bundle, recording: Recording, windows: Dataset, falls: Sequence[str], device: str
) -> Streamed:
    """Those whose `windows` these are."""
    people, events = {windows.homes[home] for home in np.unique(windows.home)}, recording.events
    own = events.take(np.array([name in people for name in events.home.names])[events.home.codes])
    labels = [label for label in recording.labels if label.home in people and label.activity in falls]
    return Streamed.of(Detector(bundle, device), own, windows, labels)


def plan_falls(recording: Recording, study: Study) -> list[Plan]:
    """The draws share their rows, since their counts are pooled."""
    falls, device = study.activities, study.options.device
    if not falls:
        raise InputError("this protocol needs --activity to name the falls, such as --activity 'Fall*'")

    @lru_cache(1)
    def unaware(seed: int) -> tuple[OpenSplit, Trained]:
        options = replace(study.options, seed=seed)
        split = OpenSplit.of(recording, falls, options)
        return split, train_on(split.train, recording, options)

    def as_novelty(seed: int, budget: float) -> Measured:
        split, trained = unaware(seed)
        streamed = stream_people(with_budget(trained, budget), recording, split.test, falls, device)
        return streamed.measured(["novel_activity"], study.apart)

    @lru_cache(1)
    def aware(seed: int) -> Streamed:
        trained, windows = train_on_falls(recording, falls, replace(study.options, seed=seed))
        return stream_people(trained.bundle, recording, windows, falls, device)

    def as_concern(seed: int, kinds: Sequence[str]) -> Measured:
        return aware(seed).measured(kinds, study.apart)

    plans = [
        Plan("default", f"seed {seed}", f"set for {budget:g} a day, pooled", partial(as_novelty, seed, budget))
        for seed in study.seeds
        for budget in sorted({study.options.alerts_per_day, *BUDGETS})
    ]
    plans += [
        Plan("alert-on", f"seed {seed}", f"{name}, pooled", partial(as_concern, seed, kinds))
        for seed in study.seeds
        for name, kinds in KINDS.items()
    ]
    return [plan for plan in plans if plan.method in study.methods]
