"""`routine_change`: a sensor's use in one quarter of the day has been clearly different for a week."""

from typing import ClassVar, NamedTuple

import numpy as np

from clan_model.alerts.context import DayEnd, HomeContext
from clan_model.alerts.rule import Rule
from clan_model.alerts.wording import called, listed
from clan_model.care.daily_stats import QUARTERS, Day
from clan_model.core.arrays import Flags
from clan_model.core.messages import SensorShare

_RECENT_DAYS = 7
_SIGNIFICANCE = 4.0
"""In standard errors."""
_LEAST_SPREAD = 0.35
"""In square roots of minutes, where chance alone gives 0.5."""
_RATIO = 1.6
_LASTING = 0.5
"""A change goes on for as long as it is this share of what would begin one."""
_NAMED = 2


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
    found = (np.abs(significance) >= _SIGNIFICANCE * slack) & large & steady & _in_service(minutes.sum(2) > 0)[:, None]
    cells = [
        Change(abs(significance[at]), sensors[at[0]], QUARTERS[at[1]], was[at], now[at])
        for at in zip(*found.nonzero(), strict=True)
    ]
    return sorted(cells, reverse=True)


class RoutineChange(Rule):
    kind: ClassVar[str] = "routine_change"

    is_changed: bool = False
    """One change raises one alert, however long it lasts, even if that is dismissed."""

    def on_day(self, home: HomeContext, day: DayEnd) -> None:
        found = changes(day.days, day.moving, _LASTING if self.is_changed else 1)
        if not found:
            self.resolve(home, day.time_ms)
        elif not self.is_changed:
            self._announce(home, found, day.time_ms)
        self.is_changed = bool(found)

    def _announce(self, home: HomeContext, found: list[Change], time_ms: int) -> None:
        clauses, shares, total = [], [], sum(change.significance for change in found)
        for significance, sensor, quarter, was, now in found[:_NAMED]:
            name = called(home.sensors[sensor])
            clauses.append(f"{name} is used in {now:.0f} minutes of each {quarter}, against {was:.0f} before")
            shares.append(SensorShare(sensor, round(float(significance / total), 3), "more" if now > was else "less"))
        summary = f"The routine in {home.name} has changed over the last week: {listed(clauses)}."
        self.open(home, time_ms, summary, sensors=tuple(shares))
