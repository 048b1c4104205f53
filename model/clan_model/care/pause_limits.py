"""How long a pause may last before it is worth an urgent alert, by its place, its hour and the home's habits.

The limit minimises log(limit) + price x the chance that an ordinary pause here lasts longer. That chance comes from the
home's last weeks, and at first from `usual_pauses.csv`, which `benchmarks/pauses.py` works out from public recordings.
"""

import csv
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Literal

import numpy as np

from clan_model.care.daily_stats import Day, Pauses
from clan_model.care.movement import Mark
from clan_model.core.arrays import Floats
from clan_model.core.times import MINUTE_MS

Kind = Literal["quiet", "stay"]
"""A pause in all signs of life, or only in those of someone who is up and about."""

LIMITS = np.array([115, 150, 180, 210, 235, 300, 360, 420, 480, 540, 600, 720, 840])
"""In minutes."""
LEAST_MS: dict[Kind, int] = {"quiet": 115 * MINUTE_MS, "stay": 180 * MINUTE_MS}

_PRICES: dict[Kind, float] = {"quiet": 450, "stay": 700}
"""Together they cost about one false alert in two weeks."""
_PRIOR_PAUSES = 50
"""Other homes count for as many of this home's pauses."""
_HOUR_SPREAD = 1.0
_SHARPNESS = 6
"""A pause counts partly towards limits a little beyond it, since the next may be longer."""
_ALERTED = 1.5
"""A pause that raised an alert counts against no limit beyond this many times its own."""


def nearness(hour: int) -> Floats:
    """The weight of each hour of the day."""
    apart = np.abs(np.arange(24) - hour)
    return np.asarray(np.exp(-0.5 * (np.minimum(apart, 24 - apart) / _HOUR_SPREAD) ** 2))


def tally(days: Iterable[Pauses], place: str, hour: int, is_censored: bool = True) -> tuple[float, Floats]:
    """How many pauses began about here and now, and how many of them outlasted each of `LIMITS`."""
    weights, count, beyond = nearness(hour), 0.0, np.zeros(len(LIMITS))
    for pauses in days:
        count += sum(weights[at] * number for at, number in pauses.counts.get(place, {}).items())
        for own, at, minutes, limit in pauses.long:
            if own == place:
                share = 1 / (1 + (LIMITS / minutes) ** _SHARPNESS)
                if limit and is_censored:
                    share[np.searchsorted(LIMITS, _ALERTED * limit) :] = 0
                beyond += weights[at] * share
    return count, beyond


@cache
def _prior() -> dict[tuple[str, str, int], Floats]:
    _, *rows = csv.reader((files(__package__) / "usual_pauses.csv").read_text().splitlines())
    return {(kind, place, int(hour)): np.array(shares, float) / 100_000 for kind, place, hour, *shares in rows}


def limit_ms(days: Iterable[Day], kind: Kind, since: Mark) -> int:
    count, beyond = tally((day.quiet if kind == "quiet" else day.stays for day in days), since.place, since.hour)
    usual = _prior().get((kind, since.place, since.hour), _prior()[kind, "other", since.hour])
    cost = np.log(LIMITS) + _PRICES[kind] * (beyond + _PRIOR_PAUSES * usual) / (count + _PRIOR_PAUSES)
    return int(LIMITS[np.where(LEAST_MS[kind] > LIMITS * MINUTE_MS, np.inf, cost).argmin()]) * MINUTE_MS
