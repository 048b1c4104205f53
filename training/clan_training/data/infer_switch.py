"""Works out how to read a switch, once its type is known: which word means on, and whether its `off` can be trusted."""

import numpy as np
from msgspec.structs import replace

from clan_model.core import HOUR_MS, MINUTE_MS, Flags, Ints, group_rows
from clan_model.events import Events, Sensor, SensorInfo, is_on
from clan_training.data.infer_layout import share_on, spans_of

_RARE_OFF = 0.25
"""With fewer `off`s than this for each `on`, a detector reports detections and not a state."""
_PAIRED = 0.8
_OUTLIER, _OUTLIER_MS = 10, 30 * MINUTE_MS
"""An `on` had lost its `off` if it is this many times longer than all but one in a hundred, and this long."""
_LEAST_LENGTHS = 20
_SHORTEST_HOLD_MS = MINUTE_MS
_LONGEST_PRESENCE_HOLD_MS = HOUR_MS
"""A presence sensor that stays on for longer sees someone who is still, and may rightly stay on all night."""


def as_switch(sensor: Sensor, own: Events, info: SensorInfo, everything: Events) -> Sensor:
    if sensor.kind == "state" and info.has_type and info.type not in ("climate", "appliance"):
        sensor = _as_pair(sensor, own, everything)
    if sensor.kind != "binary" or info.type not in ("motion", "presence"):
        return sensor
    readings = np.array([sensor.reading(value) for *_, value in own.tolist()], float)
    ons, offs = int((readings == 1).sum()), int((readings == 0).sum())
    if offs < _RARE_OFF * ons:
        return replace(sensor, kind="firing", low=0.0, high=1.0, rest=0.0)
    if sensor.rest and offs >= _PAIRED * ons:
        return sensor
    hold_ms = _hold_ms(own, readings == 1, readings == 0)
    if (info.type == "presence" or not info.has_type) and hold_ms > _LONGEST_PRESENCE_HOLD_MS:
        return sensor
    return replace(sensor, low=0.0, high=1.0, rest=0.0, hold_ms=hold_ms)


def _as_pair(sensor: Sensor, own: Events, everything: Events) -> Sensor:
    """Of two words that are not known, the one that lasts longer is off."""
    words = sorted({own.word.names[code] for code in np.unique(own.word.codes).tolist()})
    if len(words) != 2 or "" in words:
        return sensor
    first, second = words
    is_first = own.word.codes == own.word.names.index(first)
    if is_on(first) is None and is_on(second) is None:
        is_first_on = share_on(own, is_first, spans_of(everything)) < 0.5
    else:
        is_first_on = is_on(first) is True or is_on(second) is False
    pair = (second, first) if is_first_on else (first, second)
    return replace(sensor, kind="binary", rest=0.0, states=(), words=pair)


def _hold_ms(own: Events, on: Flags, off: Flags) -> int:
    """Twice the longest that it has rightly stayed on; 0 if it has been used too seldom to tell."""
    lengths: list[Ints] = [
        np.diff(own.time_ms[rows])[on[rows[:-1]] & off[rows[1:]]] for _, rows in group_rows(own.home.codes)
    ]
    if len(length_ms := np.concatenate(lengths)) < _LEAST_LENGTHS:
        return 0
    usual_ms = length_ms[length_ms <= max(_OUTLIER * np.quantile(length_ms, 0.99, method="lower"), _OUTLIER_MS)]
    return max(_SHORTEST_HOLD_MS, 2 * int(usual_ms.max()))
