"""Daily and Sports Activities: `a01/p1/s01.txt` is five seconds of one activity and person, from five body units."""

import re

from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.takes import pre_cut, sensors_among

ACTIVITIES = [
    "sitting",
    "standing",
    "lying_back",
    "lying_right",
    "stairs_up",
    "stairs_down",
    "elevator_standing",
    "elevator_moving",
    "walking_parking_lot",
    "treadmill_walk_flat",
    "treadmill_walk_inclined",
    "treadmill_run",
    "stepper",
    "cross_trainer",
    "cycling_horizontal",
    "cycling_vertical",
    "rowing",
    "jumping",
    "basketball",
]

_CHANNELS = [
    f"{unit}_{sensor}_{axis}"
    for unit in ("T", "RA", "LA", "RL", "LL")
    for sensor in ("acc", "gyro", "mag")
    for axis in "xyz"
]
_SENSORS = sensors_among(_CHANNELS)
_PATH = re.compile(r"/a(0[1-9]|1\d)/(p\d+)/s\d+\.txt(\.gz)?$")
_RATE_HZ = 25


def looks_like_dsads(source: Source) -> bool:
    return bool(_PATH.search(source.path.absolute().as_posix()))


def read_dsads(source: Source) -> Part:
    path = _PATH.search(source.path.absolute().as_posix())
    if path is None:
        raise source.error("a Daily and Sports file has a path such as a01/p1/s01.txt")
    values = source.numbers(len(_CHANNELS))
    return Part(takes=[pre_cut(path[2], ACTIVITIES[int(path[1]) - 1], _SENSORS, values, _RATE_HZ)])
