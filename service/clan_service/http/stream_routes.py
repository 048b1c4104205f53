"""`/homes` and `/alerts`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import FastAPI, Path, Query, Request, Response
from msgspec import Struct

from clan_model.events import MAX_NAME_LENGTH
from clan_model.messages import Alert, AlertState
from clan_model.times import LATEST_MS, zone_named
from clan_service import queries
from clan_service.context import Context, Stream
from clan_service.errors import NotFound
from clan_service.http.gate import caller_of
from clan_service.http.openapi import Documentation
from clan_service.http.replies import Problem, reply
from clan_service.records import Acknowledge, Forget
from clan_service.views import HomeDetail
from clan_service.wall import now_ms
from clan_service.wire import read_time

_COMMAND_POLLS = 100
_COMMAND_POLL_S = 0.05

Name = Annotated[str, Path(min_length=1, max_length=MAX_NAME_LENGTH)]
Text = Annotated[str, Query(max_length=MAX_NAME_LENGTH)]
Limit = Annotated[int, Query(ge=1, le=20_000)]


class Deleted(Struct):
    home: str


async def _happens(check: Callable[[], Awaitable[bool]]) -> bool:
    """A command is durable at once, but with Kafka the shard's owner applies it a moment later."""
    for _ in range(_COMMAND_POLLS):
        if await check():
            return True
        await asyncio.sleep(_COMMAND_POLL_S)
    return False


def add_stream_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    store = stream.store

    @app.get("/homes", **docs.route({200: ("Homes in the order of their names.", queries.HomePage)}))
    async def list_homes(cursor: Text = "", limit: Limit = 1_000) -> Response:
        return reply(await queries.list_homes(store, cursor, limit))

    @app.get("/homes/{home:path}", **docs.route({200: ("The home and its recent timeline.", HomeDetail)}))
    async def get_home(home: Name, windows: Limit = 180, before: Text = "") -> Response:
        """The timeline has the last `windows` results, or the last that end before the ISO 8601 time `before`."""
        before_ms = read_time("before", before, lambda: zone_named("UTC"), 0) if before else LATEST_MS
        return reply(await queries.find_home(store, home, before_ms, windows))

    queued = ("The command is durable, and will be carried out when its shard has caught up.", Problem)

    @app.delete("/homes/{home:path}", **docs.route({200: ("The home's data is gone.", Deleted), 202: queued}))
    async def delete_home(home: Name) -> Response:
        """Deletes the home's state, timeline and alerts. A later event starts it afresh."""
        await queries.find_view(store, home)
        await stream.command(Forget(now_ms(), home))

        async def is_gone() -> bool:
            try:
                return not await queries.find_view(store, home)
            except NotFound:
                return True

        return reply(Deleted(home)) if await _happens(is_gone) else reply(Problem(queued[0]), 202)

    @app.get("/alerts", **docs.route({200: ("Newest first.", queries.AlertPage)}))
    async def list_alerts(
        home: Text = "", state: AlertState | None = None, cursor: Text = "", limit: Limit = 1_000
    ) -> Response:
        """Every alert message or, with `state`, the latest message of each episode that is now in that state."""
        return reply(await queries.list_alerts(store, home, state, cursor, limit))

    @app.post(
        "/alerts/{alert}/acknowledge",
        **docs.route({200: ("The episode's latest message.", Alert), 202: queued}),
    )
    async def acknowledge(alert: Name, request: Request) -> Response:
        """Records that a carer has seen this episode. A second call changes nothing."""
        await stream.command(
            Acknowledge(now_ms(), (await queries.find_alert(store, alert)).home, alert, caller_of(request))
        )

        async def is_acknowledged() -> bool:
            return (await queries.find_alert(store, alert)).acknowledged_at is not None

        return (
            reply(await queries.find_alert(store, alert))
            if await _happens(is_acknowledged)
            else reply(Problem(queued[0]), 202)
        )
