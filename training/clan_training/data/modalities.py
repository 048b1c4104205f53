"""What training decides for each modality. What the stream also needs is in `clan_model.windows.Modality`."""

from dataclasses import dataclass
from typing import NamedTuple

from clan_model.core import HOUR_MS, MINUTE_MS
from clan_model.events import Layout, ModalityName


class Tuning(NamedTuple):
    """Of the default preset, for devices that are carried."""

    weights: tuple[float, float, float]
    """The spread in the embedding of the time tower, the frequency tower and the head. The plain features' is 1."""
    neighbours: int
    leeway_power: float
    evens_out_people: bool
    """Whether each person counts alike within an activity, since one may have logged most of the bus rides."""
    balance: float
    """The power of `balancing_weights`."""
    noise: float = 0.0
    """Added to all that the head learns from. A kit's readings say as much about its carrier as about the place."""
    mixing: float = 0.0
    """See `HeadTrainer`."""


@dataclass(frozen=True, kw_only=True)
class TrainingTraits:
    gap_ms: int
    """A silence this long is listed as a gap. A night in bed is shorter than an ambient one."""
    labellers: tuple[str, ...]
    """What `--labeller auto` tries, the cheapest to serve first."""
    tuning: Tuning | None = None


_LABELLERS = ("head", "transformer", "mlstm-fcn", "lstm", "triplet")
_TRAITS: dict[ModalityName, TrainingTraits] = {
    "ambient": TrainingTraits(gap_ms=12 * HOUR_MS, labellers=_LABELLERS),
    "wearable": TrainingTraits(
        gap_ms=MINUTE_MS,
        labellers=_LABELLERS,
        tuning=Tuning((1.3, 0.4, 0.8), neighbours=4, leeway_power=0.5, evens_out_people=False, balance=0.55),
    ),
    "crowdsensing": TrainingTraits(
        gap_ms=10 * MINUTE_MS,
        labellers=(*_LABELLERS, "multiview"),
        tuning=Tuning(
            (0.25, 0.15, 0.5), neighbours=64, leeway_power=0, evens_out_people=True, balance=0.4, noise=0.4, mixing=0.5
        ),
    ),
}


def traits_of(layout: Layout) -> TrainingTraits:
    return _TRAITS[layout.modality]
