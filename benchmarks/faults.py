"""The full fault run of docs/results.md. It exits with 1 if the output differs from an undisturbed run's.

CLAN_DATA=FOLDER CLAN_TEST_KAFKA_SCRIPT=FILE python -m benchmarks.faults [--without fencing|pending]
"""

import argparse
import random
import sys
import tempfile
from collections import Counter
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from benchmarks.measuring import data, time_command
from clan_training.data.readers import ReadOptions, read_recording
from tests.support.faults import KINDS, SABOTAGE, FaultRun, as_new_homes, first_days


def tell(number, kind, seconds):
    print(f"{number} {kind}: ready after {seconds} s", file=sys.stderr, flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--without", choices=SABOTAGE, help="take this safeguard out")
    parser.add_argument("--rounds", type=int, default=20, help="how many faults of each kind")
    parser.add_argument("--days", type=int, default=8, help="of each home")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", help="an empty folder in which to leave the logs and data")
    asked = parser.parse_args()
    kinds = random.Random(asked.seed).sample(KINDS * asked.rounds, len(KINDS) * asked.rounds)
    events = as_new_homes(first_days(read_recording([data("tihm")], ReadOptions()), asked.days))
    with nullcontext(asked.keep) if asked.keep else tempfile.TemporaryDirectory() as scratch:
        time_command("train", data("tihm"), "--out", Path(scratch, "tihm"))
        verdict = FaultRun(Path(scratch, "tihm"), Path(scratch), asked.seed, asked.without).run(events, kinds, tell)
    print(f"{len(set(events.home.codes))} homes, {len(events):,} events, {len(kinds)} faults: {Counter(kinds)}")
    print(replace(verdict, faults=[]), "PASSED" if verdict.passed else "FAILED")
    sys.exit(not verdict.passed)
