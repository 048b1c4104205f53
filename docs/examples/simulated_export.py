"""Writes one simulated flat as Home Assistant exports it: two ordinary weeks, and then a day with a restless night."""

import csv
from pathlib import Path

from clan_model.core import to_datetime
from clan_training.simulation import simulate

START_MS = 1_736_121_600_000  # 2025-01-06, midnight in London.
PULSE_MS = 4_000  # Home Assistant has no sensor that only fires, so such a contact opens and soon closes.

states = []
for _, sensor, time_ms, value in simulate(START_MS, days=15, flats=1, plant_on_day=14).recording.events.tolist():
    domain = "sensor" if isinstance(value, float) else "binary_sensor"
    entity = f"{domain}.{sensor.replace('.', '_')}"
    if value is None:
        states += [(entity, "on", time_ms), (entity, "off", time_ms + PULSE_MS)]
    else:
        states.append((entity, value, time_ms))

with Path("export.csv").open("w", newline="") as file:
    table = csv.writer(file)
    table.writerow(["entity_id", "state", "last_changed"])
    table.writerows((entity, state, to_datetime(time_ms).isoformat()) for entity, state, time_ms in states)
print(f"Wrote {len(states):,} simulated states to export.csv")
