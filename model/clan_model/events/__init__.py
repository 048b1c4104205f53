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
from clan_model.events.sensor_map import SET_ASIDE, OwnSensors, SensorInfo, SensorMap, SensorRow, SensorTable
from clan_model.events.sensor_names import Room, SensorType, guess
from clan_model.events.states import is_on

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
    "SET_ASIDE",
    "SHORTEST_GAP_MS",
    "SPEED",
    "Block",
    "Event",
    "Events",
    "Layout",
    "ModalityName",
    "Names",
    "OwnSensors",
    "Readings",
    "Room",
    "Sensor",
    "SensorInfo",
    "SensorMap",
    "SensorRow",
    "SensorTable",
    "SensorType",
    "Speedometer",
    "Value",
    "WindowSpec",
    "axis_names",
    "guess",
    "is_heartbeat",
    "is_on",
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
