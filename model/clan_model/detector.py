"""A bundle, ready to score windows on a device."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from clan_model.arrays import Floats
from clan_model.bundle import Bundle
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

    def __getitem__(self, rows: slice) -> "Scores":
        return Scores(self.novelty[rows], self.activity[rows], self.confidence[rows], self.blame[rows])


class Detector:
    def __init__(self, bundle: Bundle, device: str = "auto") -> None:
        self.manifest = manifest = bundle.manifest
        self.name, self.version, self.layout = manifest.name, manifest.version, manifest.layout
        self.homes = frozenset(manifest.training.homes)
        self.shape = (len(self.layout.channels), self.layout.steps)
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
        table = np.empty((len(array), 3 + len(self.layout.sensor_channels)), np.float32)
        with torch.inference_mode():
            for start in range(0, len(array), tile):
                rows = array[start : start + tile]
                batch = np.zeros((tile if exact else len(rows), *self.shape), np.float32)
                batch[: len(rows)] = rows
                table[start : start + tile] = self._score_tile(torch.from_numpy(batch))[: len(rows)]
        activity = [self._activities[index] for index in table[:, 1].astype(int).tolist()]
        return Scores(table[:, 0] / self.manifest.calibration.threshold, activity, table[:, 2], table[:, 3:])

    def _score_tile(self, batch: torch.Tensor) -> Floats:
        score, logits, blame, *_ = self.network(batch.to(self.device))
        confidence, activity = logits.softmax(1).max(1) if logits.shape[1] else (score * 0, score * 0)
        return torch.column_stack([score, activity, confidence, blame]).cpu().numpy()
