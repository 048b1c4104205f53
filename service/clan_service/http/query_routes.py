"""The routes that read homes, alerts and actions."""

from fastapi import FastAPI, Response

from clan_model.core import LATEST_MS, AlertState, zone_named
from clan_service.http.openapi import Documentation
from clan_service.http.parameters import Limit, Name, Text
from clan_service.http.replies import reply
from clan_service.inputs.decoding import FieldError, read_time
from clan_service.storage import queries
from clan_service.storage.views import HomeDetail
from clan_service.stream.context import Context, Stream


def add_query_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    store = stream.store

    @app.get("/homes", **docs.route({200: ("Homes in the order of their names.", queries.HomePage)}))
    async def list_homes(cursor: Text = "", limit: Limit = 1_000) -> Response:
        return reply(await queries.list_homes(store, cursor, limit))

    @app.get("/homes/{home:path}", **docs.route({200: ("The home and its recent timeline.", HomeDetail)}))
    async def get_home(home: Name, windows: Limit = 180, before: Text = "") -> Response:
        """The timeline has each model's last `windows` results, or its last that end before the time `before`."""
        before_ms = read_time("before", before, lambda: zone_named("UTC"), 0) if before else LATEST_MS
        return reply(await queries.find_home(store, home, before_ms, windows))

    @app.get("/alerts", **docs.route({200: ("Newest first.", queries.AlertPage)}))
    async def list_alerts(
        home: Text = "",
        state: AlertState | None = None,
        attention: bool = False,
        cursor: Text = "",
        limit: Limit = 1_000,
    ) -> Response:
        """Every alert message or, with `state`, the latest message of each episode that is now in that state.

        With `attention`, the episodes that go on, and the urgent ones that nobody has acknowledged.
        """
        if state and attention:
            raise FieldError("state", "cannot be used with `attention`")
        return reply(await queries.list_alerts(store, home, state, cursor, limit, attention))

    @app.get("/alerts/{alert}", **docs.route({200: ("The episode, and what it looked like.", queries.AlertDetail)}))
    async def get_alert(alert: Name) -> Response:
        return reply(await queries.describe_alert(store, alert))

    @app.get("/actions", **docs.route({200: ("What carers have done, newest first.", queries.ActionPage)}))
    async def list_actions(home: Text = "", cursor: Text = "", limit: Limit = 1_000) -> Response:
        return reply(await queries.list_actions(store, home, cursor, limit))
