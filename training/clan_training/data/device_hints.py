"""Rows of the sensor map from what files say of their sensors, such as Home Assistant's device classes."""

from clan_model.events import MAX_NAME_LENGTH, SensorRow, SensorType, guess
from clan_training.data.recording import SensorHints

_CLASSES: dict[tuple[SensorType, str], str] = {
    ("motion", ""): "motion moving",
    ("presence", ""): "occupancy presence",
    ("door", ""): "door opening garage_door",
    ("door", "window"): "window",
    ("door", "lock"): "lock",
    ("appliance", ""): "plug power running outlet switch current apparent_power",
    ("water", ""): "volume_flow_rate",
    ("alarm", "smoke"): "smoke",
    ("alarm", "gas"): "gas carbon_monoxide",
    ("alarm", "leak"): "moisture",
    ("alarm", ""): "safety",
    ("climate", "temperature"): "temperature",
    ("climate", "humidity"): "humidity",
    ("climate", "co2"): "carbon_dioxide",
    ("climate", "brightness"): "illuminance light",
    ("climate", "air"): "pm1 pm25 pm10 aqi volatile_organic_compounds",
    ("climate", "airpressure"): "pressure atmospheric_pressure",
    ("meter", "energy"): "energy",
    ("meter", "meter"): "water monetary",
    ("ignore", "battery"): "battery battery_charging",
    ("ignore", "link"): "signal_strength connectivity",
    ("ignore", ""): "voltage tamper update problem timestamp date frequency",
}
_UNITS: dict[tuple[SensorType, str], str] = {
    ("climate", "temperature"): "°c °f",
    ("climate", "brightness"): "lx",
    ("appliance", ""): "w kw",
    ("meter", "energy"): "wh kwh mwh",
    ("meter", "meter"): "m³ ft³",
    ("ignore", "link"): "dbm lqi",
}
_OF_CLASS = {word: meaning for meaning, words in _CLASSES.items() for word in words.split()}
_OF_UNIT = {word: meaning for meaning, words in _UNITS.items() for word in words.split()}

_FINER: dict[SensorType, tuple[SensorType, ...]] = {
    "door": ("exit",),
    "presence": ("bed", "seat"),
    "motion": ("bed", "seat"),
    "appliance": ("hob", "water"),
    "alarm": ("bed", "water"),
    "climate": ("bed", "seat"),
}
"""What a name can tell apart and a class cannot. Bed mats, for one, are often wired to leak sensors."""


def row_from(sensor: str, hints: SensorHints) -> SensorRow:
    by_id, by_name = guess(sensor), guess(hints.name or "")
    named = by_name if by_name.type in ("exit", "bed", "seat") or not by_id.type else by_id
    kind, thing = named.type, named.thing
    if stated := _stated(hints):
        is_finer = kind in _FINER.get(stated[0], ()) and stated[1] in ("", "leak", "airpressure")
        if not is_finer and kind != stated[0]:
            kind, thing = stated
        elif not is_finer:
            thing = thing or stated[1]
    room = guess(hints.place or "").room or by_name.room or by_id.room
    if kind in ("motion", "presence") and (by_id.type == "exit" or "outside" in (by_id.room, by_name.room)):
        room = "outside"  # It is named after the door that it looks out from.
    return SensorRow(
        sensor, room, kind, (hints.name or "")[:MAX_NAME_LENGTH] or None, source="device", thing=thing or None
    )


def _stated(hints: SensorHints) -> tuple[SensorType, str] | None:
    if hints.state_class in ("total", "total_increasing"):
        return "meter", "meter"
    in_words = guess(hints.type or "")
    said = _OF_CLASS.get((hints.device_class or "").lower()) or _OF_UNIT.get((hints.unit or "").lower())
    return said or ((in_words.type, in_words.thing) if in_words.type else None)
