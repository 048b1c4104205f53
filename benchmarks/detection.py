"""Records what a freshly trained bundle catches in homes, in benchmarks/results.

    CLAN_DATA=FOLDER python -m benchmarks.detection [PART...]

Finished trials are kept in benchmarks/runs, so a run resumes. Delete that folder after changing the model.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

from benchmarks.authors_split import plan_one_class
from benchmarks.recorded import record
from benchmarks.streaming import of_homes
from clan_cli.terminal import show_progress
from clan_training.data.readers import ReadOptions, aras, read_recording
from clan_training.data.recording import Recording
from clan_training.evaluation.protocols.stream import plan_stream
from clan_training.evaluation.runner import evaluate
from clan_training.evaluation.study import Protocol, Study
from clan_training.evaluation.trials import Trial, run_trials

RUNS = Path(__file__).parent / "runs"
FILES = {"dsads": "dsads/torso.npz"}
CHOSEN_ON = {f"hh10{number}" for number in range(1, 6)}
EPISODES = {
    "casas_adlmr": [f"Task_{task}" for task in range(1, 16) if task != 5],
    "aras_a": aras.ACTIVITIES[:16],
}
HELD_OUT = {
    "casas_month": ["Bathe", "Cook_Dinner", "Dress", "Read", "Bed_Toilet_Transition"],
    "aras_a": [
        *("Preparing Dinner", "Washing Dishes", "Studying", "Having Shower"),
        *("Napping", "Laundry", "Shaving", "Having Guest"),
    ],
}


@cache
def recording(name: str) -> Recording:
    return read_recording([Path(os.environ["CLAN_DATA"], FILES.get(name, name))], ReadOptions())


def rows_of(name: str, trials: Iterable[Trial]) -> Iterator[dict[str, object]]:
    for trial in trials:
        yield {"data": name, "method": trial.method, "case": trial.case[:40], "draw": trial.draw, **trial.figures}


def study(part: str, protocol: Protocol, sets: dict[str, list[str]], methods: Sequence[str], draws: int) -> None:
    rows: list[dict[str, object]] = []
    for name, activities in sets.items():
        asked = Study(protocol, methods, activities, draws, resume=RUNS)
        rows += rows_of(name, evaluate(recording(name), asked, show_progress).trials)
    record(part, rows)


def families(methods: Sequence[str]) -> None:
    flats = [home for home in recording("casas_hh").events.home.names if home not in CHOSEN_ON]
    found = evaluate(of_homes(recording("casas_hh"), flats), Study("families", methods, resume=RUNS), show_progress)
    record("families", rows_of("casas_hh", found.trials))


def paper_on_streams() -> None:
    """It is slow to train, so this takes each home's first two activities, on the `forward` days."""
    rows: list[dict[str, object]] = []
    for name, activities in HELD_OUT.items():
        plans = plan_stream(recording(name), Study("stream", ["paper"], activities[:2]))
        plans = [plan for plan in plans if plan.split == "forward" and plan.case in activities]
        rows += rows_of(name, run_trials(plans, RUNS, name, show_progress))
    record("paper_streams", rows)


def authors_split() -> None:
    rows: list[dict[str, object]] = []
    for name, activities in EPISODES.items():
        plans = plan_one_class(recording(name), activities, ["paper", "knn"], draws=1)
        rows += rows_of(name, run_trials(plans, RUNS, f"{name}, copied twice", show_progress))
    record("authors_split", rows)


_ON_STREAMS = ["default", "default-no-towers", "ceiling", "knn", "lof"]
_ABLATIONS = ["default-no-recurrence", "default-no-habits"]
_ON_EPISODES = ["default", "default-no-towers", "knn-rich", "oc-svm"]
_PAPERS = ["paper", "paper-T", "paper-F", "paper-CON", "paper-CLS"]
PARTS: dict[str, Callable[[], None]] = {
    "families": partial(families, [*_ON_STREAMS, "knn-rooms", *_ABLATIONS]),
    "stream": partial(study, "stream", "stream", HELD_OUT, _ON_STREAMS, 1),
    "one-class": partial(study, "one_class", "one-class", EPISODES, _ON_EPISODES, 1),
    "multi-class": partial(study, "multi_class", "multi-class", EPISODES, _ON_EPISODES, 6),
    "labels": partial(study, "home_labels", "labels", dict.fromkeys(HELD_OUT, ()), ["default", "extra-trees"], 3),
    "paper": partial(study, "paper", "multi-class", {"casas_adlmr": EPISODES["casas_adlmr"]}, _PAPERS, 1),
    "paper-streams": paper_on_streams,
    "authors-split": authors_split,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
