"""Puts the routes together."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from fastapi.routing import APIRoute
from fastapi_offline import FastAPIOffline
from msgspec import Struct
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from clan_service.context import Context, Stream
from clan_service.http.access import DOCS_ASSETS
from clan_service.http.gate import Gate
from clan_service.http.openapi import Documentation
from clan_service.http.replies import STATUSES, refuse, reply
from clan_service.http.score_routes import add_score_routes
from clan_service.http.stream_routes import add_stream_routes


class Probe(Struct):
    ok: bool
    problems: dict[str, str]


def build_app(context: Context, stream: Stream) -> ASGIApp:
    # The documentation's scripts are served from here: a page on this origin can read health data.
    app: FastAPI = FastAPIOffline(
        title="CLAN",
        summary="What a resident is doing, and an alert when it is something never seen before.",
        version=version("clan-novelty"),
        static_url=DOCS_ASSETS,
        redoc_url=None,
    )
    docs = Documentation()
    add_score_routes(app, docs, context)
    add_stream_routes(app, docs, context, stream)
    _add_operations_routes(app, docs, context)
    docs.complete(app, bool(context.settings.tokens))

    async def handle(request: Request, error: Exception) -> Response:
        return refuse(error)

    for kind in (*STATUSES, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, handle)
    score = next(route for route in app.routes if isinstance(route, APIRoute) and route.path == "/score")
    return Gate(app, context, hot=score)


def _add_operations_routes(app: FastAPI, docs: Documentation, context: Context) -> None:
    probe = docs.route({200: ("All is well.", Probe), 503: ("What is wrong, by part.", Probe)})

    def verdict(problems: dict[str, str]) -> Response:
        return reply(Probe(not problems, problems), 503 if problems else 200)

    @app.get("/healthz", **probe)
    async def liveness() -> Response:
        """Fails when a part has stopped making progress. Waiting for Kafka or Redis is no failure."""
        return verdict(context.health.stalled())

    @app.get("/readyz", **probe)
    async def readiness() -> Response:
        """Fails while the stream, Kafka, Redis or the model's device does not work."""
        return verdict(context.health.problems)

    @app.get("/metrics", response_class=PlainTextResponse, responses=docs.route({})["responses"])
    async def metrics() -> Response:
        return Response(generate_latest(context.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def front_page() -> Response:
        return RedirectResponse("docs")
