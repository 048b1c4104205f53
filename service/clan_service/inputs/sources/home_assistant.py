"""The states that Home Assistant's Apache Kafka integration publishes."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from clan_model.events import MAX_NAME_LENGTH
from clan_service.inputs.decoding import (
    UNREADABLE,
    Decoded,
    Name,
    SensorEvent,
    ZoneFor,
    check_nesting,
    check_size,
    malformed,
    read_event,
)


class HomeAssistantState(Struct, gc=False):
    """An entity's new state. Its attributes are never read."""

    entity_id: Name
    state: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
    last_changed: str
    last_updated: Annotated[str | None, Meta(description="Later than `last_changed` if only attributes changed.")] = (
        None
    )


_DECODER = msgspec.json.Decoder(HomeAssistantState)


def decode_state(home: str, data: bytes, zone_for: ZoneFor, now_ms: int, source: str) -> Decoded:
    """A change of attributes alone repeats a state that was already sent, so it gives no event."""
    check_size(data)
    try:
        check_nesting(data)
        state = _DECODER.decode(data)
        if state.last_updated not in (None, state.last_changed):
            return [], []
        return [read_event(SensorEvent(home, state.entity_id, state.last_changed, state.state), zone_for, now_ms)], []
    except UNREADABLE as error:
        return [], [malformed(error, data, source)]
