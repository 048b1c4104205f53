"""The service's own format: one event as JSON, or an array of them."""

from collections.abc import Iterable, Mapping

from clan_service.core.settings import Settings
from clan_service.inputs.decoding import SensorEvent, ZoneFor, decode_events, decode_together
from clan_service.inputs.source import Batch, Contents, Message, Route, Source


class JsonEvents(Source):
    name = "events"
    route = Route("/events", "post_events", "Feeds the stream.", (list[SensorEvent], SensorEvent))

    def topics(self, settings: Settings) -> Mapping[str, str | None]:
        return {f"{settings.prefix}.events": None}

    def decode(self, message: Message, zone_for: ZoneFor, now_ms: int) -> Contents:
        return Contents(*decode_events(message.data, zone_for, now_ms, message.origin))

    def read_all(self, values: list[bytes], messages: Iterable[Message], zone_for: ZoneFor, now_ms: int) -> Batch:
        try:
            return Batch(*decode_together(values, zone_for, now_ms), [])
        except Exception:  # One at a time, they give the cause.
            return super().read_all(values, messages, zone_for, now_ms)
