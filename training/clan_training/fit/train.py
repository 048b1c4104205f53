"""From a recording to a bundle."""

from collections import Counter
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import torch

from clan_model.bundle import Bundle, Manifest, TrainingSummary
from clan_model.core import DAY_MS, SECOND_MS, AlertRule, InputError, to_datetime
from clan_model.events import Layout, ModalityName, SensorTable, read_events
from clan_model.networks import Labelled
from clan_model.scoring import choose_device
from clan_model.windows import MODALITIES, modality_of
from clan_training.data.dataset import Dataset, sliding_windows
from clan_training.data.folds import validation_rows
from clan_training.data.infer_map import survey
from clan_training.data.inspection import LEAST_WINDOWS
from clan_training.data.map_notes import map_notes
from clan_training.data.mapped_layout import carried_layout, mapped_layout, without_rare_states
from clan_training.data.naming import activities_matching
from clan_training.data.recording import Recording
from clan_training.fit.ambient import fit_ambient
from clan_training.fit.concerns import check_learnt, concerns_named
from clan_training.fit.config import DefaultConfig, Fitted, LabellerConfig, PresetConfig
from clan_training.fit.impacts import learn_impacts
from clan_training.fit.labelling import Labelling, check_labeller, learn_labels
from clan_training.fit.paper import fit_paper
from clan_training.fit.sampled import fit_sampled
from clan_training.fit.threshold import calibrate
from clan_training.progress import Progress, quietly

_MOST_ALERTS_PER_DAY = 100
_SETTLING_ALERTS = 7
"""A threshold that was set on fewer alerts than this is rough."""


@dataclass(frozen=True)
class TrainOptions:
    name: str = "model"
    timezone: str = "UTC"
    exclude: tuple[str, ...] = ()
    alerts_per_day: float = 1.0
    config: PresetConfig = field(default_factory=DefaultConfig)
    device: str = "auto"
    seed: int = 0
    modality: ModalityName | None = None
    """By default, what the recording suggests."""
    window_ms: int | None = None
    labeller: LabellerConfig = field(default_factory=LabellerConfig)
    front_doors: tuple[str, ...] = ()
    """By default, the sensors whose names suggest one."""
    sensors: SensorTable = field(default_factory=SensorTable)
    by_rooms: bool | None = None
    """By default, where the homes have different kits."""
    alert_on: tuple[str, ...] = ()
    """Patterns of the activities of concern."""


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    fitted: Fitted
    notes: list[str]

    def save(self, folder: str | PathLike[str]) -> None:
        self.bundle.save(Path(folder))


def window_to_ms(seconds: float | None) -> int | None:
    if seconds is not None and not 0 < seconds * SECOND_MS <= DAY_MS:
        raise InputError(f"--window takes a number of seconds, not {seconds}")
    return None if seconds is None else round(SECOND_MS * seconds)


def chosen_modality(recording: Recording, options: TrainOptions) -> ModalityName:
    blocks = recording.events.block
    dense = blocks is not None and bool(blocks.astype(bool).any())
    if options.modality and options.modality not in MODALITIES:
        raise InputError(f"there is no modality {options.modality!r}; choose from {', '.join(MODALITIES)}")
    return options.modality or recording.modality or ("wearable" if dense else "ambient")


def layout_for(recording: Recording, options: TrainOptions) -> Layout:
    modality = chosen_modality(recording, options)
    if options.window_ms and MODALITIES[modality].is_installed:
        raise InputError("--window is for wearables and crowdsensing; an ambient window lasts 10 minutes")
    if not MODALITIES[modality].is_installed:
        if options.front_doors or options.by_rooms:
            raise InputError("--front-door and --by-rooms are for ambient sensors")
        window_ms = options.window_ms or recording.window_ms
        return carried_layout(recording.events, options.timezone, modality, window_ms, options.sensors)
    return mapped_layout(survey(recording, options.sensors, options.front_doors), options.timezone, options.by_rooms)


def fit(dataset: Dataset, options: TrainOptions, progress: Progress = quietly, hold_out: bool = True) -> Fitted:
    device = choose_device(options.device)
    torch.manual_seed(options.seed)
    if not isinstance(options.config, DefaultConfig):
        return fit_paper(dataset, options.config, device, progress, hold_out)
    validation = validation_rows(dataset, options.seed)
    if modality_of(dataset.layout).is_installed:
        return fit_ambient(dataset, validation, options.config, options.alerts_per_day, device, progress)
    return fit_sampled(dataset, validation, options.config, device, progress)


def fit_labeller(
    dataset: Dataset, fitted: Fitted | None, options: TrainOptions, progress: Progress = quietly
) -> Labelling:
    torch.manual_seed(options.seed)
    held = validation_rows(dataset, options.seed)
    return learn_labels(dataset, held, fitted, options.labeller, choose_device(options.device), progress)


