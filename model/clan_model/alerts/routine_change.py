"""`routine_change`: a measure of the day, or a sensor's use in a quarter of it, has been different for a week."""

from statistics import median_low
from typing import ClassVar, NamedTuple

import numpy as np

from clan_model.alerts.context import DayEnd, HomeContext
from clan_model.alerts.day_wording import changed
from clan_model.alerts.rule import Rule
from clan_model.alerts.wording import called, counted
from clan_model.care.daily_stats import QUARTERS, Day
from clan_model.care.usual import MEASURES, usual_of
from clan_model.core.arrays import Flags
from clan_model.core.messages import SensorShare

_RECENT_DAYS = 7
_SIGNIFICANCE = 4.0
"""In standard errors."""
_LEAST_SPREAD = 0.35
"""In square roots of minutes, where chance alone gives 0.5."""
_RATIO = 1.6
_LEAST_MINUTES = 4
_LASTING = 0.5
"""A change goes on for as long as it is this share of what would begin one."""
_NAMED = 2
_LEAST_CHANGES = {
    "night_bathroom_visits": (2, 0.0),
    "sleep_minutes": (90, 0.0),
    "went_to_bed": (90, 0.0),
    "got_up": (90, 0.0),
    "kitchen_visits": (3, 0.4),
    "bathroom_visits": (3, 0.4),
    "outings": (2, 0.5),
    "minutes_out": (120, 0.5),
    "active_minutes": (45, 0.4),
}
"""What is worth a carer's time: an amount, and a share of what is usual. They were chosen, not measured."""


class Change(NamedTuple):
    significance: float
    sensor: str
    quarter: str
    minutes_before: float
    minutes_now: float


def _in_service(used: Flags) -> Flags:
    """Takes days x sensors. One that was in daily use and has stopped is dead, and the reverse has just been put up."""
    first, last = used.argmax(0), len(used) - 1 - used[::-1].argmax(0)
    is_daily = used.sum(0) == last - first + 1
    serving: Flags = used[-_RECENT_DAYS:].any(0) & ~(is_daily & ((first > 0) | (last < len(used) - 1)))
    return serving


def changes(days: list[Day], sensors: list[str], slack: float = 1.0) -> list[Change]:
    """The clearest first."""
    if len(days) < 2 * _RECENT_DAYS or not sensors:
        return []
    minutes = np.array([[day.use.get(sensor, [0] * len(QUARTERS)) for sensor in sensors] for day in days])
    before, recent = minutes[:-_RECENT_DAYS], minutes[-_RECENT_DAYS:]
    old, new = np.sqrt(before), np.sqrt(recent)
    error = np.maximum(old.std(0, ddof=1), _LEAST_SPREAD) * np.sqrt(1 / len(old) + 1 / len(new))
    significance = (new.mean(0) - old.mean(0)) / error
    steady = (np.sign(new - old.mean(0)) == np.sign(significance)).sum(0) >= _RECENT_DAYS - 1
    was, now = before.mean(0), recent.mean(0)
    large = np.maximum(was, now) >= (_RATIO * np.minimum(was, now) + 1) * slack
    large &= np.abs(now - was) >= _LEAST_MINUTES * slack
    found = (np.abs(significance) >= _SIGNIFICANCE * slack) & large & steady & _in_service(minutes.sum(2) > 0)[:, None]
    cells = [
        Change(abs(significance[at]), sensors[at[0]], QUARTERS[at[1]], was[at], now[at])
        for at in zip(*found.nonzero(), strict=True)
    ]
    return sorted(cells, reverse=True)


def changed_measures(days: list[Day], slack: float = 1.0) -> list[str]:
    """A clause for each that has been outside its usual range on all but one of the last days."""
    before, clauses = [day.measures for day in days[:-_RECENT_DAYS]], []
    for measure in MEASURES:
        recent = [day.measures[measure] for day in days[-_RECENT_DAYS:] if measure in day.measures]
        if not recent or not (usual := usual_of(before, measure)):
            continue
        outside = max(sum(value > usual.high for value in recent), sum(value < usual.low for value in recent))
        now, (amount, share) = median_low(recent), _LEAST_CHANGES[measure]
        if measure == "bathroom_visits" and not (now and usual.median):  # Its sensor has failed, or been mended.
            continue
        is_large = abs(now - usual.median) >= slack * max(amount, share * usual.median)
        if is_large and outside >= (_RECENT_DAYS - 1) * slack:
            clauses.append(changed(measure, now, usual.median))
    return clauses


def _of_sensor(home: HomeContext, change: Change) -> str:
    name, now = called(home.sensors[change.sensor]), counted(round(change.minutes_now), "minute")
    before = round(change.minutes_before)
    return f"{name} has been used for {now} each {change.quarter} for the last week; usually {before}"


class RoutineChange(Rule):
    kind: ClassVar[str] = "routine_change"

    is_changed: bool = False
    """One change raises one alert, however long it lasts, even if that is dismissed."""

    def on_day(self, home: HomeContext, day: DayEnd) -> None:
        slack = _LASTING if self.is_changed else 1
        found, clauses = changes(day.days, day.moving, slack), changed_measures(day.days, slack)
        if not found and not clauses:
            self.resolve(home, day.time_ms)
        elif not self.is_changed:
            self._announce(home, found, clauses or changed_measures(day.days, _LASTING), day.time_ms)
        self.is_changed = bool(found or clauses)

    def _announce(self, home: HomeContext, found: list[Change], clauses: list[str], time_ms: int) -> None:
        """In the day's measures where they show it, and otherwise by the sensors."""
        total = sum(change.significance for change in found)
        shares = tuple(
            SensorShare(sensor, round(float(significance / total), 3), "more" if now > was else "less")
            for significance, sensor, _, was, now in found[:_NAMED]
        )
        first, *others = [*clauses, *(_of_sensor(home, change) for change in found)][:_NAMED]
        summary = f"The routine in {home.name} has changed: {first}.{''.join(f' Also {each}.' for each in others)}"
        self.open(home, time_ms, summary, sensors=shares)
