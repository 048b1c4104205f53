"""`sensor_silent` and `routine_change`, judged as each day ends against the home's earlier days."""

from collections.abc import Collection

import numpy as np

from clan_model.alerts.manager import Desk, listed
from clan_model.care.daily_stats import LEAST_DAYS, QUARTERS, Day
from clan_model.core.messages import SensorShare

_UNLIKELY = 0.003
_BUSY_MINUTES = 5
"""A sensor that was used this much on every day is missed after one day."""

_RECENT_DAYS = 7
_SIGNIFICANCE = 4.0
_LEAST_SPREAD = 0.35
"""In square roots of minutes, where chance alone gives 0.5."""
_RATIO = 1.6
_NAMED = 2


def check_sensors(days: list[Day], sensors: Collection[str], time_ms: int, desk: Desk) -> None:
    """`days` are those that the home was lived in, so a holiday silences no sensor."""
    for sensor in sensors:
        if days[-1].minutes(sensor) or desk.current("sensor_silent", sensor):
            continue
        minutes = np.trim_zeros([day.minutes(sensor) for day in days], "b")
        if len(minutes) < LEAST_DAYS:
            continue
        chance, missed = (minutes.count(0) + 1) / (len(minutes) + 2), len(days) - len(minutes)
        needed = 1 if min(minutes) >= _BUSY_MINUTES else int(np.ceil(np.log(_UNLIKELY) / np.log(chance)))
        if missed == needed:
            summary = (
                f"{sensor} in {desk.author.home} has shown no change for {missed} day{'s' * (missed > 1)}, though the "
                "home's other sensors have. Its battery may be flat, or the resident may have stopped using it."
            )
            desk.raise_alert("sensor_silent", time_ms, summary, sensor)


def changes(days: list[Day], sensors: list[str], slack: float = 1.0) -> list[tuple[float, str, str, float, float]]:
    """Significance, sensor, quarter, and its minutes before and now, for each lasting change."""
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
    found = (np.abs(significance) >= _SIGNIFICANCE * slack) & large & steady & (now.sum(1, keepdims=True) > 0)
    cells = [
        (abs(significance[at]), sensors[at[0]], QUARTERS[at[1]], was[at], now[at])
        for at in zip(*found.nonzero(), strict=True)
    ]
    return sorted(cells, reverse=True)


def check_routine(days: list[Day], sensors: list[str], was_changed: bool, time_ms: int, desk: Desk) -> bool:
    """Returns whether the routine has changed. One change raises one alert, however long it lasts."""
    found = changes(days, sensors, 0.5 if was_changed else 1)
    if not found:
        desk.resolve("routine_change", time_ms)
    elif not was_changed:
        named, total = found[:_NAMED], sum(cell[0] for cell in found)
        clauses = [
            f"{sensor} is used in {now:.0f} minutes of each {quarter}, against {was:.0f} before"
            for _, sensor, quarter, was, now in named
        ]
        shares = tuple(
            SensorShare(sensor, round(float(weight / total), 3), "more" if now > was else "less")
            for weight, sensor, _, was, now in named
        )
        summary = f"The routine in {desk.author.home} has changed over the last week: {listed(clauses)}."
        desk.raise_alert("routine_change", time_ms, summary, sensors=shares)
    return bool(found)