def train_bundle(recording: Recording, options: TrainOptions, progress: Progress = quietly) -> Trained:
    if not 0 < options.alerts_per_day <= _MOST_ALERTS_PER_DAY:
        raise InputError(
            f"--alerts-per-day must be above 0 and at most {_MOST_ALERTS_PER_DAY}, not {options.alerts_per_day}"
        )
    if not len(recording.events):
        raise InputError("there are no events to train on")
    excluded = activities_matching(recording, options.exclude)
    layout = layout_for(recording, options)
    dataset = sliding_windows(without_rare_states(recording, layout), layout).without(recording, excluded)
    return train_on(dataset, recording, replace(options, exclude=tuple(excluded)), progress)


def train_on(dataset: Dataset, recording: Recording, options: TrainOptions, progress: Progress = quietly) -> Trained:
    """`dataset` holds the windows of the recording that may be learnt from."""
    dataset, layout = dataset.with_seen_activities(), dataset.layout
    if len(dataset) < LEAST_WINDOWS:
        raise InputError(
            f"the data gives {len(dataset)} windows, one every {layout.window.hop_ms / SECOND_MS:g} s; "
            f"training needs {LEAST_WINDOWS}, and a threshold to trust needs about 14 days"
        )
    check_labeller(options.labeller, dataset)
    concerns = concerns_named(recording, options.alert_on)
    check_learnt(concerns, dataset.activities)
    if concerns and not isinstance(options.config, DefaultConfig) and options.labeller.name == "head":
        raise InputError("--alert-on needs activities to be named, and --preset paper names none without a --labeller")
    return bundled(fit(dataset, options, progress), dataset, recording, options, progress)


def bundled(
    fitted: Fitted, dataset: Dataset, recording: Recording, options: TrainOptions, progress: Progress = quietly
) -> Trained:
    """Adds to a fitted network its labeller, its concerns and its threshold."""
    concerns, layout = concerns_named(recording, options.alert_on), dataset.layout
    labelling = fit_labeller(dataset, fitted, options, progress)
    judge = learn_impacts(dataset, recording, concerns, options.seed)
    learnt, rule, times = labelling.learnt, AlertRule(), recording.events.time_ms
    manifest = Manifest(
        name=options.name,
        modality=layout.modality,
        layout=judge.layout if judge else layout,
        activities=tuple(dataset.activities) if learnt or fitted.rehearse else (),
        design=fitted.design,
        recogniser=learnt.design if learnt else None,
        concerns=tuple(concerns),
        impacts=judge.design if judge else None,
        alert_rule=rule,
        calibration=calibrate(fitted.held_out, fitted.scores, options.alerts_per_day, rule),
        recurrence=fitted.recurrence,
        training=TrainingSummary(
            homes=tuple(dataset.homes),
            start=to_datetime(int(times[0])),
            end=to_datetime(int(times[-1])),
            events=len(times),
            windows=len(dataset),
            labelled_windows=int((dataset.activity >= 0).sum()),
            excluded_activities=options.exclude,
            selections=fitted.selections,
            seed=options.seed,
            validations=labelling.validations,
        ),
    )
    network = Labelled(fitted.network, learnt.recogniser) if learnt else fitted.network
    bundle = Bundle.of(manifest, network, fitted.bank_windows, judge.forest if judge else None)
    return Trained(bundle, fitted, _notes(recording, manifest))


def _notes(recording: Recording, manifest: Manifest) -> list[str]:
    notes, calibration = _refused_values(recording, manifest.layout), manifest.calibration
    if manifest.layout.is_mapped:
        notes += map_notes(recording.events, manifest.layout)
    if recording.labels and not manifest.training.labelled_windows:
        notes.append("no label covers any window, so no activities were learnt; check the labels' times and zone")
    if manifest.activities and manifest.labeller not in manifest.training.validations:
        notes.append("confidence is not calibrated: that needs the same activities labelled on two days or people")
    if manifest.concerns and modality_of(manifest.layout).shows_falls and not manifest.impacts:
        notes.append(
            "no concern is judged by its impact: that needs a blow in most episodes, and an `acc` with gravity"
        )
    if calibration.days * calibration.alerts_per_day < _SETTLING_ALERTS:
        needed = _SETTLING_ALERTS / calibration.alerts_per_day
        notes.append(f"the threshold is rough: {needed:.2g} days of data or more would settle it")
    return notes


def _refused_values(recording: Recording, layout: Layout) -> list[str]:
    refused = recording.events.take(read_events(recording.events, layout).refused).tolist()
    last = {sensor: value for _, sensor, _, value in refused}
    return [
        f"{sensor}: left out {count} values such as {last[sensor]!r}; "
        f"expected {layout.sensors[layout.find(sensor)].expects}"
        for sensor, count in Counter(sensor for _, sensor, _, _ in refused).items()
    ]
