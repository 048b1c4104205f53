"""HAPT's raw files: a waist phone at 50 Hz, a file for each sensor and experiment, and `labels.txt` beside them."""

import re
from collections import defaultdict
from pathlib import Path

from clan_model.core import SECOND_MS
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.takes import Signal, Take

ACTIVITIES = [
    "WALKING",
    "WALKING_UPSTAIRS",
    "WALKING_DOWNSTAIRS",
    "SITTING",
    "STANDING",
    "LAYING",
    "STAND_TO_SIT",
    "SIT_TO_STAND",
    "SIT_TO_LIE",
    "LIE_TO_SIT",
    "STAND_TO_LIE",
    "LIE_TO_STAND",
]

_NAME = re.compile(r"(?i)(acc|gyro)_exp(\d+)_(user\d+)\.txt(\.gz)?")
_RATE_HZ = 50
_SAMPLE_MS = SECOND_MS // _RATE_HZ


def looks_like_hapt(source: Source) -> bool:
    return bool(_NAME.fullmatch(source.path.name))


def read_hapt(sources: list[Source]) -> list[Part]:
    signals: dict[tuple[Path, int, str], list[Signal]] = defaultdict(list)
    for source in sources:
        name = _NAME.fullmatch(source.path.name)
        if name is None:
            raise source.error("a HAPT file has a name such as acc_exp01_user01.txt")
        signal = Signal(name[1].lower(), source.numbers(3), _RATE_HZ)
        signals[source.path.parent, int(name[2]), name[3].lower()].append(signal)
    labels = {folder: _labels(sources[0].beside(folder / "labels.txt")) for folder in {key[0] for key in signals}}
    takes = [Take(home, found, labels[folder][experiment]) for (folder, experiment, home), found in signals.items()]
    return [Part(takes=takes)]


def _labels(source: Source) -> dict[int, list[tuple[int, int, str]]]:
    """By experiment. The file counts samples from 1, and includes the last."""
    labels = defaultdict(list)
    if source.path.exists():
        for experiment, _, code, first, last in source.numbers(5, whole=True).astype(int).tolist():
            if not 1 <= code <= len(ACTIVITIES):
                raise source.error(f"HAPT's activities are numbered from 1 to {len(ACTIVITIES)}, not {code}")
            labels[experiment].append(((first - 1) * _SAMPLE_MS, last * _SAMPLE_MS, ACTIVITIES[code - 1]))
    return labels
