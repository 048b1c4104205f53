"""Probes and metrics."""

from typing import Annotated

from fastapi import FastAPI, Response
from fastapi.responses import PlainTextResponse
from msgspec import Meta, Struct
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from clan_service.http.care_metrics import CareMetrics
from clan_service.http.openapi import Documentation
from clan_service.http.replies import reply
from clan_service.stream.context import Context, Stream


class Probe(Struct):
    ok: bool
    problems: dict[str, str]
    warnings: Annotated[dict[str, str], Meta(description="Parts that have stopped, while alerts go on.")]


def add_operations_routes(app: FastAPI, docs: Documentation, context: Context, stream: Stream) -> None:
    probe = docs.route({200: ("All is well.", Probe), 503: ("What is wrong, by part.", Probe)})

    def verdict(problems: dict[str, str]) -> Response:
        return reply(Probe(not problems, problems, context.health.warnings), 503 if problems else 200)

    @app.get("/healthz", **probe)
    async def liveness() -> Response:
        """Fails when a part has stopped making progress. Waiting for Kafka or Redis is no failure."""
        return verdict(context.health.stalled())

    @app.get("/readyz", **probe)
    async def readiness() -> Response:
        """Fails while the stream, Kafka, Redis or the model's device does not work."""
        return verdict(context.health.problems)

    care = CareMetrics(stream.store)

    @app.get("/metrics", response_class=PlainTextResponse, responses=docs.route({})["responses"])
    async def metrics() -> Response:
        await care.read()
        return Response(
            generate_latest(context.metrics.registry) + generate_latest(care), media_type=CONTENT_TYPE_LATEST
        )
