"""The README's table. Each figure is what the defaults give, on homes or people that chose no setting."""

from benchmarks.page import table
from benchmarks.page.detection import BASELINES, caught
from benchmarks.page.homes import delays, plain_f1, urgent_a_week
from benchmarks.recorded import recorded


def _new_activities() -> str:
    methods = dict(list(recorded("families").groupby("method")))
    ours, best = methods["default"], max((methods[name] for name in BASELINES), key=caught)
    return (
        f"{caught(ours, 'caught_calibrated'):.0f}% of episodes, and {ours.by_third_time_calibrated.mean():.0f}% of "
        f"activities by their third time, at {ours.false_per_day_calibrated.mean():.1f} false alerts a day. The best "
        f"baseline: {caught(best, 'caught_calibrated'):.0f}% and {best.by_third_time_calibrated.mean():.0f}%, at "
        f"{best.false_per_day_calibrated.mean():.1f}. The towers add nothing here"
    )


def _dangers() -> str:
    minutes = delays().delay_minutes.groupby("danger").max()
    return (
        f"Collapse by day {minutes['collapse by day']:.0f} min, by night {minutes['collapse by night']:.0f}; "
        f"night exit {minutes['night exit']:.0f}; at {urgent_a_week().max():.1f} false urgent alerts a week"
    )


def _falls() -> str:
    rows = recorded("falls_of_concern").query("method == 'every alert' and falls > 0")
    return "; ".join(
        f"{100 * row.falls_caught / row.falls:.0f}% {where}, at {row.false_alerts / row.hours:.1f} false an hour"
        for row, where in zip(rows.itertuples(), ("on the watch that it learnt from", "on another"), strict=True)
    )


def headlines() -> str:
    f1, days = plain_f1().mean(axis=1), recorded("days").query("flats == 'held out' and method == 'CLAN'").iloc[0]
    rows = [
        ("New activities caught, in five flats", _new_activities()),
        ("Dangers planted in real homes, median delay", _dangers()),
        (
            "Five plain activities, with no labels",
            f"F1 {f1['no labels']:.0f}; three simple rules get {f1['three rules']:.0f}",
        ),
        (
            "The resident's days",
            f"Bed and rising within {max(days.went_to_bed_median_error, days.got_up_median_error):.1f} min (median); "
            f"night bathroom visits within one on {days.night_bathroom_visits_within_one:.0%} of nights",
        ),
        ("Acted falls, with falls labelled in training", _falls()),
    ]
    return table(["measured on public recordings", "result"], rows)
