"""Quix Streams with our windows and model. Arguments: bundle, broker, topic prefix and state folder.

It is the quickest that we could make it: each home's readings are packed bytes in Quix's state, they are cut with our
code, and each checkpoint's windows are scored in one batch. It raises no alerts, learns nothing and keeps no timeline.
"""

import struct
import sys

import numpy as np
import orjson
import torch
from quixstreams import Application, State
from quixstreams.sinks import BatchingSink, SinkBatch

from clan_model import Detector
from clan_model.core.arrays import TIME_BITS, pack
from clan_model.core.times import seconds_to_ms
from clan_model.events import Kit, SensorMap
from clan_model.events.events import read_value
from clan_model.windows.grid import grid_offset_ms, next_on_grid, window_ends
from clan_model.windows.log import EventLog
from clan_model.windows.modality import cutter_of, has_data
from clan_model.windows.watermark import Timing

ENTRY = np.dtype([("key", "<i8"), ("reading", "<f4")])
_ENTRY, _END = struct.Struct("<qf"), struct.Struct("<q")

bundle, broker, prefix, folder = sys.argv[1:]
torch.set_num_threads(1)
detector = Detector.load(bundle, "cpu")
detector.warm_up()
layout, spec = detector.layout, detector.layout.window
WAIT_MS = 0 if layout.modality == "wearable" else Timing().grace_ms
SENSORS = {sensor.name: (at, sensor) for at, sensor in enumerate(layout.sensors)}
KIT = Kit(layout, SensorMap(""))
EMPTY = EventLog.empty(len(SENSORS))


def packed(key: np.ndarray, reading: np.ndarray) -> bytes:
    entries = np.empty(len(key), ENTRY)
    entries["key"], entries["reading"] = key, reading
    return entries.tobytes()


def entries_of(event: dict, time_ms: int) -> bytes:
    if "values" in event:
        values = np.array(event["values"], np.float32)
        times = time_ms + np.rint(np.arange(len(values)) * 1_000 / event["rate_hz"]).astype(np.int64)
        axes = np.array(layout.axes(event["sensor"], values.shape[1]))
        return packed(pack(axes[:, None], times).ravel(), values.T.ravel())
    at, sensor = SENSORS[event["sensor"]]
    value = event.get("value")
    return _ENTRY.pack(
        (at << TIME_BITS) + time_ms, sensor.reading(read_value(value) if isinstance(value, str) else value)
    )


def windows_of(event: dict, state: State) -> tuple | None:
    time_ms, offset_ms = seconds_to_ms(event["time"]), grid_offset_ms(event["home"], spec)
    held = state.get_bytes("log") or _END.pack(next_on_grid(time_ms, offset_ms, spec)) + packed(
        EMPTY.key, EMPTY.reading
    )
    held += entries_of(event, time_ms)
    (next_ms,), until_ms = _END.unpack_from(held), time_ms - WAIT_MS
    if next_ms > until_ms:
        state.set_bytes("log", held)
        return None
    entries = np.frombuffer(held, ENTRY, offset=_END.size)
    entries = entries[np.argsort(entries["key"], kind="stable")]
    log = EventLog(entries["key"], entries["reading"])
    ends = window_ends(np.append(log.time_ms[log.time_ms > 0], next_ms - 1), next_ms - 1, until_ms, offset_ms, spec)
    windows = cutter_of([log], layout).cut(np.zeros_like(ends), ends)
    log.forget_before(until_ms - spec.lookback_ms, KIT)
    state.set_bytes("log", _END.pack(next_on_grid(until_ms, offset_ms, spec)) + packed(log.key, log.reading))
    shown = has_data(windows, layout)
    return event["home"], ends[shown], windows[shown]


class Results(BatchingSink):
    def write(self, batch: SinkBatch) -> None:
        homes, ends, windows = zip(*(item.value for item in batch), strict=True)
        scores = detector.score(np.concatenate(windows))
        named = [(home, end) for home, own in zip(homes, ends, strict=True) for end in own.tolist()]
        columns = named, scores.novelty.tolist(), scores.activity, scores.confidence.tolist()
        for (home, end), novelty, activity, confidence in zip(*columns, strict=True):
            result = {"home": home, "end": end, "novelty": novelty, "activity": activity, "confidence": confidence}
            producer.produce(f"{prefix}.activities", orjson.dumps(result), home)
        producer.flush()


app = Application(
    broker, consumer_group=prefix, auto_offset_reset="earliest", state_dir=folder, commit_interval=1, loglevel="INFO"
)
producer = app.get_producer()
topic = app.topic(f"{prefix}.events", timestamp_extractor=lambda event, *_: seconds_to_ms(event["time"]))
app.dataframe(topic).apply(windows_of, stateful=True).filter(lambda found: found is not None).sink(Results())
app.run()
