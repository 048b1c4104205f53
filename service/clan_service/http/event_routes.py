"""The routes that feed the stream."""

import asyncio
from typing import Annotated

from fastapi import FastAPI, Request, Response
from msgspec import Meta, Struct

from clan_model.messages import Rejection
from clan_service.context import Context, Stream
from clan_service.http.gate import INLINE_BYTES, body_of
from clan_service.http.openapi import Documentation
from clan_service.http.replies import reply
from clan_service.http.score_routes import example_events
from clan_service.wall import now_ms
from clan_service.wire import SensorEvent, decode_events

_LISTED_REJECTIONS = 100


class Receipt(Struct, omit_defaults=True):
    accepted: Annotated[int, Meta(description="Events that are now durable.")]
    rejected: int
    rejections: Annotated[list[Rejection], Meta(description=f"The first {_LISTED_REJECTIONS}.")]
    detail: str = ""


def add_event_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    example = example_events(next(iter(context.models.catalogue.detectors.values())))
    receipts: dict[int, tuple[str, object]] = {
        200: ("The accepted events are durable.", Receipt),
        422: (
            "Some events are malformed. The others are durable, and sending them again does no harm.",
            Receipt,
        ),
    }

    @app.post("/events", **docs.route(receipts, (list[SensorEvent], SensorEvent), {"events": example}))
    async def post_events(request: Request) -> Response:
        """Feeds the stream."""
        arguments = body_of(request), context.models.catalogue.zone_for, now_ms(), "body"
        small = len(arguments[0]) <= INLINE_BYTES
        events, malformed = decode_events(*arguments) if small else await asyncio.to_thread(decode_events, *arguments)
        refused = await stream.ingest(events) if events else []
        context.metrics.rejected.labels("malformed").inc(len(malformed))
        every = malformed + refused
        detail = f"{malformed[0].source}: {malformed[0].reason}" if malformed else ""
        receipt = Receipt(max(0, len(events) - len(refused)), len(every), every[:_LISTED_REJECTIONS], detail)
        return reply(receipt, 422 if malformed else 200)
