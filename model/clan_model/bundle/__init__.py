"""A trained model as it is stored and shared: its manifest and its weights."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import safetensors.torch
import torch
from msgspec.structs import replace
from torch import Tensor, nn

from clan_model.bundle.format import digest, read_bundle, stored_name, write_bundle
from clan_model.bundle.manifest import (
    Calibration,
    Concern,
    Design,
    Manifest,
    Recurrence,
    Selection,
    TrainingSummary,
    Validation,
)
from clan_model.core.arrays import Floats
from clan_model.core.errors import BundleError
from clan_model.networks.ambient import AmbientDesign, AmbientNetwork
from clan_model.networks.ambient_conv import ConvDesign, ConvNetwork
from clan_model.networks.paper import PaperNetwork
from clan_model.networks.recognisers.base import Labelled
from clan_model.networks.recognisers.forest import Forest
from clan_model.networks.sampled import SampledDesign, SampledNetwork
from clan_model.networks.verdict import Shape

__all__ = [
    "KNOWN",
    "Bundle",
    "Calibration",
    "Concern",
    "Design",
    "Manifest",
    "Network",
    "Recurrence",
    "Selection",
    "TrainingSummary",
    "Validation",
]

KNOWN = "known"
"""Among the weights: the window of each row of the bank, to show beside an alert."""

_IMPACTS = "impacts."

Network = AmbientNetwork | ConvNetwork | SampledNetwork | PaperNetwork


def build_network(manifest: Manifest) -> Network | Labelled:
    layout, design, labeller = manifest.layout, manifest.design, manifest.recogniser
    shape = Shape.of(layout, len(manifest.activities) - len(manifest.training.added_activities))
    network: Network
    if isinstance(design, SampledDesign):
        network = SampledNetwork(layout, shape.activities, design)
    elif isinstance(design, AmbientDesign):
        network = AmbientNetwork(shape, design)
    elif isinstance(design, ConvDesign):
        network = ConvNetwork(shape, design)
    else:
        network = PaperNetwork(shape, design)
    return Labelled(network, labeller.build(layout, len(manifest.activities))) if labeller else network


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    weights: dict[str, Tensor]

    @classmethod
    def of(
        cls, manifest: Manifest, network: Network | Labelled, known: Floats, impacts: Forest | None = None
    ) -> "Bundle":
        weights = {stored_name(path): each.detach().cpu().contiguous() for path, each in network.state_dict().items()}
        if impacts:
            weights |= impacts.state_dict(prefix=_IMPACTS)
        weights[KNOWN] = torch.from_numpy(known).bfloat16().contiguous()
        manifest = replace(manifest, weights_sha256=digest(safetensors.torch.save(weights)))
        return cls(replace(manifest, version=digest(msgspec.json.encode(manifest))[:12]), weights)

    def network(self) -> Network | Labelled:
        manifest = self.manifest
        network = build_network(manifest)
        paths = {stored_name(path): path for path in network.state_dict()}
        own = [name for name in self.weights if name != KNOWN and not name.startswith(_IMPACTS)]
        self._load(network, {paths.get(name, name): self.weights[name] for name in own})
        return network.eval().requires_grad_(False)

    def impact_forest(self) -> Forest | None:
        if not (design := self.manifest.impacts):
            return None
        forest = Forest(design.forest, len(design.concerns) + 1)
        own = [name for name in self.weights if name.startswith(_IMPACTS)]
        self._load(forest, {name.removeprefix(_IMPACTS): self.weights[name] for name in own})
        return forest

    def _load(self, module: nn.Module, state: dict[str, Tensor]) -> None:
        try:
            module.load_state_dict(state)
        except RuntimeError as error:
            raise BundleError(f"the weights of {self.manifest.name!r} do not fit its manifest: {error}") from None

    def save(self, folder: Path) -> None:
        write_bundle(folder, self.manifest, self.weights)

    @classmethod
    def load(cls, folder: Path) -> "Bundle":
        """Reads the format of this release or of any earlier one."""
        return cls(*read_bundle(folder))
