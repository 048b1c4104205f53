"""What a home is being watched for, and how many more days each check needs to learn its habits."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from clan_model.care.daily_stats import LEAST_DAYS, lived_in
from clan_model.engine.state import Profile
from clan_model.events.sensor_map import SensorInfo

CheckState = Literal["watching", "adapting", "learning", "no_sensor"]


class Check(NamedTuple):
    kind: str
    state: CheckState
    days_left: int | None = None


class _Needs(NamedTuple):
    sensor: Callable[[SensorInfo], bool]
    days: int = 0
    meanwhile: CheckState = "learning"


_NEEDS = {
    "alarm": _Needs(lambda sensor: sensor.type == "alarm"),
    "inactivity": _Needs(lambda sensor: sensor.shows_life, LEAST_DAYS, "adapting"),
    "night_exit": _Needs(lambda sensor: sensor.is_front_door),
    "not_returned": _Needs(lambda sensor: sensor.is_front_door, LEAST_DAYS, "adapting"),
    "sensor_fault": _Needs(lambda sensor: sensor.shows_life or sensor.thing == "battery"),
    "sensor_silent": _Needs(lambda sensor: sensor.shows_life, LEAST_DAYS + 1),
    "routine_change": _Needs(lambda sensor: sensor.shows_life, 2 * LEAST_DAYS),
}


def rule_checks(profile: Profile, sensors: Sequence[SensorInfo]) -> list[Check]:
    days, checks = len(lived_in(profile.habits.days())), []
    for kind, needs in _NEEDS.items():
        if not any(map(needs.sensor, sensors)):
            checks.append(Check(kind, "no_sensor"))
        elif days < needs.days:
            checks.append(Check(kind, needs.meanwhile, needs.days - days))
        else:
            checks.append(Check(kind, "watching"))
    return checks
