"""Turns scores into results."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np

from clan_model.arrays import Floats
from clan_model.detector import Detector, Scores
from clan_model.messages import Result, SensorShare, content_id
from clan_model.times import to_datetime

_DIGITS = 5
_MOST_SENSORS = 3
_LEAST_SHARE = 0.05


def describe(detector: Detector, scores: Scores, windows: Sequence[tuple[str | None, int | None, int]]) -> list[Result]:
    """`windows` gives each one's home, end and revision. One with no end is named by its scores."""
    length = timedelta(milliseconds=detector.layout.window.length_ms)
    model, version = detector.name, detector.version
    results = []
    columns = zip(windows, scores.novelty.tolist(), scores.activity, scores.confidence.tolist(), strict=True)
    for row, ((home, end_ms, revision), exact, activity, confidence) in enumerate(columns):
        end = None if end_ms is None else to_datetime(end_ms)
        novelty = round(exact, _DIGITS)
        results.append(
            Result(
                content_id(home, model, end_ms or (novelty, activity), revision),
                home,
                model,
                version,
                end and end - length,
                end,
                activity,
                None if activity is None else round(confidence, _DIGITS),
                novelty,
                novelty >= 1,
                _drivers(detector, scores.blame[row]) if novelty >= 1 else (),
                revision,
            )
        )
    return results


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
