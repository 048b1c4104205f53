"""A bundle is a folder with `manifest.json` and the safetensors file that it names. It holds no pickle."""

import hashlib
import os
import tempfile
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
import safetensors.torch
import torch
from msgspec import Meta, Struct
from msgspec.structs import replace
from safetensors import SafetensorError
from torch import Tensor

from clan_model.core.arrays import Floats
from clan_model.core.errors import BundleError
from clan_model.core.hysteresis import AlertRule
from clan_model.events.events import ModalityName
from clan_model.events.layout import Layout
from clan_model.networks.ambient import DefaultDesign, DefaultNetwork, Shape
from clan_model.networks.paper import PaperDesign, PaperNetwork
from clan_model.networks.recognisers import RecogniserDesign
from clan_model.networks.recognisers.base import Labelled
from clan_model.networks.sampled import SampledDesign, SampledNetwork

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
KNOWN = "known"
"""Among the weights: the window of each row of the bank, to show beside an alert."""

Design = DefaultDesign | SampledDesign | PaperDesign
Network = DefaultNetwork | SampledNetwork | PaperNetwork


class Calibration(Struct, frozen=True):
    threshold: Annotated[float, Meta(gt=0)]
    """The network's score that is reported as a novelty of 1."""
    alerts_per_day: float
    days: float
    """How much data the threshold was set on, each day scored without its own bank rows and habits."""
    alerts: int
    """How many alerts those days raise."""


class Selection(Struct, frozen=True):
    """The selector's verdict for one tower: how well a classifier spots each shift, and what was chosen."""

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
    """A digest of everything else in the bundle."""
    modality: ModalityName = "ambient"
    layout: Layout
    activities: tuple[str, ...]
    design: Design
    recogniser: RecogniserDesign | None = None
    """What names the activities, where that is not the network's own head."""
    alert_rule: AlertRule
    calibration: Calibration
    training: TrainingSummary
    weights_sha256: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")] = "0" * 64

    @property
    def labeller(self) -> str:
        return self.recogniser.name if self.recogniser else "head"

    @property
    def weights_file(self) -> str:
        return f"weights-{self.weights_sha256[:16]}.safetensors"


class _Header(Struct):
    format_version: int


def build_network(manifest: Manifest) -> Network | Labelled:
    layout, design, labeller = manifest.layout, manifest.design, manifest.recogniser
    shape = Shape.of(layout, len(manifest.activities) - len(manifest.training.added_activities))
    network: Network
    if isinstance(design, SampledDesign):
        network = SampledNetwork(layout, shape.activities, design)
    else:
        network = DefaultNetwork(shape, design) if isinstance(design, DefaultDesign) else PaperNetwork(shape, design)
    return Labelled(network, labeller.build(layout, len(manifest.activities))) if labeller else network


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    weights: dict[str, Tensor]

    @classmethod
    def of(cls, manifest: Manifest, network: Network | Labelled, known: Floats) -> "Bundle":
        weights = {name: tensor.detach().cpu().contiguous() for name, tensor in network.state_dict().items()}
        weights[KNOWN] = torch.from_numpy(known).bfloat16().contiguous()
        manifest = replace(manifest, weights_sha256=_digest(safetensors.torch.save(weights)))
        return cls(replace(manifest, version=_digest(msgspec.json.encode(manifest))[:12]), weights)

    def network(self) -> Network | Labelled:
        manifest = self.manifest
        network = build_network(manifest)
        try:
            network.load_state_dict({name: tensor for name, tensor in self.weights.items() if name != KNOWN})
        except RuntimeError as error:
            raise BundleError(f"the weights of {manifest.name!r} do not fit its manifest: {error}") from None
        return network.eval().requires_grad_(False)

    def save(self, folder: Path) -> None:
        """Replacing the manifest is the one step that changes the bundle, so a reader sees old or new."""
        folder.mkdir(parents=True, exist_ok=True)
        _write_durably(folder / self.manifest.weights_file, safetensors.torch.save(self.weights))
        _write_durably(folder / MANIFEST, msgspec.json.format(msgspec.json.encode(self.manifest)) + b"\n")
        for old in folder.glob(f"weights-{'[0-9a-f]' * 16}.safetensors"):
            if old.name != self.manifest.weights_file:
                old.unlink()

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        try:
            text = (folder / MANIFEST).read_bytes()
            written = msgspec.json.decode(text, type=_Header).format_version
            if written > FORMAT_VERSION:
                raise BundleError(
                    f"{folder} has bundle format {written}, newer than this release's {FORMAT_VERSION}; "
                    "upgrade clan-novelty"
                )
            manifest = msgspec.json.decode(text, type=Manifest)
            data = (folder / manifest.weights_file).read_bytes()
            if _digest(data) != manifest.weights_sha256:
                raise BundleError(f"{folder / manifest.weights_file} is truncated or corrupt: wrong checksum")
            return cls(manifest, safetensors.torch.load(data))
        except OSError as error:
            raise BundleError(f"{folder} is not a whole bundle: {error.filename}: {error.strerror}") from None
        except (msgspec.DecodeError, UnicodeDecodeError, SafetensorError) as error:
            raise BundleError(f"{folder / MANIFEST} is corrupt: {error}") from None


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _write_durably(path: Path, data: bytes) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        draft = Path(scratch, path.name)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
