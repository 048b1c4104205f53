"""`Detector.score` on the CPU, beside the `paper` preset and the machine's own matrix rate."""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.measuring import REPEATS, row, spread
from clan_model import Detector
from clan_model.bundle import Bundle
from clan_model.core.arrays import Floats
from clan_model.scoring.runtimes import onnx_runtime
from clan_training.data.dataset import sliding_windows
from clan_training.data.recording import Recording
from clan_training.fit.config import PaperConfig
from clan_training.fit.train import TrainOptions, train_bundle
from clan_training.simulation.flats import simulate
from tests.support.homes import START_MS


@cache
def month() -> Recording:
    return simulate(START_MS, days=30, flats=1).recording


@cache
def default_bundle() -> tuple[Bundle, Floats]:
    """Of a simulated month, with 4,096 of its windows."""
    bundle = train_bundle(month(), TrainOptions(device="cpu")).bundle
    return bundle, sliding_windows(month(), bundle.manifest.layout).take(np.arange(4_096) * 10).windows()


def rates(work: Callable[[], object], size: float, seconds: float = 1) -> np.ndarray:
    work()
    found = []
    for _ in range(REPEATS):
        began, count = time.perf_counter(), 0
        while time.perf_counter() - began < seconds:
            work()
            count += size
        found.append(count / (time.perf_counter() - began))
    return np.array(found)


def _matrix_rate() -> float:
    """Floating-point operations a second: the best of NumPy, oneDNN and ONNX Runtime on large float32 matrices."""
    size = 2_048
    a, layer = torch.rand(size, size), torch.nn.Linear(size, size).requires_grad_(False)
    packed, graph = a.to_mkldnn(), onnx_runtime(layer, (size, size), a.device)
    products = (
        lambda: a.numpy() @ a.numpy().T.copy(),
        lambda: torch.nn.functional.linear(packed, packed),
        lambda: graph(a.numpy()),
    )
    return max(rates(product, 2 * size**3).max() for product in products)


def _operations(detector: Detector, windows: Floats) -> float:
    """Of a window's matrix products. The counter does not see the bank's, which runs in oneDNN."""
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        detector.network(torch.from_numpy(windows))
    return counter.get_total_flops() / len(windows) + 2 * detector.network.bank.rows.numel()


def model(_: Path) -> None:
    bundle, windows = default_bundle()
    paper = train_bundle(month(), TrainOptions(config=PaperConfig(epochs=1), device="cpu")).bundle
    traced, plain = Detector(bundle, "cpu"), Detector(bundle, "cpu", traced=False)
    row("preset", "path", "at a time", "windows a second")
    found = {}
    for name, detector, size, exact in (
        (("default", "ONNX Runtime"), traced, 1, False),
        (("default", "ONNX Runtime, `exact`"), traced, 1, True),
        (("default", "ONNX Runtime"), traced, 4_096, True),
        (("default", "torch"), plain, 4_096, True),
        (("paper", "torch"), Detector(paper, "cpu"), 1_024, True),
    ):
        found[name] = rates(lambda d=detector, n=size, e=exact: d.score(windows[:n], exact=e), size)
        row(*name, size, spread(found[name]))
    row("default over paper, both in torch", spread(found["default", "torch"] / found["paper", "torch"], 1))
    operations, best = _operations(plain, windows[:64]), _matrix_rate()
    reached = np.median(found["default", "ONNX Runtime"]) * operations
    row(
        f"{operations / 1e6:.2f} MFLOP a window",
        f"{reached / 1e9:.0f} of {best / 1e9:.0f} GFLOP/s",
        f"{reached / best:.0%}",
    )
