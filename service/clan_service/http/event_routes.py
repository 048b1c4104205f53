"""The routes that feed the stream."""

from typing import Annotated

from fastapi import FastAPI, Query, Request, Response
from msgspec import Meta, Struct

from clan_model.core import Rejection
from clan_model.events import MAX_NAME_LENGTH
from clan_service.core.errors import TooLarge
from clan_service.http.gate import body_of
from clan_service.http.openapi import Documentation
from clan_service.http.replies import Problem, reply
from clan_service.http.score_routes import example_events
from clan_service.inputs import JsonEvents, Message, Route, Source
from clan_service.stream.context import Context, Stream
from clan_service.stream.intake import Intake

_LISTED_REJECTIONS = 100


class Receipt(Struct, omit_defaults=True):
    accepted: Annotated[int, Meta(description="Events that are now durable.")]
    rejected: int
    rejections: Annotated[list[Rejection], Meta(description=f"The first {_LISTED_REJECTIONS}.")]
    detail: str = ""


_RECEIPTS: dict[int, tuple[str, object]] = {
    200: ("The accepted events are durable.", Receipt),
    422: (
        "Some events are malformed. The others are durable, and sending them again does no harm.",
        (Receipt, Problem),
    ),
}


def add_event_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    intake = Intake(context, stream)
    example = example_events(next(iter(context.models.registry.detectors.values())))

    def add_route(source: Source, route: Route) -> None:
        async def post(request: Request) -> Response:
            return await _receive(intake, source, Message(body_of(request), "body"))

        home_query = Query(max_length=MAX_NAME_LENGTH, description=f"By default, {route.default_home}.")

        async def post_for_home(request: Request, home: Annotated[str | None, home_query] = None) -> Response:
            return await _receive(intake, source, Message(body_of(request), "body", home))

        described = docs.route(_RECEIPTS, route.body, {"events": example} if isinstance(source, JsonEvents) else None)
        add = app.post(route.path, name=route.name, description=route.description, **described)
        add(post_for_home if route.default_home else post)

    for source in context.sources:
        if source.route:
            add_route(source, source.route)


async def _receive(intake: Intake, source: Source, message: Message) -> Response:
    events, unread, remark = contents = await intake.read(source, message)
    if unread and unread[0].cause == "limit":
        raise TooLarge(unread[0].reason)
    refused = await intake.store(contents)
    every = unread + refused
    detail = f"{unread[0].source}: {unread[0].reason}" if unread else remark
    receipt = Receipt(max(0, len(events) - len(refused)), len(every), every[:_LISTED_REJECTIONS], detail)
    return reply(receipt, 422 if unread else 200)
