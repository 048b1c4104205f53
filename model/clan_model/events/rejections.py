"""Says why a well-formed event could not be used."""

from clan_model.core.messages import Cause, Rejection, content_id
from clan_model.core.times import to_datetime
from clan_model.events.blocks import Block
from clan_model.events.events import Event

_EXPLANATIONS: dict[Cause, tuple[str, str]] = {
    "unknown_sensor": ("sensor", "is not known to any model; retrain to include it"),
    "bad_value": ("value", "is not one that this sensor reports; expected"),
    "late": ("time", "is late: it is older than the home's newest event by more than the grace period"),
    "future": ("time", "is in the future: it is ahead of the clock, or of the home's other sensors"),
    "limit": ("home", "is past the limit on the number of homes, or on one home's events in an hour"),
}


def reject(cause: Cause, event: Event, detail: str = "") -> Rejection:
    home, sensor, time_ms, value = event
    field, reason = _EXPLANATIONS[cause]
    reason = f"{field} {reason} {detail}".rstrip()
    if isinstance(value, Block):
        value = f"{value.samples} samples"
    return Rejection(content_id(cause, *event), cause, field, reason, home, sensor, to_datetime(time_ms), value)
