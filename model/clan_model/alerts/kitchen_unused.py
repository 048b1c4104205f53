"""`kitchen_unused`: a resident who uses the kitchen has spent a day at home without going there."""

from typing import ClassVar

import numpy as np

from clan_model.alerts.context import Activity, DayEnd, HomeContext
from clan_model.alerts.rule import Rule
from clan_model.alerts.wording import counted, the_sensor
from clan_model.care.daily_stats import LEAST_DAYS, Day, days_to_miss
from clan_model.care.movement import needs_a_person
from clan_model.events.sensor_map import SensorInfo

_OUT_FOR_MEALS = 12 * 60
"""Minutes."""


def _shows_use(sensor: SensorInfo) -> bool:
    return sensor.room == "kitchen" and sensor.shows_life and needs_a_person(sensor)


def _was_at_home(day: Day, moving: list[str]) -> bool:
    return day.ordinary and any(map(day.minutes, moving)) and day.measures.get("minutes_out", 0) < _OUT_FOR_MEALS


class KitchenUnused(Rule):
    kind: ClassVar[str] = "kitchen_unused"

    def on_activity(self, home: HomeContext, activity: Activity) -> None:
        if home.alerts.ongoing and any(_shows_use(home.sensors[name]) for name in activity.signs):
            self.resolve(home, activity.time_ms)

    def on_any_day(self, home: HomeContext, day: DayEnd) -> None:
        """A resident who is ill in bed has no ordinary day, and that is when this matters most."""
        kitchen = [name for name in day.moving if _shows_use(home.sensors[name])]
        days = [each for each in day.days if _was_at_home(each, day.moving)]
        if not days or days[-1] is not day.days[-1] or self.is_open(home):
            return
        in_use = np.trim_zeros([sum(map(each.minutes, kitchen)) for each in days], "b")
        missed = len(days) - len(in_use)
        if len(in_use) < LEAST_DAYS or missed < days_to_miss(in_use) or home.hearing.faults.keys() >= set(kitchen):
            return
        when = f"on {days[-1].date:%a %d %b}" if missed == 1 else f"for {counted(missed, 'day')}"
        summary = (
            f"The kitchen of {home.name} was not used {when}, though the resident was at home. "
            "Check that they are eating and drinking."
        )
        if len(used := [name for name in kitchen if any(each.minutes(name) for each in days)]) == 1:
            summary += f" If they are, check {the_sensor(home.sensors[used[0]])}."
        self.open(home, day.time_ms, summary, room="kitchen")
