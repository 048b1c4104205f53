"""Runs a protocol, and sums its trials up into a table."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from statistics import fmean, median, pstdev
from typing import TypeVar

import numpy as np
from msgspec import Struct
from scipy.stats import binomtest

from clan_model.core import InputError, content_id
from clan_model.events import ModalityName
from clan_training.data.naming import activities_matching
from clan_training.data.recording import Recording
from clan_training.evaluation.labellers import LABELLERS
from clan_training.evaluation.methods import AMBIENT_ONLY, BASELINES, METHODS, SAMPLED_ONLY
from clan_training.evaluation.protocols.falls import plan_falls
from clan_training.evaluation.protocols.families import plan_families
from clan_training.evaluation.protocols.hazards import MISSED, plan_hazards
from clan_training.evaluation.protocols.incidents import plan_incidents
from clan_training.evaluation.protocols.known_classes import plan_episodes
from clan_training.evaluation.protocols.labels import plan_labels
from clan_training.evaluation.protocols.open_set import plan_open_set
from clan_training.evaluation.protocols.stream import SPLITS, plan_stream
from clan_training.evaluation.study import Protocol, Study
from clan_training.evaluation.trials import Plan, Trial, run_trials
from clan_training.fit.config import PaperConfig
from clan_training.fit.train import chosen_modality
from clan_training.progress import Progress, quietly

K = TypeVar("K")

_PLANNERS: dict[Protocol, tuple[Callable[[Recording, Study], list[Plan]], tuple[ModalityName, ...]]] = {
    "one-class": (partial(plan_episodes, multi=False), ("ambient",)),
    "multi-class": (partial(plan_episodes, multi=True), ("ambient",)),
    "stream": (plan_stream, ("ambient",)),
    "families": (plan_families, ("ambient",)),
    "incidents": (plan_incidents, ("ambient",)),
    "open-set": (plan_open_set, ("wearable", "crowdsensing")),
    "falls": (plan_falls, ("wearable",)),
    "hazards": (plan_hazards, ("ambient",)),
    "labels": (plan_labels, ("ambient", "wearable", "crowdsensing")),
}
_COUNTS = (
    *("episodes", "caught", "caught_calibrated"),
    *("falls", "falls_caught", "hours", "false_alerts", "hours_apart", "false_alerts_apart"),
)


def methods_for(protocol: Protocol) -> list[str]:
    if protocol == "open-set":
        return [method for method in METHODS if method not in AMBIENT_ONLY]
    offered = {
        "labels": list(LABELLERS),
        "falls": ["default", "alert-on"],
        "hazards": ["default"],
        "incidents": ["default"],
    }
    return offered.get(protocol, [method for method in METHODS if method not in SAMPLED_ONLY])


def baselines_for(protocol: Protocol) -> list[str]:
    return [method for method in methods_for(protocol) if method in (*BASELINES, "extra-trees")]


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
    if not recording.labels and study.protocol not in ("hazards", "incidents"):
        raise InputError(f"`{study.protocol}` needs labels: an activity column, or --labels FILE; `incidents` does not")
    offered, modality = methods_for(study.protocol), chosen_modality(recording, study.options)
    if unknown := [method for method in study.methods if method not in offered]:
        raise InputError(f"{study.protocol} has no method {unknown[0]!r}; choose from {', '.join(offered)}")
    plan, modalities = _PLANNERS[study.protocol]
    if modality not in modalities:
        fitting = ", ".join(name for name, (_, own) in _PLANNERS.items() if modality in own)
        raise InputError(f"{study.protocol} is not for {modality} data; its protocols are {fitting}")
    activities = activities_matching(recording, study.activities)
    study = replace(study, activities=activities, options=replace(study.options, modality=modality))
    trials = run_trials(plan(recording, study), study.resume, _fingerprint(recording, study), progress)
    rows = _summarise_hazards(trials) if study.protocol == "hazards" else summarise(trials)
    return Evaluation(study.protocol, recording.activities, rows, trials)


def _summarise_hazards(trials: Sequence[Trial]) -> list[Row]:
    """A row for each danger, and for each kind of alert on the untouched days."""
    rows, totals = [], Counter[str]()
    for danger in sorted({name for trial in trials for name in trial.curves}):
        delays = np.concatenate([trial.curves.get(danger, []) for trial in trials])
        middle, high = np.quantile(delays, (0.5, 0.9)).tolist()
        figures = {"planted": len(delays), "delay_minutes": middle, "delay_90": high}
        rows.append(Row(danger, "", figures | {"missed": 100 * float(np.mean(delays >= MISSED))}, {}))
    for trial in trials:
        totals.update(trial.figures)
    weeks = totals.pop("weeks")
    urgent = sum(count for kind, count in totals.items() if kind.startswith("urgent"))
    for kind, count in [("all urgent", urgent), *sorted(totals.items())]:
        rows.append(Row("untouched:", kind, {"alerts_per_week": count / weeks}, {}))
    return rows


def _fingerprint(recording: Recording, study: Study) -> str:
    events = recording.events
    columns = (events.home.codes, events.sensor.codes, events.time_ms, events.number, events.word.codes)
    blocks = [] if events.block is None else [block.data for block in events.block if block]
    data = hashlib.sha256(b"".join([*(column.tobytes() for column in columns), *blocks])).hexdigest()
    settings = (replace(study, methods=(), draws=None, resume=None), PaperConfig(), version("clan-novelty"))
    return content_id(data, events.word.names, recording.labels, settings)


def summarise(trials: Sequence[Trial]) -> list[Row]:
    """A row for each method, and for a stream one for each split and one for both."""
    rows = []
    for method, own in _grouped(trials, lambda trial: trial.method).items():
        by_split = _grouped(own, lambda trial: trial.split)
        if tuple(by_split) == SPLITS:
            by_split["both"] = own
        rows += [_row(method, split, chosen) for split, chosen in by_split.items()]
    return rows


def _grouped(trials: Sequence[Trial], key: Callable[[Trial], K]) -> dict[K, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return groups


def _row(method: str, split: str, trials: Sequence[Trial]) -> Row:
    columns = defaultdict(list)
    for pool in _grouped(trials, lambda trial: trial.repeat).values():
        for name, figure in _figures(pool).items():
            columns[name].append(figure)
    mean = {name: fmean(figures) for name, figures in columns.items()}
    spread = {name: pstdev(figures) for name, figures in columns.items() if len(figures) > 1}
    return Row(method, split, mean, spread)


def _figures(trials: Sequence[Trial]) -> dict[str, float]:
    """One draw: counts are pooled over activities, and the rest averaged."""
    figures = {
        name: (sum if name in _COUNTS else fmean)([trial.figures[name] for trial in trials if name in trial.figures])
        for name in dict.fromkeys(name for trial in trials for name in trial.figures)
    }
    if episodes := figures.get("episodes"):
        low, high = binomtest(int(figures["caught"]), int(episodes)).proportion_ci(0.95, "wilson")
        figures |= {
            "recall": 100 * figures["caught"] / episodes,
            "recall_low": 100 * float(low),
            "recall_high": 100 * float(high),
        }
        figures["recall_calibrated"] = 100 * figures.pop("caught_calibrated") / episodes
    if falls := figures.get("falls"):
        figures["fall_recall"] = 100 * figures["falls_caught"] / falls
    for suffix in ("", "_apart"):
        if hours := figures.get(f"hours{suffix}"):
            figures[f"false_per_hour{suffix}"] = figures[f"false_alerts{suffix}"] / hours
    if delays := [delay for trial in trials for delay in trial.curves.get("delay_minutes", [])]:
        figures["delay_minutes"] = median(delays)
    return figures
