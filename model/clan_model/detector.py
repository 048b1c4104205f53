"""A bundle, ready to score windows on a device."""

from dataclasses import dataclass
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from clan_model.arrays import Floats, Ints
from clan_model.bundle import KNOWN, Bundle
from clan_model.errors import InputError
from clan_model.layout import MAX_WINDOW_VALUE

# Matrix libraries order their sums by the shape of the batch. A fixed shape gives a window the same
# bits in any company, which is what lets a repeated result be byte-identical.
_TILE = {"cpu": 64, "cuda": 1_024}


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, index = name.partition(":")
    if kind not in _TILE or (index and not index.isdigit()):
        raise InputError(f"unknown device {name!r}; use auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name!r} is not present; use --device cpu")
    return torch.device(name)


@dataclass(frozen=True)
class Scores:
    """One entry for each window."""

    novelty: Floats
    """Higher is newer, and 1.0 is the threshold."""
    activity: list[str | None]
    confidence: Floats
    blame: Floats
    """Windows x sensor channels: each one's part in the score, negative where less active than usual."""
    embedding: Floats
    distance: Floats
    """From the embedding to the bank."""
    nearest: Ints
    """The bank's nearest row."""

    def __getitem__(self, rows: slice) -> "Scores":
        return Scores(*(column[rows] for column in vars(self).values()))


class Detector:
    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        self.manifest = manifest = bundle.manifest
        self.name, self.version, self.layout = manifest.name, manifest.version, manifest.layout
        self.homes = frozenset(manifest.training.homes)
        self.shape = (len(self.layout.channels), self.layout.steps)
        self.length = timedelta(milliseconds=self.layout.window.length_ms)
        self._known = bundle.weights[KNOWN]
        self.device = choose_device(device)
        self.network = bundle.network().to(self.device)
        self._activities: tuple[str | None, ...] = manifest.activities or (None,)

    @classmethod
    def load(cls, path: str | PathLike[str], device: str = "auto") -> Self:
        return cls(Bundle.load(Path(path)), device)

    def check(self, windows: ArrayLike) -> Floats:
        """The windows as a float array, or an error that says what is wrong with them."""
        wanted = f"{self.shape[0]} channels x {self.shape[1]} steps"
        try:
            array = np.asarray(windows)
            greatest = np.maximum if self.layout.modality == "ambient" else np.fmax  # Elsewhere NaN is missing.
            largest = greatest.reduce(np.abs(array), None, initial=0)
        except (ValueError, TypeError):
            raise InputError(f"window: expected {wanted} of numbers, in rows of equal length") from None
        if array.shape[1:] != self.shape:
            raise InputError(f"window: model {self.name!r} takes windows x {wanted}, not {array.shape}")
        if not largest <= MAX_WINDOW_VALUE:
            raise InputError(f"window: values must be finite and at most {MAX_WINDOW_VALUE:g} in size")
        return array.astype(np.float32, copy=False)

    def score(self, windows: ArrayLike, *, exact: bool = True) -> Scores:
        """Scores windows x channels x steps.

        With `exact`, a window gets the very same bits in any batch on one machine. Without it small
        batches are quicker, and differ in rounding alone.
        """
        array = self.check(windows)
        tile = _TILE[self.device.type]
        tables = []
        with torch.inference_mode():
            for start in range(0, max(len(array), 1), tile):
                rows = array[start : start + tile]
                batch = np.zeros((tile if exact else max(len(rows), 1), *self.shape), np.float32)
                batch[: len(rows)] = rows
                tables.append(self._score_tile(torch.from_numpy(batch))[: len(rows)])
        table, blamed = np.concatenate(tables), 5 + len(self.layout.sensor_channels)
        score, activity, confidence, distance, nearest = table[:, :5].T
        names = [self._activities[index] for index in activity.astype(int).tolist()]
        novelty = score / self.manifest.calibration.threshold
        return Scores(novelty, names, confidence, table[:, 5:blamed], table[:, blamed:], distance, nearest.astype(int))

    def known(self, row: int) -> Floats:
        """The window behind a row of the bank; all NaN where the bundle keeps none."""
        return self._known[row].float().numpy() if 0 <= row < len(self._known) else np.full(self.shape, np.nan)

    def _score_tile(self, batch: torch.Tensor) -> Floats:
        score, logits, blame, embedding, distance, nearest = self.network(batch.to(self.device))
        confidence, activity = logits.softmax(1).max(1) if logits.shape[1] else (score * 0, score * 0)
        return torch.column_stack([score, activity, confidence, distance, nearest, blame, embedding]).cpu().numpy()
