"""Records the `open-set` protocol on wearables and phones, in about ten minutes of one core.

    CLAN_DATA=FOLDER python -m benchmarks.open_set

Finished trials are kept in benchmarks/runs, so a run resumes. Delete that folder after changing the model.
"""

from collections.abc import Iterator
from functools import cache, partial

import pandas as pd

from benchmarks.detection import RUNS, recording
from benchmarks.falls import falls_in
from benchmarks.recorded import record
from clan_cli.terminal import show_progress
from clan_training.evaluation.methods import METHODS
from clan_training.evaluation.people import of_people
from clan_training.evaluation.protocols.open_set import OpenSplit, clear_windows, random_half
from clan_training.evaluation.trials import Measured, Plan, run_trials, separation
from clan_training.fit.train import TrainOptions

OURS = ("default", "default-no-towers", "default-no-networks")
BASELINES = ("knn-textbook", "knn", "oc-svm", "isolation-forest")
PHONES, FALLS = "extrasensory", "smartfall/young"
DRAWS = {PHONES: 6, "hapt": 6, FALLS: 1}
TOO_SLOW = ("hapt", "default-no-towers")
FALL_WINDOW_MS = 4_000


def people_apart() -> list[str]:
    """Every other person, by their first reading. The kits' clock, levels and noise were chosen on the others."""
    homes = recording(PHONES).events.home
    return [homes.names[code] for code in pd.unique(homes.codes)[::2]]


def trials_of(name: str, seed: int) -> Iterator[dict[str, object]]:
    """On `smartfall` the falls are new, and elsewhere a random half of the activities."""
    data = recording(name)
    options = TrainOptions(seed=seed, window_ms=FALL_WINDOW_MS if name == FALLS else None)
    new = falls_in(data) if name == FALLS else random_half(data.activities, seed)
    split = cache(partial(OpenSplit.of, data, new, options))

    def measure(method: str) -> Measured:
        test, is_new = clear_windows(split(), name == FALLS, seed)
        scores = METHODS[method](split().train, test, options, False).test
        figures = separation(is_new, scores).figures
        if name == PHONES:
            apart = of_people(test, people_apart())
            figures["auroc_apart"] = separation(is_new[apart], scores[apart]).figures["auroc"]
        return Measured(figures)

    methods = [method for method in (*OURS, *BASELINES) if (name, method) != TOO_SLOW]
    plans = [Plan(method, name, f"seed {seed}", partial(measure, method)) for method in methods]
    for trial in run_trials(plans, RUNS, "open-set", show_progress):
        yield {"data": name, "seed": seed, "new": " ".join(new), "method": trial.method, **trial.figures}


if __name__ == "__main__":
    record("open_set", [row for name, draws in DRAWS.items() for seed in range(draws) for row in trials_of(name, seed)])
