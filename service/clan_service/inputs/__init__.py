"""Where events come from, and how they are decoded. A new source is a file in `sources` and an entry in `SOURCES`."""

from clan_service.inputs.mqtt.reader import MqttReader
from clan_service.inputs.source import Contents, Ingest, Message, Route, Source
from clan_service.inputs.sources.home_assistant import HomeAssistant
from clan_service.inputs.sources.json_events import JsonEvents
from clan_service.inputs.sources.sensor_logger import SensorLogger

SOURCES: tuple[type[Source], ...] = (
    JsonEvents,
    HomeAssistant,
    SensorLogger,
    MqttReader,
)

__all__ = ["SOURCES", "Contents", "HomeAssistant", "Ingest", "JsonEvents", "Message", "Route", "SensorLogger", "Source"]
