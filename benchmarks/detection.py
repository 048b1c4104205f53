"""Repeats the "Detection" section of docs/results.md, as Markdown tables.

    CLAN_DATA=FOLDER python -m benchmarks.detection [PART...]

Finished trials are kept in benchmarks/runs, so a run resumes. Delete that folder after changing the model.
"""

import os
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

from benchmarks.authors_split import plan_one_class
from clan_cli.terminal import show_progress
from clan_training.data.readers import ReadOptions, aras, read_recording
from clan_training.data.recording import Recording
from clan_training.evaluation.protocols.stream import NOTHING
from clan_training.evaluation.runner import baselines_for, evaluate, summarise
from clan_training.evaluation.study import Protocol, Study
from clan_training.evaluation.table import as_table
from clan_training.evaluation.trials import run_trials
from clan_training.fit.train import TrainOptions

RUNS = Path(__file__).parent / "runs"
FILES = {"dsads": "dsads/torso.npz"}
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


def show(title: str, table: list[list[str]]) -> None:
    lines = [table[0], ["---"] * len(table[0]), *table[1:]]
    print(f"\n### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), sep="\n", flush=True)


def study(protocol: Protocol, sets: dict[str, list[str]], methods: Sequence[str], draws: int) -> None:
    for name, activities in sets.items():
        found = evaluate(recording(name), Study(protocol, methods, activities, draws, resume=RUNS), show_progress)
        show(f"{name}, {protocol}", as_table(found.rows))
        if protocol == "stream":
            own = [trial for trial in found.trials if trial.method == methods[0] and trial.case != NOTHING]
            cases = [summarise([trial for trial in own if trial.case == case])[-1] for case in activities]
            for row, case in zip(cases, activities, strict=True):
                row.method, row.split = case, ""
            show(f"{name}, {methods[0]} by activity", as_table(cases))


def authors_split() -> None:
    for name, activities in EPISODES.items():
        plans = plan_one_class(recording(name), activities, ["paper", "knn"], draws=1)
        trials = run_trials(plans, RUNS, f"{name}, copied twice", show_progress)
        show(f"{name}, one-class, copies before the split", as_table(summarise(trials)))


def falls() -> None:
    data = recording("weda_fall")
    for asked in (
        Study("open-set", ["default", "knn"], ["Fall*"], 3, TrainOptions(window_ms=4_000), RUNS),
        Study("falls", ["default", "alert-on"], ["Fall*"], resume=RUNS, apart="U[23]?"),
    ):
        show(f"weda_fall, {asked.protocol}", as_table(evaluate(data, asked, show_progress).rows))


BASELINES = baselines_for("stream")
PARTS: dict[str, Callable[[], None]] = {
    "stream": partial(study, "stream", HELD_OUT, ["default", *BASELINES], 1),
    "one-class": partial(study, "one-class", EPISODES, ["default", *BASELINES], 2),
    "multi-class": partial(study, "multi-class", EPISODES, ["default", "default-no-towers", *BASELINES], 10),
    "labels": partial(study, "labels", dict.fromkeys(HELD_OUT, ()), ["default", "extra-trees"], 3),
    "open-set": partial(study, "open-set", {"hapt": [], "extrasensory": []}, ["default", "knn"], 6),
    "falls": falls,
    "paper": partial(study, "one-class", EPISODES, ["paper"], 1),
    "authors-split": authors_split,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
