"""The bundles and processes that several parts use."""

import os
import signal
import sys
from pathlib import Path

import numpy as np

from benchmarks.measuring import data, time_command
from benchmarks.streaming import recording
from clan_model import Detector
from clan_model.core.arrays import Floats
from clan_training.data.dataset import sliding_windows
from tests.support.processes import Process, environment

PEERS = Path(__file__).parents[2] / ".peers"


def bundle_of(name: str, folder: Path, *options: str) -> Path:
    """With CLAN_BENCHMARK_BUNDLES, bundles are kept in that folder from run to run."""
    out = Path(os.environ.get("CLAN_BENCHMARK_BUNDLES", folder), "".join([name, *options]))
    if not out.exists():
        time_command("train", data(name), "--out", out, *options)
    return out


def windows_of(name: str, detector: Detector, count: int = 1_024) -> Floats:
    examples = sliding_windows(recording(name), detector.layout)
    return examples.take(np.linspace(0, len(examples) - 1, count).astype(int)).windows()


class Peer(Process):
    """Runs with its own libraries, in a process group so that its workers stop with it."""

    def __init__(self, module: str, arguments: list[object], log: Path) -> None:
        path = os.pathsep.join([str(PEERS / module.partition("_")[0]), os.environ.get("PYTHONPATH", "")])
        command = ["setsid", sys.executable, "-m", f"benchmarks.peers.{module}", *arguments]
        own = {"PYTHONPATH": path, "BENTOML_DO_NOT_TRACK": "true", "BENTOML_HOME": str(log.parent / "bentoml")}
        super().__init__(command, log, environment() | own)

    def send(self, number: signal.Signals) -> None:
        os.killpg(self.process.pid, number)
