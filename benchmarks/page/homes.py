"""The tables of homes in service: teaching, planted dangers, plain activities and the resident's days."""

import pandas as pd

from benchmarks.page import table
from benchmarks.recorded import recorded
from clan_model.care import PLAIN_ACTIVITIES

_DAYS = {
    "went_to_bed_median_error": "Going to bed, median error in minutes",
    "got_up_median_error": "Getting up",
    "sleep_minutes_median_error": "Time asleep",
    "minutes_out_median_error": "Time out, each day",
    "night_bathroom_visits_within_one": "Nights with bathroom visits within one, %",
    "outings_within_one": "Days with outings within one, %",
}


def teaching() -> str:
    totals = recorded("teaching").drop(columns="taught").groupby("data", sort=False).sum()
    header = ["", "later episodes that alert", "after teaching", "the other's episodes", "caught", "after teaching"]
    return table(header, ([f"`{name}`", *own] for name, own in totals.iterrows()))


def unseen() -> str:
    rates, days = recorded("unseen_homes").alerts_per_day, recorded("agitation").iloc[0]
    return table(
        ["homes with 28 days", "alerts a day", "agitated days", "other days", "AUROC", "baseline"],
        [
            [
                len(rates),
                f"{rates.median():.2f} ({rates.min():.2f} to {rates.max():.2f})",
                *(f"{days[name]:.0f}" for name in ("agitated_days", "other_days", "home", "baseline")),
            ]
        ],
    )


def delays() -> pd.DataFrame:
    return recorded("hazards").dropna(subset="planted").set_index(["danger", "data"])


def urgent_a_week() -> pd.Series:
    return recorded("hazards").query("kind == 'all urgent'").set_index("data").alerts_per_week


def hazards() -> str:
    rows, urgent = delays(), urgent_a_week()
    lines = [
        [
            danger.capitalize(),
            *("{0.delay_minutes:.0f} ({0.delay_90:.0f})".format(own.loc[danger, data]) for data in urgent.index),
        ]
        for danger, own in rows.groupby("danger")
        if len(own) == len(urgent) and ":" not in danger
    ]
    missed = (rows.missed * rows.planted / 100).groupby("data").sum()
    lines += [["Missed after 24 hours", *(f"{missed[data]:.0f}" for data in urgent.index)]]
    lines += [["**Urgent alerts a week, untouched**", *(f"{rate:.2f}" for rate in urgent)]]
    return table(["danger", *(f"`{data}`" for data in urgent.index)], lines)


def plain_f1() -> pd.DataFrame:
    return recorded("rooms").groupby("method", sort=False)[list(PLAIN_ACTIVITIES)].mean()


def plain_activities() -> str:
    lines = [[method, *(f"{each:.0f}" for each in own), f"{own.mean():.1f}"] for method, own in plain_f1().iterrows()]
    return table(["F1", *PLAIN_ACTIVITIES, "mean"], lines)


def days() -> str:
    rows = recorded("days").query("flats == 'held out'").set_index("method")
    lines = [
        [words, *(f"{each * (100 if '%' in words else 1):.1f}" for each in rows[name])] for name, words in _DAYS.items()
    ]
    return table(["", *rows.index], lines)
