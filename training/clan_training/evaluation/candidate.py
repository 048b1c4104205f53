"""Tries a candidate bundle beside the present one, on recent days and on episodes that are planted in them."""

from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from scipy.stats import poisson

from clan_model.adaptation import cost_of
from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, Floats, alert_spans, local_ms, zone_named
from clan_model.engine import Figures, TrainingHome
from clan_model.events import Event, Events, SensorMap, SensorTable, is_heartbeat, is_on
from clan_model.scoring import Detector
from clan_training.data.dataset import Dataset, sliding_windows
from clan_training.data.recording import Label, Recording

_MOST_HOMES = 8
_EPISODES = 48
_EPISODE_MS = HOUR_MS
_LEAD_MS = 2 * HOUR_MS
_SMALL_HOURS = range(1, 4)
_LEAST_MINUTES = 30
"""A sensor that was used in fewer of the home's minutes may be unknown to a bundle."""

_BUDGET_SLACK = 1.5
"""A bundle raises more on unseen days than on its own, until the home's threshold has followed."""
_CHANCE = 0.01
_LEAST_CAUGHT = 1 / 8
"""This only shows that it is not blind. A week of a busy flat gives a dull bundle, which is still better than none."""
_MOST_LOST = 0.1
"""Both bundles see the same episodes, and a refusal only keeps the present one for some days more."""


