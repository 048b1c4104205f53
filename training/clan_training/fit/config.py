"""The settings of each preset, and what fitting gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from clan_model.bundle import Bundle, Design, Network, Recurrence, Selection
from clan_model.core import Floats, InputError, Ints
from clan_training.data.dataset import Dataset
from clan_training.fit.confidence import Rehearsal

Ablation = Literal["T", "F", "CON", "CLS"]


@dataclass(frozen=True)
class DefaultConfig:
    tower_steps: int = 200
    batch: int = 64
    selector_steps: int = 40
    candidates: tuple[str, ...] = (
        "mix_sensors",
        "shuffle_sensors",
        "reverse",
        "permute",
        "time_warp",
        "scale",
    )
    """Negatives for wearables and kits to choose from, the most instructive first."""
    negatives: int = 2
    """How many are chosen. Ambient towers have three of their own, unless this is 0."""
    head_steps: int = 1_200
    bank_rows: int = 2_048
    sample: int = 30_000
    """The most windows that towers, head and bank draw from."""
    days: int = 120
    """This and the rest are for ambient sensors. The most home-days that the ceilings and the threshold are set on."""
    tower_weight: float = 0.35
    """The spread of each tower's projection and of its features in the embedding. The plain features' is 1."""
    head_weight: float = 1.5
    plain_weight: float = 0.7
    """Once for all sensors, and once more for those of the busiest room."""
    clock_weight: float = 0.7
    ceiling_weight: float = 0.2
    """Beside the bank's distance, once both are in units of their own rare values."""
    recurrence: bool = True
    """Whether a window counts for more when it has come back."""


@dataclass(frozen=True)
class PaperConfig:
    """Appendix D. `ablation` keeps one tower or one loss, as in section 5.4; `T` is beta = 0."""

    epochs: int = 100
    batch: int = 64
    selector_steps: int = 40
    ablation: Ablation | None = None
    sample: int = 1_024
    """The paper's training sets have a few hundred episodes at most. A stream is sampled down to this."""


PresetConfig = DefaultConfig | PaperConfig


def preset_named(name: str, ablation: Ablation | None = None) -> PresetConfig:
    if name not in ("default", "paper"):
        raise InputError(f"there is no preset {name!r}; choose default or paper")
    if ablation and (name != "paper" or ablation not in get_args(Ablation)):
        raise InputError(f"--ablation goes with --preset paper, and is one of {', '.join(get_args(Ablation))}")
    return PaperConfig(ablation=ablation) if name == "paper" else DefaultConfig()


@dataclass(frozen=True)
class LabellerConfig:
    name: str = "head"
    """A recogniser, or `auto`."""
    steps: int = 600
    unlabelled: bool = True
    """Whether `transformer` pre-trains, and `lstm` trains on its own labels."""
    adversarial: bool = True
    """Whether `lstm` trains on perturbed windows."""
    outdoor: tuple[str, ...] = ()
    """With these activities, `multiview` first tells indoors from outdoors."""
    resample: bool = True
    """Whether `multiview` evens out the activities."""
    encoder: Bundle | None = None
    """A bundle whose `triplet` encoder is used as it is."""


@dataclass(frozen=True)
class Fitted:
    network: Network
    design: Design
    selections: dict[str, Selection]
    bank_activity: Ints
    """The label of each row of the bank, or -1."""
    bank_windows: Floats
    held_out: Dataset
    scores: Floats
    """Of `held_out`, each scored without the bank rows and ceilings of its own day or person."""
    rehearse: Callable[[], Rehearsal] | None = None
    """Where there is a head: trains another without the validation windows, and answers those."""
    recurrence: Recurrence | None = None
