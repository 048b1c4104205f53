"""Runs a protocol, and sums its trials up into a table."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from statistics import NormalDist, fmean, median, pstdev
from typing import Literal

from msgspec import Struct

from clan_model.errors import InputError
from clan_model.messages import content_id
from clan_training.evaluation.day_protocols import plan_labels, plan_stream
from clan_training.evaluation.episode_protocols import plan_episodes
from clan_training.evaluation.methods import BASELINES, LABELLERS, METHODS
from clan_training.evaluation.trials import Plan, Trial, run_trials
from clan_training.fitting import TrainOptions
from clan_training.progress import Progress, quietly
from clan_training.recipes import DefaultRecipe, PaperRecipe
from clan_training.recording import Recording

Protocol = Literal["one-class", "multi-class", "stream", "labels"]

_PLANNERS: dict[Protocol, Callable[[Recording, Sequence[str], Sequence[str], int, TrainOptions], list[Plan]]] = {
    "one-class": partial(plan_episodes, multi=False),
    "multi-class": partial(plan_episodes, multi=True),
    "stream": plan_stream,
    "labels": plan_labels,
}
_DRAWS: dict[Protocol, int] = {"one-class": 3, "multi-class": 5, "stream": 1, "labels": 3}
_COUNTS = ("episodes", "caught", "caught_calibrated")


@dataclass(frozen=True)
class Study:
    protocol: Protocol
    methods: Sequence[str] = ("default",)
    activities: Sequence[str] = ()
    """The activities to take in turn. Empty means all."""
    draws: int | None = None
    options: TrainOptions = field(default_factory=TrainOptions)
    resume: Path | None = None

    @property
    def model_options(self) -> TrainOptions:
        """For a model like the first method."""
        return replace(self.options, recipe=PaperRecipe()) if self.methods[0].startswith("paper") else self.options


def baselines_for(protocol: Protocol) -> list[str]:
    return ["extra-trees"] if protocol == "labels" else list(BASELINES)


class Row(Struct):
    method: str
    split: str
    mean: dict[str, float]
    spread: dict[str, float]
    """The standard deviation over draws, where there are several."""


class Evaluation(Struct):
    protocol: Protocol
    activities: list[str]
    rows: list[Row]
    trials: list[Trial]


def evaluate(recording: Recording, study: Study, progress: Progress = quietly) -> Evaluation:
    if not recording.labels:
        raise InputError("evaluation needs labels: an activity column, or --labels FILE")
    offered = LABELLERS if study.protocol == "labels" else METHODS
    if unknown := [method for method in study.methods if method not in offered]:
        raise InputError(f"{study.protocol} has no method {unknown[0]!r}; choose from {', '.join(offered)}")
    activities = recording.named(study.activities) or recording.activities
    draws = study.draws or _DRAWS[study.protocol]
    plans = _PLANNERS[study.protocol](recording, activities, study.methods, draws, study.options)
    trials = run_trials(plans, study.resume, _fingerprint(recording, study, activities), progress)
    return Evaluation(study.protocol, recording.activities, summarise(trials), trials)


def _fingerprint(recording: Recording, study: Study, activities: Sequence[str]) -> str:
    events = recording.events
    columns = (events.home.codes, events.sensor.codes, events.time_ms, events.number, events.word.codes)
    data = hashlib.sha256(b"".join(column.tobytes() for column in columns)).hexdigest()
    settings = (
        study.protocol,
        activities,
        study.options,
        DefaultRecipe(),
        PaperRecipe(),
        version("clan-novelty"),
    )
    return content_id(data, events.word.names, recording.labels, settings)


def summarise(trials: Sequence[Trial]) -> list[Row]:
    """A row for each method, and for a stream one for each split and one for both."""
    rows = []
    for method in dict.fromkeys(trial.method for trial in trials):
        own = [trial for trial in trials if trial.method == method]
        splits = list(dict.fromkeys(_split(trial) for trial in own))
        for split in splits + ["both"] * (len(splits) > 1):
            chosen = sorted((trial for trial in own if split in (_split(trial), "both")), key=_seed)
            draws = [_figures(list(group)) for _, group in groupby(chosen, _seed)]
            columns = {name: [draw[name] for draw in draws if name in draw] for draw in draws for name in draw}
            mean = {name: fmean(values) for name, values in columns.items()}
            rows.append(Row(method, split, mean, {name: pstdev(v) for name, v in columns.items() if len(v) > 1}))
    return rows


def _split(trial: Trial) -> str:
    return trial.draw.rpartition(", ")[0]


def _seed(trial: Trial) -> str:
    return trial.draw.rpartition(", ")[2]


def _figures(trials: Sequence[Trial]) -> dict[str, float]:
    """One draw: counts are pooled over activities, and the rest averaged."""
    figures = {
        name: (sum if name in _COUNTS else fmean)([trial.figures[name] for trial in trials if name in trial.figures])
        for name in dict.fromkeys(name for trial in trials for name in trial.figures)
    }
    if episodes := figures.get("episodes"):
        low, high = wilson_interval(figures["caught"], episodes)
        figures |= {
            "recall": 100 * figures["caught"] / episodes,
            "recall_low": 100 * low,
            "recall_high": 100 * high,
        }
        figures["recall_calibrated"] = 100 * figures.pop("caught_calibrated") / episodes
    if delays := [delay for trial in trials for delay in trial.curves.get("delay_minutes", [])]:
        figures["delay_minutes"] = median(delays)
    return figures


def wilson_interval(hits: float, count: float) -> tuple[float, float]:
    """The 95% interval of a share."""
    z = NormalDist().inv_cdf(0.975)
    centre = (hits + z * z / 2) / (count + z * z)
    reach = z * (hits * (count - hits) / count + z * z / 4) ** 0.5 / (count + z * z)
    return centre - reach, centre + reach
