"""The states that Home Assistant's Apache Kafka integration publishes."""

from collections.abc import Mapping
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from clan_model.events import MAX_NAME_LENGTH
from clan_service.core.settings import Settings
from clan_service.inputs.decoding import Name, SensorEvent, ZoneFor, check_nesting, check_size, read_event
from clan_service.inputs.source import Contents, Message, Source


class HomeAssistantState(Struct, gc=False):
    """An entity's new state. Its attributes are never read."""

    entity_id: Name
    state: Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
    last_changed: str
    last_updated: Annotated[str | None, Meta(description="Later than `last_changed` if only attributes changed.")] = (
        None
    )


_DECODER = msgspec.json.Decoder(HomeAssistantState)


class HomeAssistant(Source):
    name = "home_assistant"

    def topics(self, settings: Settings) -> Mapping[str, str | None]:
        return settings.home_assistant

    def decode(self, message: Message, zone_for: ZoneFor, now_ms: int) -> Contents:
        """A change of attributes alone repeats a state that was already sent, so it gives no event."""
        check_size(message.data)
        check_nesting(message.data)
        state = _DECODER.decode(message.data)
        if state.last_updated not in (None, state.last_changed):
            return Contents([], [])
        event = SensorEvent(message.home or "", state.entity_id, state.last_changed, state.state)
        return Contents([read_event(event, zone_for, now_ms)], [])
