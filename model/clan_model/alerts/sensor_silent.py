"""`sensor_silent`: a sensor has not changed for improbably many days in which the others have."""

from typing import ClassVar

import numpy as np

from clan_model.alerts.context import Activity, DayEnd, HomeContext
from clan_model.alerts.rule import Rule
from clan_model.alerts.wording import counted, the_sensor
from clan_model.care.daily_stats import LEAST_DAYS, days_to_miss
from clan_model.care.movement import shows_kitchen_use


class SensorSilent(Rule):
    kind: ClassVar[str] = "sensor_silent"

    def on_activity(self, home: HomeContext, activity: Activity) -> None:
        if home.alerts.ongoing or home.hearing.faults:
            for sensor in activity.sensors:
                if home.hearing.faults.get(sensor) == "silent":
                    del home.hearing.faults[sensor]
                self.resolve(home, activity.time_ms, sensor)

    def on_day(self, home: HomeContext, day: DayEnd) -> None:
        kitchen = [name for name in day.moving if shows_kitchen_use(home.sensors[name])]
        unused_kitchen = [] if any(map(day.days[-1].minutes, kitchen)) else kitchen
        for sensor in day.sensors:
            if day.days[-1].minutes(sensor) or sensor in home.hearing.faults or self.is_open(home, sensor):
                continue
            in_use = np.trim_zeros([each.minutes(sensor) for each in day.days], "b")
            missed = len(day.days) - len(in_use)
            if len(in_use) < LEAST_DAYS or missed < days_to_miss(in_use):
                continue
            if sensor in unused_kitchen:
                # That is for `kitchen_unused` to say. A room's only sensor may have failed, but hardly all of several.
                if len(unused_kitchen) == 1 and home.alerts.find("kitchen_unused"):
                    home.hearing.faults[sensor] = "silent"
                continue
            home.hearing.faults[sensor] = "silent"
            summary = (
                f"In {home.name}, {the_sensor(home.sensors[sensor])} has shown no change for "
                f"{counted(missed, 'day')}, though the other sensors have. Its battery may be flat, it may have "
                "been renamed, or the resident may have stopped using it."
            )
            self.open(home, day.time_ms, summary, sensor=sensor)
