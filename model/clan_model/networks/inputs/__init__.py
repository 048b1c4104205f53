"""Input layers scale a modality's raw windows, fill their gaps and compute their plain features."""

from collections.abc import Callable

from clan_model.core.errors import BundleError
from clan_model.events.events import ModalityName
from clan_model.events.layout import Layout
from clan_model.networks.inputs.ambient import AmbientInput
from clan_model.networks.inputs.base import InputLayer, ScaledInput
from clan_model.networks.inputs.crowdsensing import CrowdsensingInput
from clan_model.networks.inputs.wearable import WearableInput

_INPUT_LAYERS: dict[ModalityName, Callable[[Layout], InputLayer]] = {
    "ambient": AmbientInput.of,
    "crowdsensing": CrowdsensingInput.of,
    "wearable": WearableInput.of,
}


def input_for(layout: Layout) -> InputLayer:
    return _INPUT_LAYERS[layout.modality](layout)


def scaled_input(layout: Layout) -> ScaledInput:
    layer = input_for(layout)
    if not isinstance(layer, ScaledInput):
        raise BundleError(f"{layout.modality} windows do not suit a network for sampled readings")
    return layer
