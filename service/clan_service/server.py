"""Runs the service until it is told to stop, and then drains."""

import asyncio
import signal
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import structlog
import uvicorn

from clan_model.alerts import CENSUS_MS
from clan_model.care import check_sensors, read_rules
from clan_model.core import SECOND_MS, InputError
from clan_service.backends.embedded import EmbeddedStream
from clan_service.backends.kafka.stream import KafkaStream
from clan_service.core.health import Health
from clan_service.core.metrics import Metrics
from clan_service.core.settings import Settings
from clan_service.http.app import build_app
from clan_service.inference.batcher import Batcher
from clan_service.inference.reloader import Reloader
from clan_service.inputs import SOURCES, Source
from clan_service.outputs import SINKS, Sink
from clan_service.stream.census import take_censuses
from clan_service.stream.context import Context, Stream
from clan_service.stream.intake import Intake
from clan_service.stream.leading import start_sinks, while_leading
from clan_service.stream.trainer import TRAINING, Trainer

_DRAIN_S = 12
"""For requests, and then again for the stream: together under the usual 30 s before a kill."""
_MAX_CONNECTIONS = 4_096

log = structlog.get_logger(__name__)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again on leaving, before the stream has drained."""
        yield


@asynccontextmanager
async def running(
    bundles: Sequence[Path], settings: Settings, sources: Sequence[Source] = (), sinks: Sequence[Sink] = ()
) -> AsyncIterator[str]:
    """Serves while the block runs, and gives the service's URL. `sources` and `sinks` join the registered ones."""
    rules = read_rules(settings.rules)
    models, metrics = Reloader(bundles, settings), Metrics()
    check_sensors(rules, models.registry.router.sensor_map)
    health = Health(metrics)
    sources = [*filter(None, (kind.from_settings(settings) for kind in SOURCES)), *sources]
    sinks = [*filter(None, (kind.from_settings(settings) for kind in SINKS)), *sinks]
    context = Context(settings, models, Batcher(health, metrics), health, metrics, sources, sinks, rules)
    stream: Stream = (
        KafkaStream(context, settings.redis.get_secret_value()) if settings.redis else EmbeddedStream(context)
    )
    config = uvicorn.Config(
        build_app(context, stream),
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=_DRAIN_S,
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )
    try:
        config.load()
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=config.backlog)
    except OSError as error:
        raise InputError(f"cannot listen on {settings.host}:{settings.port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    host = f"[{settings.host}]" if family == socket.AF_INET6 else settings.host
    url = f"http{'s' * config.is_ssl}://{host}:{listener.getsockname()[1]}"

    server = _Server(config)
    work = [
        start_sinks(context, stream, url),
        asyncio.create_task(health.watch(settings.exit_after_stall_s)),
        asyncio.create_task(stream.run()),
        asyncio.create_task(Intake(context, stream).run()),
        asyncio.create_task(models.watch(context.batcher, health, metrics)),
        asyncio.create_task(take_censuses(context, stream, CENSUS_MS / SECOND_MS)),
    ]
    if models.trains:
        trainer = Trainer(context, stream.store)
        work.append(asyncio.create_task(while_leading(context, stream, TRAINING, trainer.run, lambda: trainer.problem)))
    serving = asyncio.create_task(server.serve([listener]))
    log.info("listening", url=url, models=list(models.registry.trained), timezone=models.registry.zone_for("", "").key)
    try:
        yield url
    finally:
        server.should_exit = True
        await serving
        health.stopping.set()
        await asyncio.wait(work, timeout=_DRAIN_S)
        log.info("stopped")


async def until_signalled() -> None:
    signalled = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, signalled.set)
    await signalled.wait()


async def serve(bundles: Sequence[Path], settings: Settings) -> None:
    async with running(bundles, settings):
        await until_signalled()
