"""Fronts scale a modality's raw windows, fill their gaps and compute their plain features."""

from itertools import groupby

from clan_model.events.blocks import split_axis
from clan_model.events.layout import Layout
from clan_model.networks.inputs.ambient import AmbientInput
from clan_model.networks.inputs.base import InputLayer, ScaledInput
from clan_model.networks.inputs.crowdsensing import CrowdsensingInput
from clan_model.networks.inputs.wearable import WearableInput


def scaled_input(layout: Layout) -> ScaledInput:
    channels, steps = layout.sensor_channels, layout.window.fine_steps
    if layout.modality == "crowdsensing":
        return CrowdsensingInput(len(channels), steps)
    return WearableInput([len(list(axes)) for _, axes in groupby(channels, lambda name: split_axis(name)[0])], steps)


def input_for(layout: Layout) -> InputLayer:
    if layout.modality == "ambient":
        return AmbientInput(len(layout.sensor_channels), layout.window.fine_steps)
    return scaled_input(layout)
