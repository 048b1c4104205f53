"""Fronts scale a modality's raw windows, fill their gaps and compute their plain features."""

from itertools import groupby

from clan_model.blocks import split_axis
from clan_model.fronts.ambient import AmbientFront
from clan_model.fronts.base import Front, ScaledFront
from clan_model.fronts.crowdsensing import CrowdsensingFront
from clan_model.fronts.wearable import WearableFront
from clan_model.layout import Layout


def scaled_front(layout: Layout) -> ScaledFront:
    channels, steps = layout.sensor_channels, layout.window.fine_steps
    if layout.modality == "crowdsensing":
        return CrowdsensingFront(len(channels), steps)
    return WearableFront([len(list(axes)) for _, axes in groupby(channels, lambda name: split_axis(name)[0])], steps)


def front_for(layout: Layout) -> Front:
    if layout.modality == "ambient":
        return AmbientFront(len(layout.sensor_channels), layout.window.fine_steps)
    return scaled_front(layout)
