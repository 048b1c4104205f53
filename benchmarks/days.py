"""The days' measures against the labels of the CASAS flats, beside a simple baseline; and how fast a year is read.

CLAN_DATA=FOLDER python -m benchmarks.days [labels] [year]
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import row, spread
from benchmarks.recorded import record
from benchmarks.rooms import FIRST_FIVE
from benchmarks.streaming import of_homes, recording
from clan_model.core import DAY_MS, HOUR_MS, LATEST_MS, MINUTE_MS, DayRow, Span, to_datetime, to_ms
from clan_model.engine import Engine
from clan_model.events import Event, guess
from clan_model.scoring import ModelRegistry, Starter
from clan_model.windows import Timing
from clan_training.data.recording import Label, Recording
from tests.support.homes import post
from tests.support.processes import Service

Measures = dict[str, float]
"""Times are in minutes since 1970."""

_ONE_NIGHT_MS = 2 * HOUR_MS
"""Labelled sleeps no further apart are one night, if they add up to as much."""
_LEAST_OUTING_MS = 5 * MINUTE_MS
_COUPLE = "hh107"
_MINUTES = ("went_to_bed", "got_up", "sleep_minutes", "minutes_out")
_COUNTS = ("night_bathroom_visits", "outings")


def _length(spans: list[Span]) -> int:
    return sum(end - start for start, end in spans)


def _times_out(outings: list[Span], midnight_ms: int) -> Measures:
    outings = [(start, end) for start, end in outings if end - start >= _LEAST_OUTING_MS]
    within_ms = sum(max(0, min(end, midnight_ms + DAY_MS) - max(start, midnight_ms)) for start, end in outings)
    begun = sum(0 <= start - midnight_ms < DAY_MS for start, _ in outings)
    return {"minutes_out": within_ms / MINUTE_MS, "outings": begun}


def _night(sleeps: list[Span], visits: int) -> Measures:
    times = sleeps[0][0] / MINUTE_MS, sleeps[-1][1] / MINUTE_MS, _length(sleeps) / MINUTE_MS, visits
    return dict(zip(("went_to_bed", "got_up", "sleep_minutes", "night_bathroom_visits"), times, strict=True))


def labelled(labels: list[Label], midnight_ms: int) -> Measures:
    """The night is the longest run of `Sleep` begun from 18:00 to noon; its visits are its `Bed_Toilet_Transition`s."""
    nights: list[list[Span]] = []
    for label in labels:
        if label.activity == "Sleep" and -6 * HOUR_MS <= label.start_ms - midnight_ms < 12 * HOUR_MS:
            if not nights or label.start_ms - nights[-1][-1][1] > _ONE_NIGHT_MS:
                nights.append([])
            nights[-1].append((label.start_ms, label.end_ms))
    outings = [
        (label.start_ms, later.start_ms if later.activity == "Enter_Home" else label.end_ms)
        for label, later in pairwise(labels)
        if label.activity in ("Leave_Home", "Step_Out")
    ]
    found, sleeps = _times_out(outings, midnight_ms), max(nights, key=_length, default=[])
    if _length(sleeps) < _ONE_NIGHT_MS:
        return found
    trips = [label.start_ms for label in labels if label.activity == "Bed_Toilet_Transition"]
    return found | _night(sleeps, sum(sleeps[0][0] <= at < sleeps[-1][1] for at in trips))


def baseline(events: list[Event], midnight_ms: int) -> Measures:
    """The night is the longest time with no firing in the kitchen or living room. It is told the front door."""
    fired = [(at, sensor) for _, sensor, at, _ in events if -DAY_MS <= at - midnight_ms < 2 * DAY_MS]
    door = "D005" if events[0][0] == "hh108" else "D002"
    outings = [(at, later) for (at, _), (later, _) in pairwise(fired) if later - at >= _LEAST_OUTING_MS]
    doors = np.array([at for at, sensor in fired if sensor.endswith(door)])
    found = _times_out([span for span in outings if (abs(doors - span[0]) <= MINUTE_MS).any()], midnight_ms)
    about = [at for at, sensor in fired if guess(sensor).room in ("kitchen", "living")]
    quiets = [span for span in pairwise(about) if -6 * HOUR_MS <= span[0] - midnight_ms < 6 * HOUR_MS]
    if not quiets:
        return found
    start, end = max(quiets, key=lambda span: span[1] - span[0])
    inside = range(start + HOUR_MS // 2, end - HOUR_MS // 2)
    bathroom = [at for at, sensor in fired if guess(sensor).room == "bathroom" and at in inside]
    return found | _night([(start, end)], sum(at - last > 15 * MINUTE_MS for last, at in pairwise([0, *bathroom])))


def measured(flat: Recording) -> dict[date, Measures]:
    """With no bundle, and no sensor map but what the home guesses and learns."""
    engine = Engine(ModelRegistry([Starter("UTC")]), Timing())
    rows: list[DayRow] = [day for output in engine.run(flat.events, LATEST_MS) for day in output.days]
    found: dict[date, Measures] = defaultdict(dict)
    for day in rows + [day for home in engine.homes.values() for day in home.recent_days()]:
        for name in (*_MINUTES, *_COUNTS):
            if (value := getattr(day, name)) is not None:
                found[day.date][name] = value if isinstance(value, int) else to_ms(value) / MINUTE_MS
    return found


def _errors(home: str) -> Iterator[dict[str, object]]:
    """For each day but the recording's first and last. What a method cannot tell counts as wrong without limit."""
    flat = of_homes(recording("casas_hh"), {home})
    labels = sorted(flat.labels, key=lambda label: label.start_ms)
    events = [event for event in flat.events.tolist() if event[3] != "off" and guess(event[1]).type != "ignore"]
    ours = measured(flat)
    for number in range(events[0][2] // DAY_MS + 1, events[-1][2] // DAY_MS):
        midnight_ms = number * DAY_MS
        answers = {"CLAN": ours[to_datetime(midnight_ms).date()], "baseline": baseline(events, midnight_ms)}
        for measure, truth in labelled(labels, midnight_ms).items():
            for method, answer in answers.items():
                error = abs(answer.get(measure, np.inf) - truth)
                yield {"flat": home, "method": method, "measure": measure, "error": error}


def _summary(name: str, method: str, errors: pd.DataFrame) -> dict[str, object]:
    by = {measure: errors.error[errors.measure == measure] for measure in (*_MINUTES, *_COUNTS)}
    return {
        "flats": name,
        "method": method,
        "nights": len(by["got_up"]),
        "nights_untold": int(np.isinf(by["got_up"]).sum()),
        "days": len(by["outings"]),
        **{f"{measure}_median_error": round(by[measure].median(), 1) for measure in _MINUTES},
        **{f"{measure}_within_10": round((by[measure] <= 10).mean(), 3) for measure in _MINUTES},
        **{f"{measure}_within_one": round((by[measure] <= 1).mean(), 3) for measure in _COUNTS},
    }


def labels() -> None:
    homes = sorted(recording("casas_hh").events.home.names)
    errors = pd.DataFrame(each for home in homes for each in _errors(home))
    held_out = set(homes) - FIRST_FIVE
    groups = {"held out": held_out, "held out, living alone": held_out - {_COUPLE}, "chosen on": FIRST_FIVE}
    groups |= {home: {home} for home in homes}
    rows = [
        _summary(name, method, errors[errors.flat.isin(own) & (errors.method == method)])
        for name, own in groups.items()
        for method in ("CLAN", "baseline")
    ]
    record("days", rows)
    for cells in (rows[0].keys(), *(each.values() for each in rows)):
        row(*cells)


def year() -> None:
    """hh103's weeks, over and over for 400 days, through the embedded service with no bundle."""
    flat = of_homes(recording("casas_hh"), {"hh103"})
    events = [event for event in flat.events.tolist() if guess(event[1]).type != "ignore"]
    first_ms, length_ms = events[0][2], (events[-1][2] - events[0][2]) // DAY_MS * DAY_MS + DAY_MS
    with tempfile.TemporaryDirectory() as folder, Service([], Path(folder), clock="event", archive_days=0) as service:
        service.ready()
        for shift_ms in range(0, 402 * DAY_MS, length_ms):
            moved = [(home, sensor, at + shift_ms, value) for home, sensor, at, value in events]
            post(service, [event for event in moved if event[2] < first_ms + 402 * DAY_MS]).raise_for_status()
        for form in ("json", "csv"):
            times_ms = []
            for _ in range(20):
                began = time.perf_counter()
                answer = service.http.get("/homes/hh103/days", params={"format": form})
                times_ms.append(1_000 * (time.perf_counter() - began))
            days = len(answer.json()["days"]) if form == "json" else answer.text.count("\n") - 1
            row(form, f"{days} days", f"{len(answer.content):,} bytes", f"{spread(times_ms)} ms")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (labels, year)}
    for part in sys.argv[1:] or parts:
        parts[part]()
