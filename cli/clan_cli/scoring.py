"""`clan score`."""

import sys
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from clan_cli.options import Data
from clan_cli.reading import option_time_ms, read
from clan_cli.terminal import note
from clan_model.core import Alert, InputError, Result, seconds_to_ms, to_datetime
from clan_model.engine import Engine
from clan_model.scoring import Detector, ModelRegistry
from clan_model.windows import Timing

_NOTED = 20


def run_score(bundle: Path, data: Data, alerts: bool, device: str) -> None:
    detector = Detector.load(bundle, device)
    zone = data.zone(detector.layout.timezone)
    events = read(data, zone, with_history=True).events
    if not any(map(detector.layout.knows, events.sensor.names)):
        known = ", ".join(sensor.name for sensor in detector.layout.sensors)
        raise InputError(
            f"the bundle knows none of the data's sensors, such as {events.sensor.names[0]!r}; it has {known}"
        )
    start = to_datetime(option_time_ms("--from", data.start, zone) or 0)
    engine, encoder = Engine(ModelRegistry([detector]), Timing(), max_homes=sys.maxsize), msgspec.json.Encoder()
    refused: Counter[tuple[str | None, str]] = Counter()
    for output in engine.run(events, seconds_to_ms(time.time())):
        messages: Sequence[Alert | Result] = (
            [alert for alert in output.alerts if alert.time >= start]
            if alerts
            else [result for result in output.results if result.end and result.end >= start]
        )
        sys.stdout.buffer.write(encoder.encode_lines(messages))
        refused.update((rejection.sensor, rejection.reason) for rejection in output.rejections)
    sys.stdout.flush()
    note(f"left out {count} events of {sensor}: {reason}" for (sensor, reason), count in refused.most_common(_NOTED))
    if len(refused) > _NOTED:
        note([f"left out {refused.total()} events in all"])
    if held := sum(len(track.held) for home in engine.homes.values() for track in home.tracks.values()):
        note([f"left out {held} last events that jump far ahead, with nothing to confirm their time"])
