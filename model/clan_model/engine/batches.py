"""Cuts the windows that streams have closed, and keeps them until they are scored together."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from clan_model.adaptation.home_bank import Score
from clan_model.core.arrays import Flags, Floats, Ints
from clan_model.core.times import MINUTE_MS, local_ms
from clan_model.engine.home_stream import HomeStream
from clan_model.engine.state import Home
from clan_model.scoring.detector import Detector, Scores
from clan_model.scoring.impacts import Motion
from clan_model.scoring.registry import judges
from clan_model.windows.ambient import AmbientCutter
from clan_model.windows.grid import set_zone
from clan_model.windows.modality import modality_of
from clan_model.windows.signals import Used
from clan_model.windows.wearable import WearableCutter, motionless

OFF_AFTER_MS = 2 * MINUTE_MS
"""A watch that has not moved for this long is taken to be off."""


class Run(NamedTuple):
    """One stream's next windows."""

    home: Home
    stream: HomeStream
    ends: Ints
    revisions: list[int]
    closed_ms: int
    has_stepped_back: bool
    motions: Sequence[Motion] = ()

    def only(self, shown: Flags) -> "Run":
        return self._replace(ends=self.ends[shown], revisions=np.array(self.revisions, int)[shown].tolist())


@dataclass
class Batch:
    """The lists have an entry for each window of each run in turn."""

    detector: Detector
    runs: list[Run] = field(default_factory=list)
    arrays: list[Floats] = field(default_factory=list)
    local_ms: list[int] = field(default_factory=list)
    used: dict[int, list[Used]] = field(default_factory=dict)
    """By window: the ambient sensors that changed since the last."""
    motionless: set[int] = field(default_factory=set)

    def add(self, runs: list[Run]) -> None:
        """If it raises, the batch is as it was."""
        layout, first = self.detector.layout, len(self.local_ms)
        modality = modality_of(layout)
        run_of = np.repeat(np.arange(len(runs)), [len(run.ends) for run in runs])
        if not len(run_of):
            self.runs += runs
            return
        end_ms = np.concatenate([run.ends for run in runs])
        cutter = modality.cutter([run.stream.log for run in runs], layout, [run.stream.kit for run in runs])
        windows = cutter.cut(run_of, end_ms)
        used = cutter.signals.used(run_of, end_ms) if isinstance(cutter, AmbientCutter) else ()
        if (spotter := self.detector.impacts) and isinstance(cutter, WearableCutter):
            revisions = [revision for run in runs for revision in run.revisions]
            motions = iter(spotter.motions(cutter.spans(run_of, end_ms), end_ms, revisions))
            runs = [run._replace(motions=list(islice(motions, len(run.ends)))) for run in runs]

        shown, still = modality.has_data(windows, layout), np.zeros(len(windows), bool)
        if modality.is_dense:
            still = motionless(windows, layout)
            for row in np.flatnonzero(shown).tolist():
                shown[row] = _is_worn(runs[run_of[row]].stream, int(end_ms[row]), still[row])
        if not shown.all():
            runs = [run.only(shown[run_of == at]) for at, run in enumerate(runs)]
            windows, run_of, end_ms, still = windows[shown], run_of[shown], end_ms[shown], still[shown]
        local = self._localise(runs, windows, run_of, end_ms)

        for use in used:
            self.used.setdefault(first + use[0], []).append(use)
        self.motionless.update((first + np.flatnonzero(still)).tolist())
        self.runs += runs
        self.arrays.append(windows)
        self.local_ms += local.tolist()

    def _localise(self, runs: list[Run], windows: Floats, run_of: Ints, end_ms: Ints) -> Ints:
        layout = self.detector.layout
        local = local_ms(end_ms, layout.zone)
        zones: dict[ZoneInfo, list[int]] = {}
        for at, run in enumerate(runs):
            if run.home.profile.timezone:
                zones.setdefault(run.home.profile.zone(self.detector), []).append(at)
        for zone, own in zones.items():
            rows = np.flatnonzero(np.isin(run_of, own))
            local[rows] = set_zone(windows, rows, end_ms[rows], zone, layout)
        return local


def _is_worn(stream: HomeStream, end_ms: int, is_still: bool) -> bool:
    if not is_still or not stream.stirred_ms:
        stream.stirred_ms = end_ms
    return end_ms - stream.stirred_ms < OFF_AFTER_MS


class Scored:
    def __init__(self, batch: Batch, score: Score) -> None:
        self.batch, self.score = batch, score
        self.windows: Floats = np.concatenate([np.zeros((0, *batch.detector.shape), np.float32), *batch.arrays])
        zeros = np.zeros(len(self.windows))
        self.calm = Scores(zeros, [None] * len(zeros), zeros, zeros, zeros, zeros, zeros.astype(int))
        """For the homes that the model does not judge."""
        is_needed = len(zeros) and any(judges(batch.detector, run.home.name) for run in batch.runs)
        self.scores = score(batch.detector, self.windows) if is_needed else self.calm
