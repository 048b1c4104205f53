"""What the facility benchmarks share: recordings, models, and a run of the engine."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.measuring import data
from clan_model import Detector, Scores
from clan_model.adaptation.home_bank import Score
from clan_model.core.arrays import Floats, Ints
from clan_model.core.messages import Alert
from clan_model.core.times import LATEST_MS, to_ms
from clan_model.engine.engine import Engine
from clan_model.events.events import Events
from clan_model.scoring.registry import ModelRegistry
from clan_model.windows.watermark import Timing
from clan_training.data.readers import ReadOptions, read_recording
from clan_training.data.recording import Recording
from clan_training.fit.train import TrainOptions, train_bundle


@cache
def recording(name: str) -> Recording:
    return read_recording([data(name)], ReadOptions())


def of_homes(whole: Recording, homes: Collection[str]) -> Recording:
    events = whole.events
    own = np.array([name in homes for name in events.home.names])[events.home.codes]
    return replace(whole, events=events.take(own), labels=[label for label in whole.labels if label.home in homes])


def trained(days: Recording, *exclude: str, alerts_per_day: float = 1) -> Detector:
    return Detector(
        train_bundle(days, TrainOptions(exclude=exclude, alerts_per_day=alerts_per_day, device="cpu")).bundle, "cpu"
    )


@dataclass
class Streamed:
    end_ms: Ints
    novelty: Floats
    shared: Floats
    """The novelty before the home's own rows and threshold."""
    alerts: list[Alert]

    def opened(self, kind: str) -> list[Alert]:
        return [alert for alert in self.alerts if alert.kind == kind and alert.is_opening]


def stream(detector: Detector, events: Events, score: Score = Detector.score) -> Streamed:
    ends, novelty, shared, alerts = [], [], [], []

    def noted(detector: Detector, windows: Floats) -> Scores:
        scores = score(detector, windows)
        shared.extend(scores.novelty.tolist())
        return scores

    for output in Engine(ModelRegistry([detector]), Timing(), noted).run(events, LATEST_MS):
        ends += [to_ms(result.end) for result in output.results]
        novelty += [result.novelty for result in output.results]
        alerts += output.alerts
    return Streamed(np.array(ends, np.int64), np.array(novelty), np.array(shared), alerts)
