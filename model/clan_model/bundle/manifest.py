"""What a bundle says about itself. Every struct that it reaches is stored: see `format.py` before changing one."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from clan_model.core.hysteresis import AlertRule
from clan_model.events.events import ModalityName
from clan_model.events.layout import Layout
from clan_model.networks.ambient import AmbientDesign
from clan_model.networks.ambient_conv import ConvDesign
from clan_model.networks.impacts import ImpactDesign
from clan_model.networks.paper import PaperDesign
from clan_model.networks.recognisers import RecogniserDesign
from clan_model.networks.sampled import SampledDesign

FORMAT_VERSION = 2

Design = AmbientDesign | ConvDesign | SampledDesign | PaperDesign
Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]


class Calibration(Struct, frozen=True):
    threshold: Annotated[float, Meta(gt=0)]
    """The network's score that is reported as a novelty of 1."""
    alerts_per_day: float
    days: float
    """How much data the threshold was set on, each part scored without its own bank rows and hourly ceiling."""
    alerts: int
    """How many alerts those days raise."""


class Recurrence(Struct, frozen=True):
    """How a window counts for more when it has come back."""

    least_score: float
    """A home remembers the windows above this score of the network's."""
    weight: float
    """Of the gain that its memory gives a window. Where the product is above 1, it multiplies the score."""


class Selection(Struct, frozen=True):
    """The selector's verdict for one tower: how well a classifier spots each augmentation, and what was chosen."""

    auroc: dict[str, float]
    threshold: float
    negatives: tuple[str, ...]
    positive: str


class Validation(Struct, frozen=True):
    """A recogniser on people or days that it had not learnt from. Figures are per cent."""

    windows: int
    accuracy: float
    macro_f1: float
    temperature: float
    calibration_error: float


class Concern(Struct, frozen=True):
    """Activities that raise one alert, under this name, when any of them is recognised."""

    name: str
    activities: tuple[str, ...]
    pattern: str
    """As it was given to `--alert-on`."""


class TrainingSummary(Struct, frozen=True):
    homes: tuple[str, ...]
    start: datetime
    end: datetime
    events: int
    windows: int
    labelled_windows: int
    excluded_activities: tuple[str, ...]
    selections: dict[str, Selection]
    seed: int
    validations: dict[str, Validation] = {}
    """By the name of each recogniser that was tried."""
    added_activities: tuple[str, ...] = ()
    """Those that only exemplars have shown, after training."""


class Manifest(Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    name: str
    version: str = ""
    """A digest of everything else in the bundle as it was trained. What homes have learnt is kept under it."""
    modality: ModalityName = "ambient"
    layout: Layout
    activities: tuple[str, ...]
    design: Design
    recogniser: RecogniserDesign | None = None
    """What names the activities, where that is not the network's own head."""
    concerns: tuple[Concern, ...] = ()
    impacts: ImpactDesign | None = None
    """For those concerns that are judged by their impact, and not by the label."""
    alert_rule: AlertRule
    calibration: Calibration
    recurrence: Recurrence | None = None
    training: TrainingSummary
    weights_sha256: Sha256 = "0" * 64

    @property
    def labeller(self) -> str:
        return self.recogniser.name if self.recogniser else "head"

    @property
    def weights_file(self) -> str:
        return weights_file(self.weights_sha256)


def weights_file(sha256: str) -> str:
    return f"weights-{sha256[:16]}.safetensors"
