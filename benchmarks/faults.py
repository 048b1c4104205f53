"""The full fault run of docs/results.md. It exits with 1 if the output differs from an undisturbed run's.

CLAN_DATA=FOLDER CLAN_TEST_KAFKA_SCRIPT=FILE python -m benchmarks.faults [--without fencing|pending]
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

from benchmarks.measuring import data, time_command
from clan_training.data.readers import ReadOptions, read_recording
from tests.support.faults import KINDS, SABOTAGE, FaultRun, first_days

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", choices=SABOTAGE, help="take this safeguard out")
    parser.add_argument("--rounds", type=int, default=4, help="how many faults of each kind")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    kinds = random.Random(asked.seed).sample(KINDS * asked.rounds, len(KINDS) * asked.rounds)
    events = first_days(read_recording([data("tihm")], ReadOptions()), 2 * asked.rounds)
    with tempfile.TemporaryDirectory() as scratch:
        time_command("train", data("tihm"), "--out", Path(scratch, "tihm"))
        verdict = FaultRun(Path(scratch, "tihm"), Path(scratch), asked.seed, asked.without).run(events, kinds)
    print(f"{len(set(events.home.codes))} homes, {len(events):,} events, {len(kinds)} faults: {Counter(kinds)}")
    print(replace(verdict, faults=[]), "PASSED" if verdict.passed else "FAILED")
    sys.exit(not verdict.passed)
