"""Turns a window's scores into its result in one home. The stream and `/score` both do that here."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from clan_model.adaptation.home_bank import HomeBank
from clan_model.adaptation.lessons import Lesson
from clan_model.care.hearing import Fault
from clan_model.core.arrays import Flags, Floats
from clan_model.core.messages import Result, SensorShare, content_id
from clan_model.core.times import to_datetime
from clan_model.engine.smoothing import Ongoing
from clan_model.events.kit import Kit
from clan_model.scoring.detector import Detector, Scores

_DIGITS = 5
_MOST_SENSORS = 3
_LEAST_SHARE = 0.05
_PLACES_TO_STAY = ("motion", "presence", "bed", "seat")


class Judged(NamedTuple):
    result: Result
    score: float
    """After the home's own rows and lessons, and before its threshold."""
    lesson: Lesson | None
    """The one that explains the window."""


def judge(
    detector: Detector,
    window: Floats,
    scores: Scores,
    row: int,
    bank: HomeBank,
    home: str | None,
    end_ms: int | None,
    revision: int = 0,
    ongoing: Ongoing | None = None,
    plain: tuple[str | None, float] | None = None,
    stand_ins: Mapping[str, str] | None = None,
) -> Judged:
    """A window with no end is named by its scores. On a stream, `ongoing` takes the label in.

    `plain` is an activity and its confidence, for a model that names none. `stand_ins` are the home's names for the
    model's sensors.
    """
    score, lesson, likeness = bank.judge(window, scores, row, detector, end_ms if ongoing else None)
    activity: str | None
    if lesson and lesson.activity:
        activity, confidence = lesson.activity, likeness
    elif plain:
        activity, confidence = plain
    else:
        activity, confidence = scores.activity[row], scores.confidence.item(row)
    if ongoing and end_ms:
        ongoing.take(activity, confidence, end_ms, lesson is not None)
    end = None if end_ms is None else to_datetime(end_ms)
    novelty = round(score / bank.threshold.level, _DIGITS)
    result = Result(
        id=content_id(home, detector.name, end_ms or (novelty, activity), revision),
        home=home,
        model=detector.name,
        model_version=detector.version,
        start=end and end - detector.length,
        end=end,
        activity=activity,
        confidence=None if activity is None else round(confidence, _DIGITS),
        novelty=novelty,
        is_novel=novelty >= 1,
        sensors=_drivers(detector, scores.blame[row], stand_ins or {}) if novelty >= 1 else (),
        revision=revision,
        ongoing=ongoing.activity if ongoing else UNSET,
        ongoing_since=ongoing.since if ongoing else UNSET,
    )
    return Judged(result, score, lesson)


def doubtful_channels(kit: Kit, faults: Mapping[str, Fault], blame: Floats) -> Flags:
    """Those whose blame may come from a sensor that is out of service, or that the home's map ignores."""
    feeds = {sensor.name: kit.matches.item(kit.sensors.index(sensor)) for sensor in kit.in_use}
    working = {at for name, at in feeds.items() if name not in faults}
    # Where sensors share a channel, one that works stands in for a silent one, but not for a stuck one.
    lost = [name for name, at in feeds.items() if name in faults and (faults[name] != "silent" or at not in working)]
    ignored = set() if kit.layout.by_rooms else set(range(len(kit.layout.sensors))).difference(feeds.values())
    doubtful = np.isin(kit.layout.sensor_of_channel, [*ignored, *(feeds[name] for name in lost)])
    if any(kit.sensor_map[name].type in _PLACES_TO_STAY for name in lost):
        doubtful |= blame < 0  # The resident may be just where nothing can see them.
    return doubtful


def without_channels(
    result: Result, detector: Detector, blame: Floats, dropped: Flags, stand_ins: Mapping[str, str]
) -> Result:
    """With only the share of its novelty for which the other channels are to blame."""
    kept = np.where(dropped, 0, blame)
    novelty = round(result.novelty * float(np.abs(kept).sum() / (np.abs(blame).sum() or 1)), _DIGITS)
    sensors = _drivers(detector, kept, stand_ins) if novelty >= 1 else ()
    return replace(result, novelty=novelty, is_novel=novelty >= 1, sensors=sensors)


def _drivers(detector: Detector, blame: Floats, stand_ins: Mapping[str, str]) -> tuple[SensorShare, ...]:
    layout = detector.layout
    size = np.bincount(layout.sensor_of_channel, np.abs(blame)).tolist()
    sign = np.bincount(layout.sensor_of_channel, blame).tolist()
    total = sum(size) or 1.0
    names = [stand_ins.get(sensor.name, sensor.name) for sensor in layout.sensors]
    return tuple(
        SensorShare(names[at], round(size[at] / total, 3), "more" if sign[at] >= 0 else "less")
        for at in sorted(range(len(size)), key=lambda at: -size[at])[:_MOST_SENSORS]
        if size[at] / total >= _LEAST_SHARE or size[at] == max(size) > 0
    )
