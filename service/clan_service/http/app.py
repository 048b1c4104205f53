"""Puts the routes together."""

from importlib.metadata import version

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from clan_service.http.access import DOCS_ASSETS
from clan_service.http.action_routes import add_action_routes
from clan_service.http.check_routes import add_check_routes
from clan_service.http.console_routes import add_console_routes
from clan_service.http.event_routes import add_event_routes
from clan_service.http.export_routes import add_export_routes
from clan_service.http.gate import Gate
from clan_service.http.model_routes import add_model_routes
from clan_service.http.notification_routes import add_notification_routes
from clan_service.http.openapi import Documentation
from clan_service.http.operations_routes import add_operations_routes
from clan_service.http.parameters import refuse_unread_input
from clan_service.http.query_routes import add_query_routes
from clan_service.http.replies import STATUSES, refuse
from clan_service.http.rule_routes import add_rule_routes
from clan_service.http.score_routes import add_score_routes
from clan_service.http.sensor_routes import add_sensor_routes
from clan_service.stream.context import Context, Stream


def build_app(context: Context, stream: Stream) -> ASGIApp:
    # The documentation's scripts are served from here: a page on this origin can read health data.
    app: FastAPI = FastAPIOffline(
        title="CLAN",
        summary="What a resident is doing, and an alert when it is something never seen before.",
        version=version("clan-novelty"),
        static_url=DOCS_ASSETS,
        redoc_url=None,
        dependencies=[Depends(refuse_unread_input)],
    )
    docs = Documentation()
    for add_routes in (
        add_score_routes,
        add_model_routes,
        add_event_routes,
        add_sensor_routes,  # Before any route that would take `/sensors` for part of a home's name.
        add_check_routes,
        add_export_routes,
        add_query_routes,
        add_action_routes,
        add_rule_routes,
        add_notification_routes,
        add_operations_routes,
        add_console_routes,
    ):
        add_routes(app, docs, context, stream)
    docs.complete(app, bool(context.settings.tokens))

    async def handle(request: Request, error: Exception) -> Response:
        return refuse(error)

    for kind in (*STATUSES, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, handle)
    score = next(route for route in app.routes if isinstance(route, APIRoute) and route.path == "/score")
    return Gate(app, context, hot=score)
