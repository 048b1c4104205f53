"""Works out the pauses that are usual in other homes, which a new home starts from.

CLAN_DATA=FOLDER python -m benchmarks.pauses

It writes `usual_pauses.csv` in `clan_model/care/`, from the homes on which settings are chosen: 40 of `tihm`, and
hh101 to hh105. Each row has, for a kind of pause, a place and an hour, how many in 100,000 outlast each limit.
"""

from importlib.resources import files
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.hazards import chosen_on
from clan_model.care.daily_stats import Day
from clan_model.care.pause_limits import LIMITS, Kind, tally
from clan_model.core.times import DAY_MS, LATEST_MS
from clan_model.engine import Engine
from clan_model.windows import Timing
from clan_training.evaluation.protocols.hazards import blackouts, calm, registry_for
from clan_training.fit.train import TrainOptions

PLACES = ("bedroom", "bathroom", "kitchen", "living", "hall", "door")
_LEAST_PAUSES = 3_000
"""Each home counts the same, unless it has fewer."""
_POOLED = 0.002
"""A place that is seldom used at some hour leans on the whole home by this much."""


def days_of_homes(name: str) -> list[list[Day]]:
    recording, homes = chosen_on(name), []
    events, registry = recording.events, registry_for(recording, TrainOptions(device="cpu"))
    spoilt = {day for start, end in blackouts(events) for day in range(start // DAY_MS, end // DAY_MS + 1)}
    for code in np.unique(events.home.codes):
        engine, days = Engine(registry, Timing(), calm), {}
        for output in engine.run(events.take(events.home.codes == code), LATEST_MS):
            days |= {day.number: day for home in output.profiles for day in engine.homes[home].profile.habits.days()}
        homes.append([day for number, day in days.items() if number not in spoilt])
    return homes


def rows_of(homes: list[list[Day]], kind: Kind) -> list[str]:
    counts, beyond = np.zeros((len(PLACES), 24)), np.zeros((len(PLACES), 24, len(LIMITS)))
    for days in homes:
        pauses = [day.quiet if kind == "quiet" else day.stays for day in days]
        weight = 1 / max(_LEAST_PAUSES, sum(sum(own.values()) for each in pauses for own in each.counts.values()))
        for at, hour in np.ndindex(counts.shape):
            count, own = tally(pauses, PLACES[at], hour, is_censored=False)
            counts[at, hour] += weight * count
            beyond[at, hour] += weight * own
    anywhere = beyond.sum(0) / counts.sum(0)[:, None]
    shares = [*((beyond + _POOLED * anywhere) / (counts[..., None] + _POOLED)), anywhere]
    return [
        ",".join([kind, place, str(hour), *(f"{100_000 * share:.0f}" for share in own[hour])])
        for place, own in zip((*PLACES, "other"), shares, strict=True)
        for hour in range(24)
    ]


if __name__ == "__main__":
    homes = days_of_homes("tihm") + days_of_homes("casas_hh")
    lines = [",".join(["kind", "place", "hour", *map(str, LIMITS)])]
    lines += [row for kind in get_args(Kind) for row in rows_of(homes, kind)]
    Path(str(files("clan_model.care")), "usual_pauses.csv").write_text("\n".join(lines) + "\n")
