"""Scoring and training on a GPU, copies included. It needs no data."""

import time
from pathlib import Path

import numpy as np
import torch

from benchmarks.measuring import REPEATS, row, spread
from benchmarks.speed.scoring import default_bundle, month, rates
from clan_model import Detector
from clan_training.fit.train import TrainOptions, train_bundle


def _training_seconds(device: str) -> list[float]:
    seconds = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        train_bundle(month(), TrainOptions(device=device))
        seconds.append(time.perf_counter() - began)
    return seconds


def cuda(_: Path) -> None:
    if not torch.cuda.is_available():
        print("There is no CUDA device.")
        return
    bundle, windows = default_bundle()
    detector, many = Detector(bundle, "cuda"), np.tile(windows, (8, 1, 1))
    row(torch.cuda.get_device_name(), "measured")
    row("windows a second, 32,768 at a time", spread(rates(lambda: detector.score(many, exact=False), len(many))))
    row("ms for one window", spread(1_000 / rates(lambda: detector.score(windows[:1], exact=False), 1), 3))
    gap = np.abs(detector.score(windows).novelty - Detector(bundle, "cpu").score(windows).novelty).max()
    row("largest difference in novelty from the CPU", f"{gap:.1e}")
    row("seconds to train on the GPU", spread(_training_seconds("cuda"), 1))
    torch.set_num_threads(2)
    row("seconds to train on two cores", spread(_training_seconds("cpu"), 1))
