"""What the facility benchmarks share: recordings, models, and a run of the engine."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from benchmarks.measuring import data
from clan_model import Detector, Scores
from clan_model.arrays import Floats, Ints
from clan_model.catalogue import Catalogue
from clan_model.clock import Timing
from clan_model.engine import Engine
from clan_model.events import Events
from clan_model.memory import Score
from clan_model.messages import Alert, AlertKind
from clan_model.times import LATEST_MS, to_ms
from clan_training.fitting import TrainOptions, train
from clan_training.readers import ReadOptions, read_recording
from clan_training.recording import Recording


@cache
def recording(name: str) -> Recording:
    return read_recording([data(name)], ReadOptions())


def of_homes(whole: Recording, homes: Collection[str]) -> Recording:
    events = whole.events
    own = np.array([name in homes for name in events.home.names])[events.home.codes]
    return replace(whole, events=events.take(own), labels=[label for label in whole.labels if label.home in homes])


def trained(days: Recording, *exclude: str, alerts_per_day: float = 1) -> Detector:
    return Detector(
        train(days, TrainOptions(exclude=exclude, alerts_per_day=alerts_per_day, device="cpu")).bundle, "cpu"
    )


@dataclass
class Streamed:
    end_ms: Ints
    novelty: Floats
    shared: Floats
    """The novelty before the home's own rows and threshold."""
    alerts: list[Alert]

    def opened(self, kind: AlertKind) -> list[Alert]:
        return [alert for alert in self.alerts if alert.kind == kind and alert.state == "open"]


def stream(detector: Detector, events: Events, score: Score = Detector.score) -> Streamed:
    ends, novelty, shared, alerts = [], [], [], []

    def noted(detector: Detector, windows: Floats) -> Scores:
        scores = score(detector, windows)
        shared.extend(scores.novelty.tolist())
        return scores

    for output in Engine(Catalogue([detector]), Timing(), noted).run(events, LATEST_MS):
        ends += [to_ms(result.end) for result in output.results]
        novelty += [result.novelty for result in output.results]
        alerts += output.alerts
    return Streamed(np.array(ends, np.int64), np.array(novelty), np.array(shared), alerts)
