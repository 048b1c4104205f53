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
from clan_model.events.kit import Kit, match, pooled
from clan_model.events.layout import (
    CLOCK_CHANNELS,
    MAX_CHANNELS,
    SHORTEST_GAP_MS,
    SWITCHES,
    UNAVAILABLE,
    Layout,
    Sensor,
    WindowSpec,
    longest_gap_ms,
    state_name,
)
from clan_model.events.readings import Readings, homes_and_sensors, read_events
from clan_model.events.rejections import reject
from clan_model.events.routing import Reader, Router
from clan_model.events.sensor_logger import sensors_of
from clan_model.events.sensor_map import IGNORED, OwnSensors, SensorInfo, SensorMap, SensorRow, SensorTable, Source
from clan_model.events.sensor_names import Room, SensorType, guess, readable
from clan_model.events.states import is_on

__all__ = [
    "CLOCK_CHANNELS",
    "IGNORED",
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
    "SWITCHES",
    "UNAVAILABLE",
    "Block",
    "Event",
    "Events",
    "Kit",
    "Layout",
    "ModalityName",
    "Names",
    "OwnSensors",
    "Reader",
    "Readings",
    "Room",
    "Router",
    "Sensor",
    "SensorInfo",
    "SensorMap",
    "SensorRow",
    "SensorTable",
    "SensorType",
    "Source",
    "Speedometer",
    "Value",
    "WindowSpec",
    "axis_names",
    "guess",
    "homes_and_sensors",
    "is_heartbeat",
    "is_on",
    "longest_gap_ms",
    "match",
    "name_key",
    "pooled",
    "read_events",
    "read_value",
    "readable",
    "reject",
    "role_of",
    "sensors_of",
    "split_axis",
    "state_name",
    "without_coordinates",
]
