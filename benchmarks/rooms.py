"""Records the plain activities of flats that a bundle has never seen, and checks that other names change nothing.

CLAN_DATA=FOLDER python -m benchmarks.rooms [activities] [renamed]
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from sklearn.metrics import f1_score

import clan_training
from benchmarks.measuring import row
from benchmarks.recorded import record
from benchmarks.streaming import of_homes, recording, stream, trained
from clan_model.care import PLAIN_ACTIVITIES
from clan_model.core.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, to_ms
from clan_model.events import Names, guess
from clan_training.data.dataset import Dataset, sliding_windows
from clan_training.data.recording import Recording
from clan_training.evaluation.labellers import LABELLERS
from clan_training.fit.train import TrainOptions, layout_for

FIRST_FIVE = {f"hh10{number}" for number in range(1, 6)}
"""The flats on which settings were chosen."""
PATTERNS = {
    "Sleep": "^Sleep$",
    "Living": "Out_Of_Bed|^Eat|Relax|Read|Watch|^Work",
    "Bathroom": "Bed_Toilet|^Toilet|Bathe|Groom|Hygiene",
    "Kitchen": "Cook|Wash",
    "Out": "Leave_Home|Step_Out",
}
OTHER_NAMES = {
    "kitchen": "binary_sensor.kitchen_motion",
    "hallway": "Landing PIR",
    "lounge": "LivingRoom.M004",
    "bedroom": "schlafzimmer_bewegung",
    "bathroom": "zigbee2mqtt/En suite/occupancy",
    "fridge-door": "binary_sensor.refrigerator_contact",
    "front-door": "Main Door",
    "back-door": "binary_sensor.garden_door",
}
_UNSEEN = 16


@cache
def flats() -> Recording:
    """With each label as a plain activity, and without those that are none."""
    whole, labels = recording("casas_hh"), []
    for label in whole.labels:
        if plain := next((name for name, pattern in PATTERNS.items() if re.search(pattern, label.activity)), None):
            labels.append(label._replace(activity=plain))
    return replace(whole, labels=labels)


def others() -> list[str]:
    return sorted(set(flats().events.home.names) - FIRST_FIVE)


def f1(minutes: Dataset, named: list[str | None]) -> np.ndarray:
    truth = [minutes.activities[at] for at in minutes.activity]
    return 100 * f1_score(truth, [name or "" for name in named], labels=PLAIN_ACTIVITIES, average=None)


def figures_of(flat: str, method: str, f1s: np.ndarray) -> dict[str, object]:
    return {"flat": flat, "method": method, **dict(zip(PLAIN_ACTIVITIES, f1s.tolist(), strict=True))}


def three_rules(flat: Recording, minutes: Dataset) -> list[str | None]:
    """The baseline, which is told the front door: the last room; out after the door; the bedroom is sleep by night."""
    events = [event for event in flat.events.tolist() if guess(event[1]).room and event[3] != "off"]
    times = np.array([event[2] for event in events])
    door = "D005" if events[0][0] == "hh108" else "D002"
    door_ms = np.maximum.accumulate([event[2] * event[1].endswith(door) for event in events])
    named: list[str | None] = []
    for end_ms, at in zip(minutes.end_ms.tolist(), np.searchsorted(times, minutes.end_ms) - 1, strict=True):
        room = guess(events[at][1]).room or ""
        if times[at] - door_ms[at] < 15 * SECOND_MS and end_ms - times[at] > MINUTE_MS:
            named.append("Out")
        elif room == "bedroom" and not 10 <= end_ms % DAY_MS // HOUR_MS < 20:
            named.append("Sleep")
        else:
            named.append(room.title() if room in ("bathroom", "kitchen") else "Living")
    return named


def plain() -> Iterator[dict[str, object]]:
    detector = trained(replace(of_homes(flats(), FIRST_FIVE), labels=[]))
    for home in others():
        flat = of_homes(flats(), {home})
        scored, minutes = clan_training.score(detector, flat), sliding_windows(flat, detector.layout)
        days, minutes = len(minutes) / 1_440, minutes.take(minutes.activity >= 0)
        named = {to_ms(result.end): result.activity for result in scored.results}
        opened = Counter(alert.kind for alert in scored.alerts if alert.is_opening)
        doors = [each.sensor for each in layout_for(flat, TrainOptions()).sensor_map if each.type == "exit"]
        yield figures_of(home, "no labels", f1(minutes, [named.get(end_ms) for end_ms in minutes.end_ms.tolist()])) | {
            "novel_per_day": opened["novel_activity"] / days,
            "sensor_faults": opened["sensor_fault"],
            "front_doors": " ".join(doors),
        }
        yield figures_of(home, "three rules", f1(minutes, three_rules(flat, minutes)))


def labelled() -> Iterator[dict[str, object]]:
    learnt, options = of_homes(flats(), FIRST_FIVE), TrainOptions(device="cpu")
    training = sliding_windows(learnt, layout_for(learnt, options))
    for method in ("head", "extra-trees"):
        answer = LABELLERS[method](training, options)
        for home in others():
            minutes = sliding_windows(of_homes(flats(), {home}), training.layout)
            minutes = minutes.take(minutes.activity >= 0)
            named = [training.activities[at] for chunk in minutes.chunks() for at in answer(chunk).argmax(1).tolist()]
            yield figures_of(home, method, f1(minutes, [*named]))


def activities() -> None:
    record("rooms", [*plain(), *labelled()])


def renamed() -> None:
    """The 16 homes of `benchmarks.facility`, through a model of the other 40."""
    whole = recording("tihm")
    homes = np.random.default_rng(0).permutation(sorted(whole.events.home.names)).tolist()
    detector, alerts, same, windows, alike = trained(of_homes(whole, homes[_UNSEEN:])), 0, 0, 0, 0
    for home in homes[:_UNSEEN]:
        events = of_homes(whole, {home}).events
        names = Names([OTHER_NAMES.get(name, name) for name in events.sensor.names], events.sensor.codes)
        own, other = stream(detector, events), stream(detector, replace(events, sensor=names))
        first, second = (
            {(alert.kind, alert.state, alert.severity, alert.start, alert.end) for alert in each.alerts}
            for each in (own, other)
        )
        alerts, same = alerts + len(first | second), same + len(first & second)
        windows, alike = windows + len(own.novelty), alike + int((own.novelty == other.novelty).sum())
    row("alert messages", "the same under other names", "windows", "with the same novelty")
    row(alerts, same, windows, alike)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (activities, renamed)}
    for part in sys.argv[1:] or parts:
        print()
        parts[part]()
