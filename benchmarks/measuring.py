"""What the speed benchmarks share."""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from tests.support.processes import CLAN, environment

REPEATS = 3
_TIMER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def data(name: str) -> Path:
    return Path(os.environ["CLAN_DATA"], name)


def spread(values: Sequence[float], digits: int = 0) -> str:
    """The median, and the range."""
    return f"{median(values):,.{digits}f} ({min(values):,.{digits}f} to {max(values):,.{digits}f})"


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def time_command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of one `clan` command, from start to exit."""
    # Through a small process, since a child's peak counts the memory of the one that started it.
    command = [sys.executable, "-S", "-c", _TIMER, *CLAN, *map(str, arguments)]
    said = subprocess.run(command, capture_output=True, text=True, env=environment())
    if said.returncode:
        raise RuntimeError(f"clan {arguments} failed: {said.stderr[-2_000:]}")
    seconds, kilobytes = map(float, said.stdout.split())
    return seconds, kilobytes / 1_024


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


def resident_megabytes(pid: int, field: str = "VmRSS") -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1_024
