"""What the speed benchmarks share."""

import os
import re
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from tests.support.processes import CLAN, environment

REPEATS = 3


def data(name: str) -> Path:
    return Path(os.environ["CLAN_DATA"], name)


def spread(values: Sequence[float], digits: int = 0) -> str:
    """The median, and the range."""
    return f"{median(values):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def time_command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of one `clan` command, from start to exit."""
    began = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([*CLAN, *map(str, arguments)], stdout=quiet, stderr=quiet, env=environment())
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"clan {arguments} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1_024


def resident_megabytes(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1_024
