"""All that differs between ambient sensors, a wearable and a crowdsensing kit, once their events are in a log."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from clan_model.core.arrays import Flags, Floats, Ints
from clan_model.core.times import MINUTE_MS
from clan_model.events.events import ModalityName
from clan_model.events.kit import Kit
from clan_model.events.layout import Layout
from clan_model.windows.ambient import AmbientCutter
from clan_model.windows.crowdsensing import CrowdsensingCutter, has_readings
from clan_model.windows.log import EventLog
from clan_model.windows.wearable import WearableCutter, has_samples


class Cutter(Protocol):
    def cut(self, log: Ints, end_ms: Ints) -> Floats:
        """The window of `logs[log[i]]` that ends just before `end_ms[i]`, for each `i`."""


@dataclass(frozen=True, kw_only=True)
class Modality:
    name: ModalityName
    cutter: Callable[[Sequence[EventLog], Layout, Sequence[Kit]], Cutter]
    has_data: Callable[[Floats, Layout], Flags]
    """Which windows show anything. The others give no result."""
    missing: float
    """What a window holds for a channel that has not been heard."""

    is_installed: bool = False
    """Its sensors are fixed in the home, behind a hub, so their silence is information. The rest are carried, and are
    often off."""
    is_dense: bool = False
    """It sends blocks of samples, and a window closes as soon as they have filled it."""
    shows_falls: bool = False
    """A fall is over in seconds and can follow anything. So alerts are urgent and pass any silence, and a lesson
    covers no more than was taught."""

    max_logged: int
    """Readings of one home that may await a window."""
    jump_patience: int
    """This many events confirm a jump in time. A device that is carried has one clock, so it needs few."""
    tolerance_ms: int = 0
    """On the wall clock, how far behind the newest an event may be and still be examined."""
    threshold_bounds: tuple[float, float]
    """Of a home's own threshold, as multiples of the bundle's."""

    words: dict[str, str]
    """For a carried device's summary: what the directions `more` and `less` mean. Without them it names no sensors."""
    unexplained: str = "an unfamiliar pattern of activity"
    """What a summary says when it names no sensors."""


def _every_window(windows: Floats, layout: Layout) -> Flags:
    return np.ones(len(windows), bool)


AMBIENT = Modality(
    name="ambient",
    cutter=AmbientCutter,
    has_data=_every_window,
    missing=0,
    is_installed=True,
    max_logged=250_000,  # About 70 a second through the look-back.
    jump_patience=1_000,
    tolerance_ms=20 * MINUTE_MS,
    threshold_bounds=(0.6, 3),
    words={},
)
CROWDSENSING = Modality(
    name="crowdsensing",
    cutter=lambda logs, layout, _: CrowdsensingCutter(logs, layout),
    has_data=has_readings,
    missing=np.nan,
    max_logged=250_000,
    jump_patience=3,
    tolerance_ms=20 * MINUTE_MS,
    threshold_bounds=(0.6, 3),
    words={"more": "higher readings", "less": "lower readings"},
)
WEARABLE = Modality(
    name="wearable",
    cutter=lambda logs, layout, _: WearableCutter(logs, layout),
    has_data=has_samples,
    missing=np.nan,
    is_dense=True,
    shows_falls=True,
    max_logged=4_000_000,
    jump_patience=3,
    threshold_bounds=(1, 1.25),  # Any higher, and a lively wearer's falls would pass.
    words={},
    unexplained="an unfamiliar movement, which may be a fall",
)

MODALITIES = {modality.name: modality for modality in (AMBIENT, CROWDSENSING, WEARABLE)}


def modality_of(layout: Layout) -> Modality:
    return MODALITIES[layout.modality]


def cutter_of(logs: Sequence[EventLog], layout: Layout, kits: Sequence[Kit] = ()) -> Cutter:
    return modality_of(layout).cutter(logs, layout, kits)


def has_data(windows: Floats, layout: Layout) -> Flags:
    return modality_of(layout).has_data(windows, layout)
