"""`incidents`: with no labels, whether alerts came at the times when something is known to have happened."""

from dataclasses import replace
from functools import partial

import numpy as np

from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS, Alert, Flags, InputError, Ints, to_ms
from clan_training.data.recording import Label, Recording
from clan_training.evaluation.served import served_alerts
from clan_training.evaluation.study import Study
from clan_training.evaluation.trials import Measured, Plan
from clan_training.fit.train import TrainOptions, train_bundle

_TRAINING_MS = 14 * DAY_MS
_EARLY_MS, _LATE_MS = HOUR_MS, 3 * HOUR_MS
"""Logs round their times, and an alert for stillness needs some hours."""
_ABOUT_THE_SYSTEM = ("outage", "unheard", "sensor_silent", "sensor_fault")


def _answers(alerts: list[Alert], incident: Label, shift_ms: int = 0) -> tuple[Ints, Flags]:
    """Each alert's delay, and whether it opened in time."""
    delays = np.array([to_ms(alert.start) - incident.start_ms - shift_ms for alert in alerts], np.int64)
    is_own = np.array([alert.home == incident.home for alert in alerts], bool)
    return delays, is_own & (delays >= -_EARLY_MS) & (delays <= incident.end_ms - incident.start_ms + _LATE_MS)


def _by_chance(alerts: list[Alert], incident: Label, spans: dict[str, tuple[int, int]]) -> float:
    """The share of the home's other days on which an alert came at that hour."""
    first, last = ((time_ms - incident.start_ms) // DAY_MS for time_ms in spans[incident.home])
    others = [_answers(alerts, incident, day * DAY_MS)[1].any() for day in range(first + 1, last + 1) if day]
    return float(np.mean(others)) if others else 0.0


def measure_incidents(recording: Recording, incidents: list[Label], options: TrainOptions) -> Measured:
    events = recording.events
    start_ms, end_ms = events.time_ms.item(0), events.time_ms.item(-1)
    tested_ms = start_ms + min(_TRAINING_MS, (end_ms - start_ms) // 2)
    spans = {
        home: (max(tested_ms, times.item(0)), times.item(-1))
        for code, home in enumerate(events.home.names)
        if len(times := events.time_ms[events.home.codes == code]) and times[-1] > tested_ms
    }
    tested = [
        each for each in incidents if each.home in spans and spans[each.home][0] <= each.start_ms <= spans[each.home][1]
    ]
    if not tested:
        days = (tested_ms - start_ms) / DAY_MS
        raise InputError(f"no incident lies in its home's data after the first {days:.3g} days, which train")
    around = [each._replace(start_ms=each.start_ms - _EARLY_MS, end_ms=each.end_ms + _LATE_MS) for each in incidents]
    training = replace(recording, labels=around).between(None, tested_ms)
    bundle = train_bundle(training, replace(options, exclude=tuple(training.activities))).bundle
    alerts = served_alerts(bundle, events, tested_ms, options)
    alerts = [each for each in alerts if each.kind not in _ABOUT_THE_SYSTEM]
    answers = [_answers(alerts, incident) for incident in tested]
    delays = [max(0, int(delay[in_time].min())) / MINUTE_MS for delay, in_time in answers if in_time.any()]
    others = len(alerts) - int(np.any([in_time for _, in_time in answers], 0).sum())
    figures = {
        "incidents": len(tested),
        "incidents_untested": len(incidents) - len(tested),
        "incidents_alerted": len(delays),
        "incidents_by_chance": sum(_by_chance(alerts, incident, spans) for incident in tested),
        "other_alerts_per_day": others * DAY_MS / sum(last - first for first, last in spans.values()),
    }
    return Measured(figures, {"delay_minutes": delays})


def plan_incidents(recording: Recording, study: Study) -> list[Plan]:
    if not study.incidents:
        raise InputError("`incidents` needs --incidents FILE: a table with a time for each, and perhaps a home")
    return [
        Plan(
            "default",
            "incidents",
            f"seed {seed}",
            partial(measure_incidents, recording, list(study.incidents), replace(study.options, seed=seed)),
            split="",
            repeat=seed,
        )
        for seed in study.seeds
    ]