class _Scene(NamedTuple):
    life: list[Event]
    """The home's own signs of life, from before the trial."""
    sensors: list[str]
    chance: np.random.Generator

    def firing(self, sensors: Sequence[str]) -> list[Event]:
        """Every few seconds. Times count from the episode's start."""
        home, times = self.life[0][0], np.cumsum(self.chance.integers(5, 15, _EPISODE_MS // 5_000) * SECOND_MS)
        starts = [(str(self.chance.choice(sensors)), at) for at in times.tolist() if at < _EPISODE_MS]
        return [(home, name, at + lag, state) for name, at in starts for lag, state in ((0, "on"), (4_000, "off"))]


def _wandering(scene: _Scene) -> list[Event]:
    return scene.firing(scene.sensors)


def _stuck_in_one_place(scene: _Scene) -> list[Event]:
    return scene.firing([str(scene.chance.choice(scene.sensors))])


def _a_busy_time(scene: _Scene) -> list[Event]:
    """One of the home's own, since a time is drawn as often as it has events."""
    start_ms = scene.life[int(scene.chance.integers(len(scene.life)))][2] - _EPISODE_MS // 2
    return [
        (home, name, at - start_ms, value) for home, name, at, value in scene.life if 0 <= at - start_ms < _EPISODE_MS
    ]


_KINDS = (_wandering, _stuck_in_one_place, _a_busy_time)


class _Home(NamedTuple):
    home: TrainingHome
    days: Recording
    planted: list[tuple[Recording, Label]]


class CandidateTrial:
    def __init__(self, events: Events, homes: Sequence[TrainingHome], timezone: str, sensors: SensorTable) -> None:
        """`events` has each home's days from before its trial too."""
        self._timezone, self._sensors, chance = timezone, sensors, np.random.default_rng(0)
        homes, self._homes = homes[:_MOST_HOMES], list[_Home]()
        for home in homes:
            own = Recording(events.take(events.home.codes == events.home.names.index(home.name)))
            planted = self._plant(home, own, _EPISODES // len(homes), chance)
            self._homes.append(_Home(home, own.between(home.tried_ms - _LEAD_MS, None), planted))

    def _plant(
        self, home: TrainingHome, own: Recording, count: int, chance: np.random.Generator
    ) -> list[tuple[Recording, Label]]:
        infos = SensorMap(home.name, [self._sensors])
        before = own.between(None, home.tried_ms).events.tolist()
        moving = {name for name in own.events.sensor.names if infos[name].shows_life and not is_heartbeat(name)}
        life = [event for event in before if event[1] in moving and (event[3] is None or is_on(event[3]) is not None)]
        minutes: dict[str, set[int]] = {}
        for _, sensor, time_ms, _ in life:
            minutes.setdefault(sensor, set()).add(time_ms // MINUTE_MS)
        scene = _Scene(life, [sensor for sensor, used in minutes.items() if len(used) >= _LEAST_MINUTES], chance)
        starts = np.arange(home.tried_ms, own.events.time_ms[-1] - _EPISODE_MS, MINUTE_MS)
        for start_ms, end_ms in home.excused:
            starts = starts[(starts + _EPISODE_MS < start_ms) | (starts > end_ms)]
        starts = starts[np.isin(local_ms(starts, zone_named(self._timezone)) % DAY_MS // HOUR_MS, _SMALL_HOURS)]
        planted = []
        for plant in islice(cycle(_KINDS), count if scene.sensors and len(starts) else 0):
            start_ms = int(chance.choice(starts))
            label = Label(home.name, start_ms, start_ms + _EPISODE_MS, "planted")
            rows = own.between(start_ms - _LEAD_MS, label.end_ms).events.tolist()
            rows += [(home, sensor, start_ms + at, value) for home, sensor, at, value in plant(scene)]
            planted.append((Recording(Events.of(sorted(rows, key=lambda row: row[2]))), label))
        return planted

    def _novelty(self, detector: Detector, home: TrainingHome, windows: Dataset) -> Floats:
        scores = [detector.score(chunk).novelty for chunk in windows.chunks()]
        return np.concatenate([np.zeros(0), *scores]) / home.level

    def run(self, detector: Detector) -> tuple[Figures, float]:
        """Also gives the days that were replayed. An episode counts as caught only if its time was calm without it."""
        layout, cost, windows, caught, planted = detector.layout, 0, 0, 0, 0
        for home, days, episodes in self._homes:
            plain = sliding_windows(days, layout, self._sensors)
            excused = [Label(home.name, *span, "excused") for span in home.excused]
            plain = plain.take((plain.end_ms >= home.tried_ms) & ~plain.touching(excused, layout.window.lookback_ms))
            novelty = self._novelty(detector, home, plain)
            spans = alert_spans(plain.end_ms, novelty, detector.manifest.alert_rule, layout.window.hop_ms)
            cost, windows, planted = cost + cost_of(np.diff(spans)), windows + len(plain), planted + len(episodes)
            for recording, label in episodes:
                during = sliding_windows(recording, layout, self._sensors)
                is_found = (self._novelty(detector, home, during.take(during.touching([label]))) >= 1).any()
                caught += bool(is_found and not (novelty[plain.touching([label])] >= 1).any())
        days_tried = windows * layout.window.hop_ms / DAY_MS
        return Figures(round(cost / days_tried, 2) if windows else 0.0, caught, planted), round(days_tried, 2)


def objection(candidate: Figures, present: Figures | None, days: float, alerts_per_day: float) -> str | None:
    """Why the candidate must not take over, if it must not."""
    if days < 1 or not candidate.planted:
        return "The recent days hold too little that is ordinary to try it on."
    usual = _BUDGET_SLACK * alerts_per_day
    if round(candidate.alerts_per_day * days) > poisson.isf(_CHANCE, usual * days):
        return f"It raised {candidate.alerts_per_day:.1f} alerts a day, and the budget is {alerts_per_day:g}."
    caught = f"It caught {candidate.caught} of {candidate.planted} planted episodes"
    if candidate.caught < _LEAST_CAUGHT * candidate.planted:
        return f"{caught}, which is too few."
    # A bundle that is over its budget catches more for that very reason.
    is_rival = present is not None and present.alerts_per_day <= max(usual, candidate.alerts_per_day)
    if present and is_rival and present.caught - candidate.caught > _MOST_LOST * candidate.planted:
        return f"{caught}, and the present bundle {present.caught}."
    return None
