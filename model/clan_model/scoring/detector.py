"""A bundle, ready to score windows on a device."""

from dataclasses import dataclass
from datetime import timedelta
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from clan_model.bundle import KNOWN, Bundle
from clan_model.core.arrays import Floats, Ints
from clan_model.core.errors import InputError
from clan_model.events.layout import CLOCK_CHANNELS, MAX_WINDOW_VALUE
from clan_model.networks.paper import PaperDesign
from clan_model.scoring.cuda import fault_of
from clan_model.scoring.impacts import ImpactSpotter
from clan_model.scoring.runtimes import LEADING_COLUMNS, Runtime
from clan_model.windows.modality import modality_of


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is the first card that torch can run, or else the CPU."""
    if name == "auto":
        cards = (torch.device("cuda", index) for index in range(torch.cuda.device_count()))
        return next((card for card in cards if not fault_of(card)), torch.device("cpu"))
    kind, _, index = name.partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdigit()):
        raise InputError(f"unknown device {name!r}; use auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"device {name!r} is not present; use --device cpu")
    if kind == "cuda" and (fault := fault_of(torch.device(name))):
        raise InputError(f"torch cannot run device {name!r} ({fault}); use --device cpu")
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
    def __init__(self, bundle: Bundle, device: str = "auto", traced: bool = True) -> None:
        """Unless `traced` is off, the default networks run as ONNX Runtime or CUDA graphs, made on first use."""
        self.manifest = manifest = bundle.manifest
        self.name, self.version, self.layout = manifest.name, manifest.version, manifest.layout
        self.homes = frozenset(manifest.training.homes)
        self.names_plain_activities = self.layout.is_mapped and not manifest.activities
        """It has learnt none, so the engine says where the resident is."""
        self.shape = (len(self.layout.channels), self.layout.steps)
        self.length = timedelta(milliseconds=self.layout.window.length_ms)
        self._nan_is_missing = bool(np.isnan(modality_of(self.layout).missing))
        self._known = bundle.weights[KNOWN]
        self.device = choose_device(device)
        traced &= manifest.recogniser is None and not isinstance(manifest.design, PaperDesign)
        self.network = bundle.network()
        self.runtime = Runtime.of(self.network, self.device, traced)
        self._activities: tuple[str | None, ...] = manifest.activities or (None,)
        self.known_activities: dict[int, str | None] = {}
        """What the bank's rows show, for those that have been scored."""
        design, forest = manifest.impacts, bundle.impact_forest()
        self.impacts = ImpactSpotter(design, forest) if design and forest else None
        by_label = [concern for concern in manifest.concerns if not design or concern.name not in design.concerns]
        self.concern_of: dict[str | None, str] = {name: each.name for each in by_label for name in each.activities}

    @classmethod
    def load(cls, path: str | PathLike[str], device: str = "auto") -> Self:
        return cls(Bundle.load(Path(path)), device)

    def warm_up(self) -> None:
        """Makes every graph now, which takes about a second, so that no later call waits for one."""
        for size in self.runtime.tiles:
            self.runtime(np.zeros((size, *self.shape), np.float32), exact=False)

    def check(self, windows: ArrayLike) -> Floats:
        """The windows as a float array, or an error that says what is wrong with them."""
        wanted = f"{self.shape[0]} channels x {self.shape[1]} steps"
        try:
            array = np.asarray(windows)
            most, least = (np.fmax, np.fmin) if self._nan_is_missing else (np.maximum, np.minimum)
            largest = max(most.reduce(array, None, initial=0), abs(least.reduce(array, None, initial=0)))
        except (ValueError, TypeError):
            raise InputError(f"window: expected {wanted} of numbers, in rows of equal length") from None
        if array.shape[1:] != self.shape:
            raise InputError(f"window: model {self.name!r} takes windows x {wanted}, not {array.shape}")
        if not largest <= MAX_WINDOW_VALUE:
            raise InputError(f"window: values must be finite and at most {MAX_WINDOW_VALUE:g} in size")
        if self._nan_is_missing and self.layout.has_clock and np.isnan(array[:, -len(CLOCK_CHANNELS) :, -1]).any():
            raise InputError(f"window: the last column needs {' and '.join(CLOCK_CHANNELS)}")
        return np.ascontiguousarray(array, np.float32)

    def score(self, windows: ArrayLike, *, exact: bool = True) -> Scores:
        """Scores windows x channels x steps.

        With `exact`, a window gets the very same bits in any batch on one machine. Without it small
        batches are quicker, and differ in rounding alone.
        """
        return self.score_checked(self.check(windows), exact)

    def score_checked(self, windows: Floats, exact: bool) -> Scores:
        table, blamed = self.runtime(windows, exact), LEADING_COLUMNS + len(self.layout.sensor_channels)
        score, activity, confidence, distance, nearest = table[:, :LEADING_COLUMNS].T
        names = [self._activities[index] for index in activity.astype(int).tolist()]
        novelty = score / self.manifest.calibration.threshold
        return Scores(
            novelty,
            names,
            confidence,
            table[:, LEADING_COLUMNS:blamed],
            table[:, blamed:],
            distance,
            nearest.astype(int),
        )

    def known(self, row: int) -> Floats:
        """The window behind a row of the bank; all NaN where the bundle keeps none."""
        return self._known[row].float().numpy() if 0 <= row < len(self._known) else np.full(self.shape, np.nan)
