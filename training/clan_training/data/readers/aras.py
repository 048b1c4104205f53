"""ARAS day files: a row a second, with 20 binary sensors and each of two residents' activity.

The files have no dates, so `DAY_n` is read as the n-th day of the year 2000. Sensors are named as in house A.
"""

import io
import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from clan_model.core import SECOND_MS, to_ms, zone_named
from clan_training.data.readers.source import Part, Source
from clan_training.data.recording import Label

SENSORS = [
    "Ph1.wardrobe",
    "Ph2.convertible_couch",
    "Ir1.tv_receiver",
    "Fo1.couch",
    "Fo2.couch",
    "Di3.chair",
    "Di4.chair",
    "Ph3.fridge",
    "Ph4.kitchen_drawer",
    "Ph5.wardrobe",
    "Ph6.bathroom_cabinet",
    "Co1.house_door",
    "Co2.bathroom_door",
    "Co3.shower_door",
    "So1.hall",
    "So2.kitchen",
    "Di1.tap",
    "Di2.water_closet",
    "Te1.kitchen_heat",
    "Fo3.bed",
]
ACTIVITIES = [
    "Other",
    "Going Out",
    "Preparing Breakfast",
    "Having Breakfast",
    "Preparing Lunch",
    "Having Lunch",
    "Preparing Dinner",
    "Having Dinner",
    "Washing Dishes",
    "Having Snack",
    "Sleeping",
    "Watching TV",
    "Studying",
    "Having Shower",
    "Toileting",
    "Napping",
    "Using Internet",
    "Reading Book",
    "Laundry",
    "Shaving",
    "Brushing Teeth",
    "Talking on the Phone",
    "Listening to Music",
    "Cleaning",
    "Having Conversation",
    "Having Guest",
    "Changing Clothes",
]

_ROW = re.compile(r"\s*([01]\s+){20}\d+\s+\d+\s*")
_FIRST_DAY = datetime.fromisoformat("2000-01-01")


def looks_like_aras(source: Source) -> bool:
    return any(_ROW.fullmatch(line) for line in source.head)


def read_aras(source: Source) -> Part:
    day = re.search(r"(?i)day\D?(\d{1,3})", source.path.name)
    if day is None:
        raise source.error("an ARAS file is named for its day, such as DAY_1.txt")
    try:
        table = np.loadtxt(io.StringIO(source.text), np.int8, ndmin=2)
    except ValueError as error:
        raise source.error(f"is not an ARAS day: {error}") from None
    states, codes = table[:, : len(SENSORS)], table[:, len(SENSORS) :]
    if codes.shape[1] != 2 or states.min() < 0 or states.max() > 1 or codes.min() < 1 or codes.max() > len(ACTIVITIES):
        raise source.error(f"an ARAS row has 20 states of 0 or 1, then two activities from 1 to {len(ACTIVITIES)}")

    home = source.options.home
    source.zones_named.add(False)
    midnight = to_ms(_FIRST_DAY + timedelta(days=int(day[1]) - 1), zone_named(source.options.timezone))
    second, sensor = np.nonzero(np.diff(states, axis=0, prepend=np.int8(-1)))
    events = pl.DataFrame(
        {
            "sensor": np.array(SENSORS)[sensor],
            "time": midnight + second * SECOND_MS,
            "value": states[second, sensor],
        }
    ).select(home=pl.lit(home), sensor="sensor", time="time", value=pl.col("value").cast(pl.String))
    labels = []
    for resident, column in enumerate(codes.T, 1):
        starts = np.flatnonzero(np.diff(column, prepend=0))
        edges = (midnight + np.append(starts, len(column)) * SECOND_MS).tolist()
        labels += [
            Label(home, start, end, ACTIVITIES[code - 1], resident)
            for start, end, code in zip(edges, edges[1:], column[starts].tolist(), strict=False)
        ]
    return Part(events, labels)
