"""Turns scores into results."""

import numpy as np
from msgspec import UNSET

from clan_model.core.arrays import Floats
from clan_model.core.messages import Result, SensorShare, content_id
from clan_model.core.times import to_datetime
from clan_model.engine.smoothing import Ongoing
from clan_model.scoring.detector import Detector, Scores

_DIGITS = 5
_MOST_SENSORS = 3
_LEAST_SHARE = 0.05


def result_of(
    detector: Detector,
    home: str | None,
    end_ms: int | None,
    revision: int,
    novelty: float,
    activity: str | None,
    confidence: float,
    scores: Scores,
    row: int,
    ongoing: Ongoing | None = None,
) -> Result:
    """A window with no end is named by its scores."""
    end, novelty = None if end_ms is None else to_datetime(end_ms), round(novelty, _DIGITS)
    return Result(
        content_id(home, detector.name, end_ms or (novelty, activity), revision),
        home,
        detector.name,
        detector.version,
        end and end - detector.length,
        end,
        activity,
        None if activity is None else round(confidence, _DIGITS),
        novelty,
        novelty >= 1,
        _drivers(detector, scores.blame[row]) if novelty >= 1 else (),
        revision,
        ongoing.activity if ongoing else UNSET,
        (to_datetime(ongoing.since_ms) if ongoing.activity else None) if ongoing else UNSET,
    )


def _drivers(detector: Detector, blame: Floats) -> tuple[SensorShare, ...]:
    layout = detector.layout
    size = np.bincount(layout.sensor_of_channel, np.abs(blame)).tolist()
    sign = np.bincount(layout.sensor_of_channel, blame).tolist()
    total = sum(size) or 1.0
    return tuple(
        SensorShare(layout.sensors[at].name, round(size[at] / total, 3), "more" if sign[at] >= 0 else "less")
        for at in sorted(range(len(size)), key=lambda at: -size[at])[:_MOST_SENSORS]
        if size[at] / total >= _LEAST_SHARE or size[at] == max(size) > 0
    )
