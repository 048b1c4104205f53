"""Says why a well-formed event could not be used."""

from clan_model.core.messages import Cause, Rejection, content_id, digest
from clan_model.core.times import to_datetime
from clan_model.events.blocks import Block
from clan_model.events.events import Event

_EXPLANATIONS: dict[Cause, tuple[str, str]] = {
    "unknown_sensor": ("sensor", "is not known to any model; retrain to include it"),
    "bad_value": ("value", "is not one that this sensor reports"),
    "late": ("time", "is late: it is older than the home's newest event by more than the grace period"),
    "future": ("time", "is in the future: it is ahead of the clock, or of the home's other sensors"),
    "limit": ("home", "is past the limit on the number of homes, or on one home's events in an hour"),
}


def _block_id(cause: Cause, home: str, sensor: str, time_ms: int, block: Block) -> str:
    """Spelt out, since consumers drop repeats by id, whatever `Block` and its fields come to be called."""
    samples = f"Block(axes={block.axes}, data={block.data!r}, rate_hz={block.rate_hz}, offsets={block.offsets!r})"
    return digest(f"({cause!r}, {home!r}, {sensor!r}, {time_ms}, {samples})")


def reject(cause: Cause, event: Event, reason: str = "") -> Rejection:
    """`reason` follows the name of the field, in place of the usual one for this cause."""
    home, sensor, time_ms, value = event
    field, usual = _EXPLANATIONS[cause]
    reason = f"{field} {reason or usual}"
    if isinstance(value, Block):
        name, value = _block_id(cause, home, sensor, time_ms, value), f"{value.samples} samples"
    else:
        name = content_id(cause, *event)
    return Rejection(name, cause, field, reason, home, sensor, to_datetime(time_ms), value)
