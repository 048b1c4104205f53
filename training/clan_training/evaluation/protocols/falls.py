"""`falls`: held-out people's whole recordings go through the engine, with a bundle that has seen no fall."""

import sys
from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache, partial

import msgspec
import numpy as np

from clan_model.bundle import Bundle
from clan_model.core import HOUR_MS, SECOND_MS, InputError, to_ms
from clan_model.engine import Engine
from clan_model.events import Events
from clan_model.scoring import Detector, ModelRegistry
from clan_model.windows import Timing
from clan_training.data.recording import Recording
from clan_training.evaluation.people import tested_people
from clan_training.evaluation.protocols.open_set import OpenSplit, peaks
from clan_training.evaluation.study import Study
from clan_training.evaluation.trials import Measured, Plan
from clan_training.fit.threshold import calibrate
from clan_training.fit.train import Trained, train_on

REACH_MS = 3 * SECOND_MS
BUDGETS = (24.0, 100.0)
"""Alerts a day worn, beside the one that was asked for."""


def with_budget(trained: Trained, alerts_per_day: float) -> Bundle:
    manifest, fitted = trained.bundle.manifest, trained.fitted
    calibration = calibrate(fitted.held_out, fitted.scores, alerts_per_day, manifest.alert_rule)
    return replace(trained.bundle, manifest=msgspec.structs.replace(manifest, calibration=calibration))


def stream_falls(detector: Detector, events: Events, split: OpenSplit, apart: str) -> Measured:
    """A fall is caught by an alert that opens within `REACH_MS` of its peak. Every other alert is false."""
    peak_ms, rows = peaks(split.test, split.new)
    waiting = [(split.test.homes[home], at) for home, at in zip(split.test.home[rows], peak_ms, strict=True)]
    worn, false = Counter[str](), Counter[str]()
    engine = Engine(ModelRegistry([detector]), Timing(), max_homes=sys.maxsize)
    for output in engine.run(events, int(events.time_ms.max()) + HOUR_MS):
        worn.update(result.home or "" for result in output.results)
        for alert in output.alerts:
            if alert.state == "open" and alert.kind == "novel_activity":
                opened_ms = to_ms(alert.time)
                if near := [own for own in waiting if own[0] == alert.home and abs(opened_ms - own[1]) <= REACH_MS]:
                    waiting.remove(near[0])
                else:
                    false[alert.home] += 1
    figures = {"falls": float(len(peak_ms)), "falls_caught": len(peak_ms) - len(waiting)}
    for suffix, pattern in (("", "*"), ("_apart", apart)):
        homes = [home for home in worn if fnmatchcase(home, pattern)]
        figures[f"hours{suffix}"] = sum(worn[home] for home in homes) * detector.layout.window.hop_ms / HOUR_MS
        figures[f"false_alerts{suffix}"] = sum(false[home] for home in homes)
    return Measured(figures)


def plan_falls(recording: Recording, study: Study) -> list[Plan]:
    """The draws share one row for each budget, since their counts are pooled."""
    if not study.activities:
        raise InputError("this protocol needs --activity to name the falls, such as --activity 'Fall*'")

    @lru_cache(1)
    def prepared(seed: int) -> tuple[OpenSplit, Trained]:
        options = replace(study.options, seed=seed)
        split = OpenSplit.of(recording, study.activities, options)
        return split, train_on(split.train, recording, options)

    def measure(seed: int, budget: float) -> Measured:
        (split, trained), events = prepared(seed), recording.events
        tested = np.isin(events.home.names, tested_people(recording, seed))[events.home.codes]
        detector = Detector(with_budget(trained, budget), study.options.device)
        return stream_falls(detector, events.take(tested), split, study.apart)

    return [
        Plan("default", f"seed {seed}", f"set for {budget:g} a day, pooled", partial(measure, seed, budget))
        for seed in study.seeds
        for budget in sorted({study.options.alerts_per_day, *BUDGETS})
    ]
