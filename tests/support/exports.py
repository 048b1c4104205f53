"""Events as Home Assistant and Sensor Logger write them."""

import json
import re
import zipfile

import numpy as np

from clan_model.core.times import to_datetime
from clan_model.events.layout import state_name


def entity_states(events):
    """Entity, time and state."""
    return [
        (
            f"{'sensor' if isinstance(value, float) else 'binary_sensor'}.{re.sub(r'[^a-z0-9]', '_', sensor.lower())}",
            time_ms,
            state_name(value),
        )
        for _, sensor, time_ms, value in events.tolist()
    ]


def write_history(path, states):
    rows = [
        f"{entity},{state},{to_datetime(time_ms).isoformat(timespec='milliseconds').replace('+00:00', 'Z')}"
        for entity, time_ms, state in sorted(states, key=lambda row: row[:2])
    ]
    path.write_text("\n".join(["entity_id,state,last_changed", *rows]) + "\n")


def state_message(entity, changed_ms, state, updated_ms=None, **attributes):
    changed, updated = (to_datetime(ms).isoformat() for ms in (changed_ms, updated_ms or changed_ms))
    return {
        "entity_id": entity,
        "state": state,
        "attributes": {"friendly_name": entity} | attributes,
        "last_changed": changed,
        "last_reported": updated,
        "last_updated": updated,
        "context": {"id": "01J", "parent_id": None, "user_id": None},
    }


def keyed(message):
    return f"{message['entity_id']}\t{json.dumps(message)}".encode()


def phone_readings(start_ms, seconds, seed=0):
    """A push's payload: two sensors at an uneven 50 Hz, and a fix a second while walking north at 1.1 m/s."""
    chance, readings = np.random.default_rng(seed), []
    for name in ("accelerometer", "gyroscope"):
        times = start_ms * 10**6 + np.arange(seconds * 50) * 20 * 10**6 + chance.integers(0, 5 * 10**6, seconds * 50)
        values = np.sin(times[:, None] % 10**12 / 1e8 + np.arange(3)) + chance.normal(0, 0.1, (len(times), 3))
        readings += [
            {"name": name, "time": time, "values": dict(zip("zyx", row, strict=True))}
            for time, row in zip(times.tolist(), values.round(4).tolist(), strict=True)
        ]
    for second in range(seconds):
        time = (start_ms + second * 1_000) * 10**6
        readings.append(
            {"name": "location", "time": time, "values": {"latitude": 48.85661 + second * 1e-5, "longitude": 2.35222}}
        )
        readings.append({"name": "battery", "time": time, "values": {"batteryLevel": 0.5}})
    return readings


def write_phone_zip(path, readings):
    files = {"Metadata.csv": ["version,device name,platform", "3,phone,android"], "Annotation.csv": []}
    for reading in readings:
        header = ",".join(["time", "seconds_elapsed", *reading["values"]])
        cells = [reading["time"], (reading["time"] - readings[0]["time"]) / 1e9, *reading["values"].values()]
        files.setdefault(f"{reading['name'].title()}.csv", [header]).append(",".join(map(str, cells)))
    with zipfile.ZipFile(path, "w") as archive:
        for name, lines in files.items():
            archive.writestr(name, "\n".join(lines))
