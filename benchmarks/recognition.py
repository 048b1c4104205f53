"""Records how well each recogniser names activities, in about twenty minutes of one core.

    CLAN_DATA=FOLDER python -m benchmarks.recognition [PART...]

Finished trials are kept in benchmarks/runs, so a run resumes. Delete that folder after changing the model.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from benchmarks.detection import RUNS, recording
from benchmarks.open_set import PHONES, people_apart
from benchmarks.recorded import record
from benchmarks.triplet_segments import segment_rows
from clan_cli.terminal import show_progress
from clan_training.evaluation.protocols.labels import measure_labels, split_off
from clan_training.evaluation.runner import evaluate
from clan_training.evaluation.study import Study
from clan_training.evaluation.trials import Plan, Trial, run_trials
from clan_training.fit.train import TrainOptions

Rows = Iterator[dict[str, object]]

RECOGNISERS = ("head", "transformer", "lstm", "mlstm-fcn", "triplet", "extra-trees")
ABLATIONS = {0.01: ("transformer-no-pretraining", "lstm-no-self-training"), 0.1: (), 1.0: ()}
"""By the share of the labelled segments that is kept."""


def rows_of(name: str, share: float, trials: Sequence[Trial]) -> Rows:
    for trial in trials:
        yield {"data": name, "labels": share, "draw": trial.draw, "method": trial.method, **trial.figures}


def by_protocol(name: str, methods: Sequence[str], share: float, draws: int) -> Rows:
    study = Study("labels", methods, draws=draws, label_share=share, resume=RUNS)
    return rows_of(name, share, evaluate(recording(name), study, show_progress).trials)


def on_phones_apart(methods: Sequence[str], share: float, half: int) -> Rows:
    """Half of the people apart are tested, and all others train."""
    data, options = recording(PHONES), TrainOptions()
    split = split_off(data, options, people_apart()[half::2])
    plans = [
        Plan(method, str(share), f"apart {half}", partial(measure_labels, method, split, data.labels, share, options))
        for method in methods
    ]
    return rows_of(PHONES, share, run_trials(plans, RUNS, "labels", show_progress))


def places() -> Rows:
    yield from by_protocol(PHONES, ["head", "head-no-towers", "extra-trees"], 1.0, draws=4)
    for half in range(2):
        yield from on_phones_apart(["head", "extra-trees"], 1.0, half)


def recognisers() -> Rows:
    """One draw each, on people or days that chose no setting of the recognisers' training."""
    for name in ("hapt", PHONES, "casas_month"):
        for share, ablations in ABLATIONS.items():
            if name == PHONES:
                yield from on_phones_apart([*RECOGNISERS, "multiview"], share, half=0)
            else:
                yield from by_protocol(name, [*RECOGNISERS, *ablations], share, draws=1)


PARTS: dict[str, Callable[[], Rows]] = {
    "places": places,
    "recognisers": recognisers,
    "triplet_segments": lambda: segment_rows(("hapt", "dsads"), seed=0),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        record(part, PARTS[part]())
