"""`families`: each home trains alone and with no labels, and one family of its activities at a time is new."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from clan_model.core import DAY_MS, AlertRule, InputError, group_rows, local_ms, zone_named
from clan_training.data.recording import Recording
from clan_training.evaluation.methods import METHODS
from clan_training.evaluation.metrics import Truth, recall_figures
from clan_training.evaluation.protocols.stream import TrainTest, as_novelty, split_days
from clan_training.evaluation.served import novel_spans, served_alerts
from clan_training.evaluation.study import Study
from clan_training.evaluation.trials import Measured, Plan
from clan_training.fit.train import TrainOptions, bundled

FAMILIES = {
    "sleep": "^Sleep$",
    "nap": "Out_Of_Bed",
    "night_toilet": "Bed_Toilet",
    "toilet": "^Toilet",
    "bathe": "Bathe",
    "groom": "Groom|Hygiene",
    "dress": "Dress",
    "cook": "Cook",
    "dishes": "Wash",
    "eat": "^Eat",
    "rest": "Relax|Read|Watch",
    "work": "^Work",
    "guests": "Guests",
    "out": "Leave_Home|Step_Out",
}
"""Of the CASAS labels. The first pattern that matches counts."""
_ALWAYS_KNOWN = ("sleep", "rest", "out")
_LEAST_DAYS, _MOST_DAYS = 14, 30


def family_of(activity: str) -> str | None:
    return next((family for family, pattern in FAMILIES.items() if re.search(pattern, activity)), None)


def _flats(recording: Recording, timezone: str) -> dict[str, Recording]:
    """Each home that has enough days, with its labels as families."""
    flats, events = {}, recording.events
    day = local_ms(events.time_ms, zone_named(timezone)) // DAY_MS
    for code, rows in group_rows(events.home.codes):
        home, days = events.home.names[code], np.unique(day[rows])
        if len(days) >= _LEAST_DAYS:
            own = [(label, family_of(label.activity)) for label in recording.labels if label.home == home]
            labels = [label._replace(activity=family) for label, family in own if family]
            kept = events.take(rows[day[rows] <= days[:_MOST_DAYS][-1]])
            flats[home] = replace(recording, events=kept, labels=labels, residents=None)
    return flats


def _truth(flat: Recording, days: TrainTest, family: str) -> Truth:
    return Truth.of(days.test, [label for label in flat.labels if label.activity == family])


def measure_family(method: str, flat: Recording, days: TrainTest, family: str, options: TrainOptions) -> Measured:
    """At its own threshold a preset is measured through the engine, so its figures are the user's."""
    train = days.train.without(flat, [family]).labelled([]).with_seen_activities()
    scored, served = METHODS[method](train, days.test, options, True), None
    if scored.fitted:
        tested_ms = int(days.train.end_ms[-1])
        bundle = bundled(scored.fitted, train, replace(flat.between(None, tested_ms), labels=[]), options).bundle
        served = novel_spans(served_alerts(bundle, flat.events, tested_ms, options), days.test)
    return recall_figures(_truth(flat, days, family), as_novelty(scored, options), AlertRule(), served)


def plan_families(recording: Recording, study: Study) -> list[Plan]:
    plans, options = [], study.options
    asked = {family_of(activity) for activity in study.activities or recording.activities}
    for home, flat in _flats(recording, options.timezone).items():
        days = split_days(flat, options, "forward")
        new = [each for each in FAMILIES if each in asked and each not in _ALWAYS_KNOWN]
        plans += [
            Plan(
                method,
                family,
                f"{home}, seed {seed}",
                partial(measure_family, method, flat, days, family, replace(options, seed=seed)),
                split="",
                repeat=seed,
            )
            for seed in study.seeds
            for family in new
            if len(_truth(flat, days, family).episodes)
            for method in study.methods
        ]
    if not plans:
        raise InputError(
            f"`families` needs a home with {_LEAST_DAYS} days or more, labelled as CASAS does, such as Cook_Dinner; "
            "`stream` takes any labels"
        )
    return plans
