"""From a recording to a bundle."""

from collections import Counter
from dataclasses import dataclass, field

import torch

from clan_model.bundle import Bundle, Manifest, TrainingSummary
from clan_model.detector import choose_device
from clan_model.episodes import AlertRule
from clan_model.errors import InputError
from clan_model.layout import Layout
from clan_model.readings import read_events
from clan_model.times import to_datetime
from clan_training.calibration import calibrate
from clan_training.default_fit import fit_default
from clan_training.examples import Examples, sliding_windows
from clan_training.paper_fit import fit_paper
from clan_training.progress import Progress, quietly
from clan_training.recipes import DefaultRecipe, Fitted, Recipe
from clan_training.recording import Recording
from clan_training.sensors import infer_layout

LEAST_WINDOWS = 60


@dataclass(frozen=True)
class TrainOptions:
    name: str = "model"
    timezone: str = "UTC"
    exclude: tuple[str, ...] = ()
    alerts_per_day: float = 1.0
    recipe: Recipe = field(default_factory=DefaultRecipe)
    device: str = "auto"
    seed: int = 0


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    fitted: Fitted
    notes: list[str]


def fit(examples: Examples, options: TrainOptions, progress: Progress = quietly, hold_out: bool = True) -> Fitted:
    device = choose_device(options.device)
    torch.manual_seed(options.seed)
    if isinstance(options.recipe, DefaultRecipe):
        return fit_default(examples, options.recipe, device, progress)
    return fit_paper(examples, options.recipe, device, progress, hold_out)


def train(recording: Recording, options: TrainOptions, progress: Progress = quietly) -> Trained:
    if not 0 < options.alerts_per_day <= 100:
        raise InputError(f"--alerts-per-day must be above 0 and at most 100, not {options.alerts_per_day}")
    if not len(recording.events):
        raise InputError("there are no events to train on")
    excluded = recording.named(options.exclude)
    layout = infer_layout(recording.events, options.timezone)
    examples = sliding_windows(recording, layout).without(recording, excluded).with_seen_activities()
    if len(examples) < LEAST_WINDOWS:
        raise InputError(
            f"the data gives {len(examples)} windows, one a minute; training needs {LEAST_WINDOWS}, "
            "and a threshold to trust needs about 14 days"
        )
    fitted = fit(examples, options, progress)
    rule, times = AlertRule(), recording.events.time_ms
    manifest = Manifest(
        name=options.name,
        layout=layout,
        activities=tuple(examples.activities) if isinstance(options.recipe, DefaultRecipe) else (),
        design=fitted.design,
        alert_rule=rule,
        calibration=calibrate(fitted.held_out, fitted.scores, options.alerts_per_day, rule),
        training=TrainingSummary(
            homes=tuple(examples.homes),
            start=to_datetime(int(times[0])),
            end=to_datetime(int(times[-1])),
            events=len(times),
            windows=len(examples),
            labelled_windows=int((examples.activity >= 0).sum()),
            excluded_activities=tuple(excluded),
            selections=fitted.selections,
            seed=options.seed,
        ),
    )
    notes = _refused_values(recording, layout)
    if recording.labels and not examples.activities:
        notes.append("no label covers any window, so no activities were learnt; check the labels' times and zone")
    if manifest.calibration.days * options.alerts_per_day < 7:
        notes.append(f"the threshold is rough: {7 / options.alerts_per_day:.0f} days of data or more would settle it")
    return Trained(Bundle.of(manifest, fitted.network, fitted.bank_windows), fitted, notes)


def _refused_values(recording: Recording, layout: Layout) -> list[str]:
    refused = recording.events.take(read_events(recording.events, layout).refused).tolist()
    examples = {sensor: value for _, sensor, _, value in refused}
    return [
        f"{sensor}: left out {count} values such as {examples[sensor]!r}; "
        f"expected {layout.sensors[layout.find(sensor)].expects}"
        for sensor, count in Counter(sensor for _, sensor, _, _ in refused).items()
    ]
