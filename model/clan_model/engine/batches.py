"""Cuts the windows that tracks have closed, and keeps them until they are scored together."""

from dataclasses import dataclass, field
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from clan_model.core.arrays import Floats, Ints
from clan_model.core.times import MINUTE_MS, local_ms
from clan_model.engine.home_stream import Track
from clan_model.engine.state import Home
from clan_model.scoring.detector import Detector
from clan_model.windows.ambient import AmbientCutter
from clan_model.windows.grid import set_clock
from clan_model.windows.modality import cutter_of, has_data
from clan_model.windows.wearable import motionless

OFF_AFTER_MS = 2 * MINUTE_MS
"""A watch that has not moved for this long is taken to be off."""


class Run(NamedTuple):
    """One track's next windows."""

    home: Home
    track: Track
    ends: Ints
    revisions: list[int]
    closed_ms: int


@dataclass
class Batch:
    """The lists have an entry for each window of each run in turn."""

    detector: Detector
    runs: list[Run] = field(default_factory=list)
    arrays: list[Floats] = field(default_factory=list)
    local_ms: list[int] = field(default_factory=list)
    used: dict[int, list[int]] = field(default_factory=dict)
    """By window: the ambient sensors that changed since the last."""
    motionless: set[int] = field(default_factory=set)

    def add(self, runs: list[Run]) -> None:
        layout, first = self.detector.layout, len(self.local_ms)
        log = np.repeat(np.arange(len(runs)), [len(run.ends) for run in runs])
        if not len(log):
            self.runs += runs
            return
        end_ms = np.concatenate([run.ends for run in runs])
        cutter = cutter_of([run.track.log for run in runs], layout)
        windows = cutter.cut(log, end_ms)
        if isinstance(cutter, AmbientCutter):
            for row, sensor in cutter.used(log, end_ms):
                self.used.setdefault(first + row, []).append(sensor)
        else:
            shown = has_data(windows, layout)
            if layout.modality == "wearable":
                still = motionless(windows, layout)
                for row in np.flatnonzero(shown).tolist():
                    track = runs[log[row]].track
                    if not still[row] or not track.stirred_ms:
                        track.stirred_ms = int(end_ms[row])
                    shown[row] = end_ms[row] - track.stirred_ms < OFF_AFTER_MS
                self.motionless.update((first + np.flatnonzero(still[shown])).tolist())
            if not shown.all():
                runs = [_only(run, shown[log == at]) for at, run in enumerate(runs)]
                windows, log, end_ms = windows[shown], log[shown], end_ms[shown]

        local = local_ms(end_ms, layout.zone)
        zones: dict[ZoneInfo, list[int]] = {}
        for at, run in enumerate(runs):
            if run.home.profile.timezone:
                zones.setdefault(run.home.profile.zone(self.detector), []).append(at)
        for zone, own in zones.items():
            rows = np.flatnonzero(np.isin(log, own))
            local[rows] = local_ms(end_ms[rows], zone)
            set_clock(windows, rows, local[rows], layout)
        self.runs += runs
        self.arrays.append(windows)
        self.local_ms += local.tolist()


def _only(run: Run, shown: np.ndarray) -> Run:
    return run._replace(ends=run.ends[shown], revisions=np.array(run.revisions, int)[shown].tolist())
