"""Repeats "Planted dangers" in docs/results.md: `clan evaluate --protocol hazards`, on the homes that chose no setting.

CLAN_DATA=FOLDER python -m benchmarks.hazards [--chosen-on] [--draws 12]
"""

import argparse

import numpy as np

from benchmarks.measuring import row
from benchmarks.recorded import record
from benchmarks.streaming import of_homes, recording
from clan_training.data.recording import Recording
from clan_training.evaluation import Study, as_table, evaluate
from clan_training.fit.train import TrainOptions


def _choosing(name: str) -> list[str]:
    homes = sorted(recording(name).events.home.names)
    return homes[:5] if name == "casas_hh" else np.random.default_rng(0).permutation(homes).tolist()[16:]


def chosen_on(name: str) -> Recording:
    return of_homes(recording(name), _choosing(name))


def held_out(name: str) -> Recording:
    return of_homes(recording(name), set(recording(name).events.home.names).difference(_choosing(name)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chosen-on", action="store_true", help="take the homes that settings are chosen on")
    parser.add_argument("--draws", type=int, default=12, help="of each danger in each home")
    asked = parser.parse_args()
    rows = []
    for name in ("casas_hh", "tihm"):
        homes = chosen_on(name) if asked.chosen_on else held_out(name)
        study = Study("hazards", draws=asked.draws, options=TrainOptions(device="cpu"))
        found = evaluate(homes, study).rows
        rows += [{"data": name, "danger": each.method, "kind": each.split, **each.mean} for each in found]
        row(name)
        for line in as_table(found):
            row(*line)
    if not asked.chosen_on and asked.draws == parser.get_default("draws"):
        record("hazards", rows)
