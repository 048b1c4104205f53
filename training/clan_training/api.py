"""What the commands do, as functions. Their keywords are named after the commands' options.

torch takes a second to import, so each function that needs it imports it when it is called.
"""

import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, Unpack

import numpy as np

from clan_model.care import GivenRules, check_sensors, read_rules
from clan_model.core import (
    Alert,
    BundleError,
    DayRow,
    Floats,
    InputError,
    Result,
    seconds_to_ms,
    to_datetime,
    zone_named,
)
from clan_model.events import Layout, ModalityName, Reader, Router, SensorTable, is_heartbeat
from clan_training.data.dataset import sliding_windows
from clan_training.data.loading import Data, Reading, load
from clan_training.data.recording import Recording
from clan_training.progress import Progress, quietly

if TYPE_CHECKING:
    from clan_model.bundle import Bundle
    from clan_model.scoring import Detector
    from clan_training.fit.config import Ablation
    from clan_training.fit.train import Trained

Model: TypeAlias = "str | PathLike[str] | Trained | Bundle | Detector"
"""A bundle's folder, what `train` gave, or a bundle or detector that is already loaded."""
Sensors: TypeAlias = str | PathLike[str] | SensorTable | None
"""A sensor map, which overrides what is guessed of the sensors."""

_REFUSALS_NOTED = 20
_NO_SENSORS = "the bundle knows none of the sensors, and can read none by its room and type"


@dataclass(frozen=True)
class Windows:
    """Sorted by home, then by time."""

    values: Floats
    """Windows x channels x steps, as `Detector.score` takes them."""
    home: list[str]
    end: list[datetime]
    activity: list[str | None]
    """The recording's label for each window."""


@dataclass
class Scored:
    results: list[Result] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was left out, and why."""
    days: list[DayRow] = field(default_factory=list)
    """A row for each home and local date."""


def read(data: Data, **reading: Unpack[Reading]) -> Recording:
    """Reads files, folders, or a polars or pandas frame. The recording's `notes` say what was left out."""
    return load(data, reading).chosen


def train(
    data: Data,
    out: str | PathLike[str] | None = None,
    *,
    name: str | None = None,
    modality: ModalityName | None = None,
    window: float | None = None,
    exclude_activity: str | Sequence[str] = (),
    alert_on: str | Sequence[str] = (),
    front_door: str | Sequence[str] = (),
    sensors: Sensors = None,
    by_rooms: bool | None = None,
    alerts_per_day: float = 1.0,
    preset: Literal["default", "paper"] = "default",
    ablation: "Ablation | None" = None,
    labeller: str = "head",
    encoder: "Model | None" = None,
    outdoor: str | Sequence[str] = (),
    resample: bool = True,
    report: str | PathLike[str] | None = None,
    device: str = "auto",
    seed: int = 0,
    progress: Progress = quietly,
    **reading: Unpack[Reading],
) -> "Trained":
    """Learns what is usual, and writes the bundle to the folder `out` if one is given. `window` is in seconds.

    Without `alert_on`, a bundle that is already in `out` passes on its activities of concern.
    """
    from clan_training.fit.config import LabellerConfig, preset_named
    from clan_training.fit.train import TrainOptions, train_bundle, window_to_ms

    config = preset_named(preset, ablation)
    borrowed, table = _bundle_of(encoder) if encoder else None, SensorTable.of(sensors)
    loaded, inherited = load(data, reading), () if alert_on else _concerns_in(out)
    options = TrainOptions(
        name=name or (Path(out).resolve().name if out else TrainOptions.name),
        timezone=loaded.timezone,
        exclude=_names(exclude_activity),
        alert_on=_names(alert_on) or inherited,
        front_doors=_names(front_door),
        sensors=table,
        by_rooms=by_rooms,
        alerts_per_day=alerts_per_day,
        config=config,
        device=device,
        seed=seed,
        modality=modality,
        window_ms=window_to_ms(window),
        labeller=LabellerConfig(labeller, outdoor=_names(outdoor), resample=resample, encoder=borrowed),
    )
    trained = train_bundle(loaded.chosen, options, progress)
    trained.notes[:0] = loaded.notes
    if inherited:
        trained.notes.append(f"kept --alert-on {', '.join(inherited)} from the bundle that this one replaces")
    if out:
        trained.save(out)
    if report:
        from clan_training.report import write_training_report

        write_training_report(Path(report), trained)
    return trained


def cut_windows(model: Model, data: Data, *, sensors: Sensors = None, **reading: Unpack[Reading]) -> Windows:
    """The windows that the model would score. Events before `start` only set the scene."""
    layout, table = _detector_of(model, "cpu").layout, SensorTable.of(sensors)
    loaded = load(data, reading, layout.timezone)
    _check_sensors(layout, loaded.with_history, table)
    dataset = sliding_windows(loaded.with_history, layout, table)
    dataset = dataset.take(dataset.end_ms >= loaded.start_ms)
    return Windows(
        dataset.windows(),
        [dataset.homes[at] for at in dataset.home],
        [to_datetime(end_ms) for end_ms in dataset.end_ms.tolist()],
        [dataset.activities[at] if at >= 0 else None for at in dataset.activity],
    )


