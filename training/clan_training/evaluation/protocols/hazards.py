"""`hazards`: dangers are planted in each home's real days, and the rules must raise an urgent alert that stays open.

The rules read no score. So a small bundle, of each home's first days, only names the sensors, and every window is calm.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from clan_model.core import DAY_MS, HOUR_MS, LATEST_MS, MINUTE_MS, Alert, Floats, Ints, local_ms, to_ms
from clan_model.engine import Engine, dump_profile, dump_state, load_home
from clan_model.events import Events
from clan_model.scoring import Detector, ModelRegistry, Scores
from clan_model.windows import Timing
from clan_training.data.recording import Recording
from clan_training.evaluation.protocols.dangers import DANGERS, LEAD_MS, Scene
from clan_training.evaluation.study import Study
from clan_training.evaluation.trials import Measured, Plan
from clan_training.fit.config import DefaultConfig
from clan_training.fit.train import TrainOptions, train_bundle

FIRST_DAYS_MS = 3 * DAY_MS
WATCHED_MS = DAY_MS
MISSED = float(WATCHED_MS // MINUTE_MS)
"""The delay of a danger that had raised nothing by then."""

_SMALL = DefaultConfig(tower_steps=2, selector_steps=2, head_steps=2, bank_rows=64, sample=500)
_BEAT_MS = 10 * MINUTE_MS


def calm(detector: Detector, windows: Floats) -> Scores:
    zeros = np.zeros(len(windows))
    return Scores(zeros, [None] * len(windows), zeros, zeros, zeros, zeros, zeros.astype(np.int64))


def registry_for(recording: Recording, options: TrainOptions) -> ModelRegistry:
    events = recording.events
    first_ms = np.full(len(events.home.names), LATEST_MS)
    np.minimum.at(first_ms, events.home.codes, events.time_ms)
    early = events.take(events.time_ms < first_ms[events.home.codes] + FIRST_DAYS_MS)
    bundle = train_bundle(replace(recording, events=early, labels=[]), replace(options, config=_SMALL)).bundle
    return ModelRegistry([Detector(bundle, "cpu")], options.sensors)


def blackouts(events: Events) -> Ints:
    """Starts and ends of the stretches of over a day in which none of several homes sent anything."""
    gaps = np.flatnonzero(np.diff(events.time_ms) > DAY_MS) if len(events.home.names) > 1 else np.zeros(0, int)
    return np.stack([events.time_ms[gaps], events.time_ms[gaps + 1]], 1)


def _alerts(engine: Engine, events: Events) -> list[Alert]:
    return [alert for output in engine.run(events, LATEST_MS) for alert in output.alerts] if len(events) else []


def _delay(engine: Engine, home: str, lead: Events, planted: Events, moment_ms: int) -> float:
    beats = [(home, "heartbeat", at, None) for at in range(moment_ms, moment_ms + WATCHED_MS + _BEAT_MS, _BEAT_MS)]
    _alerts(engine, Events.of(sorted([*lead.tolist(), *planted.tolist(), *beats], key=lambda event: event[2])))
    urgent = [alert for alert in engine.homes[home].open.values() if alert.severity == "urgent"]
    return min([MISSED, *(max(0, to_ms(alert.start) - moment_ms) / MINUTE_MS for alert in urgent)])


def measure_home(registry: ModelRegistry, events: Events, skipped: Ints, draws: int, seed: int) -> Measured:
    home, chance = events.home.names[events.home.codes[0]], np.random.default_rng([seed, len(events)])
    guesses, zone = registry.router.sensor_map(home), next(iter(registry.detectors.values())).layout.zone
    is_motion = np.array([guesses[name].shows_life for name in events.sensor.names])[events.sensor.codes]
    _, first = np.unique(events.time_ms[is_motion] // MINUTE_MS, return_index=True)
    rows = np.flatnonzero(is_motion)[first]
    rows = rows[events.time_ms[rows] >= events.time_ms[0] + FIRST_DAYS_MS]
    hours = local_ms(events.time_ms[rows], zone) % DAY_MS // HOUR_MS
    drawn = sorted(
        (int(row), name)
        for name, danger in DANGERS.items()
        if len(own := rows[np.isin(hours, danger.hours)])
        for row in chance.choice(own, draws)
    )

    engine, fed, saved, untouched = Engine(registry, Timing(), calm), 0, [], list[Alert]()
    for row, _ in drawn:
        until = int(np.searchsorted(events.time_ms, events.time_ms[row] - LEAD_MS))
        untouched += _alerts(engine, events.take(slice(fed, until)))
        saved.append((fed := until, dump_state(engine.homes[home]), dump_profile(engine.homes[home].profile)))
    untouched += _alerts(engine, events.take(slice(fed, None)))

    delays: dict[str, list[float]] = {}
    heard = [events.sensor.names[code] for code in np.unique(events.sensor.codes[is_motion])]
    for (row, name), (start, state, profile) in zip(drawn, saved, strict=True):
        ((_, sensor, moment_ms, _),) = events.take(slice(row, row + 1)).tolist()
        scene = Scene(home, moment_ms, engine.homes[home].sensors, heard, sensor, chance)
        if (planted := DANGERS[name].plant(scene)) is None:
            continue
        trial = Engine(registry, Timing(), calm)
        trial.restore(load_home(state, profile))
        delay = _delay(trial, home, events.take(slice(start, row + 1)), Events.of(planted), moment_ms)
        delays.setdefault(name, []).append(delay)
        if name == "collapse by day":
            delays.setdefault(f"{name}: {scene.sensors[sensor].room}", []).append(delay)

    figures = {"weeks": len(np.unique(events.time_ms // DAY_MS)) / 7}
    for alert in untouched:
        is_skipped = ((skipped[:, 0] <= to_ms(alert.start)) & (to_ms(alert.start) <= skipped[:, 1])).any()
        if alert.is_opening and not is_skipped:
            name = f"{alert.severity} {alert.kind}"
            figures[name] = figures.get(name, 0) + 1
    return Measured(figures, delays)


def plan_hazards(recording: Recording, study: Study) -> list[Plan]:
    events, registry = recording.events, cache(partial(registry_for, recording, study.options))

    def measure(code: int) -> Measured:
        own = events.take(events.home.codes == code)
        return measure_home(registry(), own, blackouts(events), len(study.seeds), study.options.seed)

    codes = np.unique(events.home.codes).tolist()
    return [
        Plan("rules", events.home.names[code], f"{len(study.seeds)} draws", partial(measure, code)) for code in codes
    ]
