"""`kitchen_unused`: a resident who uses the kitchen has spent a day at home without going there."""

from typing import ClassVar

import numpy as np

from clan_model.alerts.context import Activity, DayEnd, HomeContext
from clan_model.alerts.rule import Rule
from clan_model.alerts.wording import counted, the_sensor
from clan_model.care.daily_stats import LEAST_DAYS, QUARTERS, Day, days_to_miss
from clan_model.care.movement import shows_kitchen_use

_OUT_FOR_MEALS = 12 * 60
"""Minutes."""


def _was_at_home(day: Day, moving: list[str]) -> bool:
    """With signs in the morning, the afternoon and the evening, so that a hub that was off is not taken for a fast."""
    _, *waking = np.sum([day.use.get(name, [0] * len(QUARTERS)) for name in moving], axis=0)
    return day.ordinary and all(waking) and day.measures.get("minutes_out", 0) < _OUT_FOR_MEALS


class KitchenUnused(Rule):
    kind: ClassVar[str] = "kitchen_unused"

    def on_activity(self, home: HomeContext, activity: Activity) -> None:
        if home.alerts.ongoing and any(shows_kitchen_use(home.sensors[name]) for name in activity.signs):
            self.resolve(home, activity.time_ms)

    def on_any_day(self, home: HomeContext, day: DayEnd) -> None:
        """A resident who is ill in bed has no ordinary day, and that is when this matters most."""
        kitchen = [name for name in day.moving if shows_kitchen_use(home.sensors[name])]
        if home.hearing.faults.keys() >= set(kitchen) or any(map(day.days[-1].minutes, kitchen)) or self.is_open(home):
            return
        days = [each for each in day.days if _was_at_home(each, day.moving)]
        if not days or days[-1] is not day.days[-1]:
            return
        in_use = np.trim_zeros([sum(map(each.minutes, kitchen)) for each in days], "b")
        missed = len(days) - len(in_use)
        if len(in_use) < LEAST_DAYS or missed < days_to_miss(in_use):
            return
        when = f"on {days[-1].date:%a %d %b}" if missed == 1 else f"for {counted(missed, 'day')}"
        summary = (
            f"The kitchen of {home.name} was not used {when}, though the resident was at home. "
            "Check that they are eating and drinking."
        )
        if len(used := [name for name in kitchen if any(each.minutes(name) for each in days)]) == 1:
            summary += f" If they are, check {the_sensor(home.sensors[used[0]])}."
        self.open(home, day.time_ms, summary, room="kitchen")
