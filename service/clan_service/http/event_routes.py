"""The routes that feed the stream."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Annotated, TypeVar

from fastapi import FastAPI, Query, Request, Response
from msgspec import Meta, Struct

from clan_model.core import Rejection
from clan_model.events import MAX_NAME_LENGTH, Speedometer
from clan_service.core.clock import now_ms
from clan_service.http.gate import INLINE_BYTES, body_of
from clan_service.http.openapi import Documentation
from clan_service.http.replies import Problem, reply
from clan_service.http.score_routes import example_events
from clan_service.inputs.decoding import Decoded, SensorEvent, ZoneFor, decode_events
from clan_service.inputs.sources.sensor_logger import SensorLoggerPush, decode_push
from clan_service.stream.context import Context, Stream

T = TypeVar("T")

_LISTED_REJECTIONS = 100


class Receipt(Struct, omit_defaults=True):
    accepted: Annotated[int, Meta(description="Events that are now durable.")]
    rejected: int
    rejections: Annotated[list[Rejection], Meta(description=f"The first {_LISTED_REJECTIONS}.")]
    detail: str = ""


def add_event_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    example = example_events(next(iter(context.models.registry.detectors.values())))
    speedometer = Speedometer()
    receipts: dict[int, tuple[str, object]] = {
        200: ("The accepted events are durable.", Receipt),
        422: (
            "Some events are malformed. The others are durable, and sending them again does no harm.",
            (Receipt, Problem),
        ),
    }

    async def decoded(request: Request, decode: Callable[[bytes, ZoneFor, int, str], T]) -> T:
        work = partial(decode, body_of(request), context.models.registry.zone_for, now_ms(), "body")
        return work() if len(body_of(request)) <= INLINE_BYTES else await asyncio.to_thread(work)

    async def ingest(message: Decoded, remark: str = "") -> Response:
        events, malformed = message
        refused = await stream.ingest(speedometer.convert(events)) if events else []
        context.metrics.rejected.labels("malformed").inc(len(malformed))
        every = malformed + refused
        detail = f"{malformed[0].source}: {malformed[0].reason}" if malformed else remark
        receipt = Receipt(max(0, len(events) - len(refused)), len(every), every[:_LISTED_REJECTIONS], detail)
        return reply(receipt, 422 if malformed else 200)

    @app.post("/events", **docs.route(receipts, (list[SensorEvent], SensorEvent), {"events": example}))
    async def post_events(request: Request) -> Response:
        """Feeds the stream."""
        return await ingest(await decoded(request, decode_events))

    @app.post("/events/sensor-logger", **docs.route(receipts, SensorLoggerPush))
    async def post_sensor_logger(
        request: Request,
        home: Annotated[str | None, Query(max_length=MAX_NAME_LENGTH, description="By default, `deviceId`.")] = None,
    ) -> Response:
        """Feeds the stream from the Sensor Logger app's HTTP push."""
        message, unused = await decoded(request, partial(decode_push, home))
        return await ingest(message, f"passed over the readings {', '.join(unused)}" if unused else "")