def score(
    model: Model,
    data: Data,
    *,
    sensors: Sensors = None,
    rules: GivenRules = None,
    device: str = "auto",
    **reading: Unpack[Reading],
) -> Scored:
    """The results, alerts and days that a service would give. Events before `start` only set the scene.

    `rules` are carers' rules: a JSON file, or a list of dicts.
    """
    scored = Scored()
    for batch in score_in_batches(model, data, sensors=sensors, rules=rules, device=device, **reading):
        scored.results += batch.results
        scored.alerts += batch.alerts
        scored.notes += batch.notes
        scored.days += batch.days
    return scored


def score_in_batches(
    model: Model,
    data: Data,
    *,
    sensors: Sensors = None,
    rules: GivenRules = None,
    device: str = "auto",
    **reading: Unpack[Reading],
) -> Iterator[Scored]:
    """What `score` gives, a part at a time, so that memory does not grow with the results."""
    from clan_model.engine import Engine
    from clan_model.scoring import ModelRegistry
    from clan_model.windows import Timing

    carer_rules, table, detector = read_rules(rules), SensorTable.of(sensors), _detector_of(model, device)
    registry = ModelRegistry([detector], table)
    check_sensors(carer_rules, registry.router.sensor_map)
    loaded = load(data, reading, detector.layout.timezone)
    yield Scored(notes=loaded.notes)
    _check_sensors(detector.layout, loaded.with_history, table)
    engine = Engine(registry, Timing(), max_homes=sys.maxsize, rules=carer_rules)
    start = to_datetime(loaded.start_ms)
    refused: Counter[tuple[str | None, str]] = Counter()
    for output in engine.run(loaded.with_history.events, seconds_to_ms(time.time())):
        refused.update((rejection.sensor, rejection.reason) for rejection in output.rejections)
        yield Scored(
            [result for result in output.results if result.end and result.end >= start],
            [alert for alert in output.alerts if alert.time >= start],
            days=_days_from(start, output.days),
        )
    commonest = refused.most_common(_REFUSALS_NOTED)
    notes = [f"left out {count} events of {sensor}: {reason}" for (sensor, reason), count in commonest]
    if len(refused) > _REFUSALS_NOTED:
        notes.append(f"left out {refused.total()} events in all")
    if unwatched := [name for name, home in engine.homes.items() if not home.hearing.usable_ms]:
        notes.append(f"{len(unwatched)} homes, such as {unwatched[0]}, are not watched: {_NO_SENSORS}")
    if any(rule.ward for rule in carer_rules):
        notes.append("rules for a ward were left out, since a recording has no wards")
    if held := engine.held:
        notes.append(f"left out {held} last events that jump far ahead, with nothing to confirm their time")
    recent = [row for home in engine.homes.values() for row in home.recent_days()]
    yield Scored(notes=notes, days=_days_from(start, recent))


def _days_from(start: datetime, rows: list[DayRow]) -> list[DayRow]:
    return [row for row in rows if row.date >= start.astimezone(zone_named(row.timezone)).date()]


def _names(names: str | Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _concerns_in(folder: str | PathLike[str] | None) -> tuple[str, ...]:
    """The patterns of the bundle that is there, if there is a whole one."""
    try:
        concerns = _bundle_of(folder).manifest.concerns if folder else ()
    except BundleError:
        return ()
    return tuple(dict.fromkeys(concern.pattern for concern in concerns))


def _bundle_of(model: Model) -> "Bundle":
    from clan_model.bundle import Bundle
    from clan_training.fit.train import Trained

    if isinstance(model, str | PathLike):
        return Bundle.load(Path(model))
    if isinstance(model, Trained):
        return model.bundle
    if isinstance(model, Bundle):
        return model
    raise InputError(f"expected a bundle, its folder or what `train` gave, not a {type(model).__name__}")


def _detector_of(model: Model, device: str) -> "Detector":
    from clan_model.scoring import Detector

    return model if isinstance(model, Detector) else Detector(_bundle_of(model), device)


def _check_sensors(layout: Layout, recording: Recording, table: SensorTable) -> None:
    router, events = Router([Reader("", layout, ())], table), recording.events
    is_beat = np.array([is_heartbeat(name) for name in events.sensor.names])[events.sensor.codes]
    if not (router.route(events, cache(router.sensor_map)).own[""] & ~is_beat).any():
        known = ", ".join(sensor.name for sensor in layout.sensors)
        advice = "; give their rooms and types with --sensors" if layout.knows_rooms else ""
        raise InputError(
            f"the bundle knows none of the data's sensors, such as {events.sensor.names[0]!r}; it has {known}{advice}"
        )
