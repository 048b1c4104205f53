"""A simulated watch and air-quality kit, for a resident of the simulated facility."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, Floats
from clan_model.events import Block, Event, Events
from clan_training.data.recording import Label, Recording
from clan_training.simulation.flats import Facility


class Movement(NamedTuple):
    posture: tuple[float, float, float]
    """The direction of gravity at the wrist."""
    swing: tuple[float, float, float]
    """In m/s²."""
    hz: float


MOVEMENTS = {
    "Sit": Movement((0.1, 0.2, 1), (0.05, 0.05, 0.05), 0.3),
    "Walk": Movement((1, 0.2, 0.1), (2, 1.2, 0.6), 1.6),
    "Arm_exercises": Movement((0.3, 1, 0.3), (1.5, 3.5, 2.5), 0.6),
    "Stand": Movement((1, 0.1, 0.2), (0.15, 0.1, 0.1), 0.4),
}
_LYING = Movement((0.1, 0.15, 1), (0.05, 0.05, 0.05), 0.3)
_RATE_HZ = 50
_BOUT_S = 20
_GRAVITY = 9.81
_TURNING = 2

KIT_SENSORS = ("kit.pm2_5", "kit.no2", "kit.temperature", "kit.humidity")
AIR = {"Indoors": (6, 12, 21, 45), "Cooking": (45, 35, 23, 58), "Outdoors": (16, 48, 11, 72)}
_SMOKE = (180, 14, 21, 45)
_SMOKE_MS = 25 * MINUTE_MS
_PLACES = {"Cook": "Cooking", "Out": "Outdoors"}
_KIT_NOISE = (0.12, 0.08, 0.01, 0.02)
_KIT_ON_MS = range(7 * HOUR_MS, 22 * HOUR_MS)
"""It charges overnight."""
_KIT_RESPONSE = 0.5
"""The share of a change in the air that the kit shows within a minute."""


def simulate_watch(home: str, starts_ms: Sequence[int], minutes: int, seed: int = 0, fall: bool = False) -> Facility:
    """The watch is worn for `minutes` from each start. The fall ends a walk halfway through the last stretch."""
    chance, bouts = np.random.default_rng(seed), minutes * 60 // _BOUT_S
    events: list[Event] = []
    labels: list[Label] = []
    for start_ms in starts_ms:
        names = list(itertools.islice(itertools.cycle(MOVEMENTS), bouts))
        if fall and start_ms == starts_ms[-1]:
            names = [*names[: names.index("Walk", bouts // 2) + 1], "Fall", *names][:bouts]
        for bout, name in enumerate(names):
            begins = start_ms + bout * _BOUT_S * SECOND_MS
            labels.append(Label(home, begins, begins + _BOUT_S * SECOND_MS, name))
            samples = _falling(chance) if name == "Fall" else _moving(MOVEMENTS[name], chance)
            # A wrist turns fastest while its acceleration changes most.
            turning = np.gradient(samples, axis=0)[:, ::-1] * _TURNING
            events += [
                (home, sensor, begins + second * SECOND_MS, Block.even(block, _RATE_HZ))
                for second, blocks in enumerate(np.split(np.stack([samples, turning]), _BOUT_S, axis=1))
                for sensor, block in zip(("wrist.acc", "wrist.gyro"), blocks, strict=True)
            ]
    planted = [label for label in labels if label.activity == "Fall"]
    return Facility(Recording(Events.of(events), labels, modality="wearable"), planted)


def _moving(movement: Movement, chance: np.random.Generator) -> Floats:
    seconds = np.arange(_BOUT_S * _RATE_HZ)[:, None] / _RATE_HZ
    posture = chance.normal(movement.posture, 0.04)
    phase = 2 * np.pi * movement.hz * chance.normal(1, 0.05) * seconds + chance.uniform(0, 2 * np.pi) + np.arange(3)
    swing = np.multiply(movement.swing, chance.normal(1, 0.08)) * (np.sin(phase) + 0.3 * np.sin(2 * phase))
    return np.asarray(_GRAVITY * posture / np.linalg.norm(posture) + swing + chance.normal(0, 0.06, swing.shape))


def _falling(chance: np.random.Generator) -> Floats:
    """Half a second of free fall, an impact that rings out, and lying still."""
    samples, drop = _moving(_LYING, chance), _RATE_HZ // 2
    samples[:drop] *= 0.1
    since = np.arange(len(samples) - drop)[:, None] / _RATE_HZ
    samples[drop:] += np.array([38, -30, 24]) * np.exp(-4 * since) * np.cos(2 * np.pi * 4 * since)
    return samples


def simulate_kit(plan: Sequence[Label], seed: int = 0, smoke_ms: int | None = None) -> Facility:
    """A row a minute from a kit that is carried through one resident's `plan`, with smoke in the air at `smoke_ms`."""
    chance, home = np.random.default_rng(seed), plan[0].home
    labels = [label._replace(activity=_PLACES.get(label.activity, "Indoors")) for label in plan]
    planted = [] if smoke_ms is None else [Label(home, smoke_ms, smoke_ms + _SMOKE_MS, "Smoke_in_the_air")]
    events: list[Event] = []
    level = np.array(AIR["Indoors"], float)
    for _, start, end, place, _ in labels:
        for time in range(start - start % -MINUTE_MS, end, MINUTE_MS):
            if time % DAY_MS not in _KIT_ON_MS:
                continue
            is_smoky = any(label.start_ms <= time < label.end_ms for label in planted)
            level += _KIT_RESPONSE * (np.array(_SMOKE if is_smoky else AIR[place]) - level)
            row = (level * chance.lognormal(0, _KIT_NOISE)).round(1).tolist()
            events += [(home, sensor, time, value) for sensor, value in zip(KIT_SENSORS, row, strict=True)]
    return Facility(Recording(Events.of(events), labels, modality="crowdsensing"), planted)
