"""`Detector.score` of one window, by default, beside an earlier release.

python -m benchmarks.speed.one_window CHECKOUT, where that holds the release. Each trains on `casas_month`.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.measuring import data
from benchmarks.page import scoring as tables
from benchmarks.recorded import record
from benchmarks.speed.inputs import bundle_of, windows_of
from clan_model import Detector
from tests.support.processes import CLAN, environment

_ROUNDS = 7
_TIMER = """
import sys, time, numpy as np
from clan_model import Detector
detector, windows = Detector.load(sys.argv[1], "cpu"), np.load(sys.argv[2])
detector.score(windows[:1])
for _ in sys.stdin:
    began = time.process_time()
    for window in windows:
        detector.score(window[None])
    print(len(windows) / (time.process_time() - began), flush=True)
"""


def compare(checkout: Path, folder: Path) -> None:
    packages = os.pathsep.join(str(checkout / name) for name in ("model", "training", "service", "cli"))
    released, old, new = environment() | {"PYTHONPATH": packages}, folder / "old", bundle_of("casas_month", folder)
    subprocess.run([*CLAN, "train", data("casas_month"), "--out", old], env=released, check=True, capture_output=True)
    with ExitStack() as stack:
        timers = {}
        for at, (code, bundle, env) in enumerate(
            [("the release", old, released), ("now, on its bundle", old, None), ("now", new, None)]
        ):
            np.save(windows := folder / f"{at}.npy", windows_of("casas_month", Detector.load(bundle), 256))
            command = [sys.executable, "-c", _TIMER, bundle, windows]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            timers[code] = stack.enter_context(subprocess.Popen(command, env=env, **pipes))
        rows = []
        for at in range(_ROUNDS):
            for code, timer in timers.items():
                print(file=timer.stdin, flush=True)
                rows.append({"round": at, "code": code, "rate": float(timer.stdout.readline())})
    record("one_window", rows)
    print(tables.one_window())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(sys.argv[1]).resolve(), Path(scratch))
