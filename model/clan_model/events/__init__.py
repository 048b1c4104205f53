"""Sensor events, and what they mean to a bundle's layout."""

from clan_model.events.blocks import MAX_AXES, MIN_RATE_HZ, Block, axis_names, split_axis
from clan_model.events.events import (
    MAX_MAGNITUDE,
    MAX_NAME_LENGTH,
    MISSING_WORDS,
    OFF_WORDS,
    ON_WORDS,
    Event,
    Events,
    ModalityName,
    Names,
    Value,
    is_heartbeat,
    name_key,
    read_value,
)
from clan_model.events.gps import SPEED, Speedometer, role_of, without_coordinates
from clan_model.events.layout import (
    CLOCK_CHANNELS,
    MAX_CHANNELS,
    SHORTEST_GAP_MS,
    Layout,
    Sensor,
    WindowSpec,
    longest_gap_ms,
    state_name,
)
from clan_model.events.readings import Readings, read_events
from clan_model.events.rejections import reject
from clan_model.events.sensor_logger import sensors_of

__all__ = [
    "CLOCK_CHANNELS",
    "MAX_AXES",
    "MAX_CHANNELS",
    "MAX_MAGNITUDE",
    "MAX_NAME_LENGTH",
    "MIN_RATE_HZ",
    "MISSING_WORDS",
    "OFF_WORDS",
    "ON_WORDS",
    "SHORTEST_GAP_MS",
    "SPEED",
    "Block",
    "Event",
    "Events",
    "Layout",
    "ModalityName",
    "Names",
    "Readings",
    "Sensor",
    "Speedometer",
    "Value",
    "WindowSpec",
    "axis_names",
    "is_heartbeat",
    "longest_gap_ms",
    "name_key",
    "read_events",
    "read_value",
    "reject",
    "role_of",
    "sensors_of",
    "split_axis",
    "state_name",
    "without_coordinates",
]
