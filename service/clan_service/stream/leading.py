"""Runs the work that one process does for the whole facility, such as a source's or a sink's own."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from msgspec import Struct

from clan_service.core.errors import Unavailable
from clan_service.outputs.sink import Service, Sink
from clan_service.storage.keys import key
from clan_service.stream.context import Context, Stream

_CHECK_S = 0.2

Work = Callable[[], Coroutine[Any, Any, None]]


class Link(Struct):
    """A source or a sink that runs by itself."""

    name: str
    problem: str | None


async def while_leading(
    context: Context, stream: Stream, name: str, work: Work, problem: Callable[[], str | None] = lambda: None
) -> None:
    """Work that raises is started again, and work that returns is left at rest.

    A `problem` is one that the work rides out by itself. It is stored, so that every worker can show it.
    """
    health = context.health

    async def session() -> None:
        leads, stored = stream.leads, None
        running = asyncio.create_task(work()) if leads else None
        try:
            while await health.pause(_CHECK_S) and stream.leads == leads:
                if running and running.done():
                    running.result()
                health.report(name)
                health.warn(name, now := problem() if leads else None)
                health.turned(name)
                if leads and (entry := {key("link", name): (now or "").encode()}) != stored:
                    with suppress(Unavailable):  # The stream reports the store's failures.
                        await stream.store.put(entry)
                        stored = entry
        finally:
            if running:
                running.cancel()
                await asyncio.gather(running, return_exceptions=True)

    await health.keep_running(name, session)


def start_sinks(context: Context, stream: Stream, url: str) -> asyncio.Task[None]:
    """Call it before the stream runs. `url` is the service's."""
    for sink in context.sinks:
        sink.open(Service(context.settings, stream.store, context.health, context.metrics, context.models, url))

    async def run_one(sink: Sink) -> None:
        await while_leading(context, stream, sink.name, sink.run, lambda: sink.problem)

    async def run() -> None:
        await asyncio.gather(*(run_one(sink) for sink in context.sinks if type(sink).run is not Sink.run))

    return asyncio.create_task(run())


async def find_links(context: Context, stream: Stream) -> list[Link]:
    names = [source.name for source in context.sources] + [sink.name for sink in context.sinks]
    stored = await stream.store.get([key("link", name) for name in names])
    return [Link(name, text.decode() or None) for name, text in zip(names, stored, strict=True) if text is not None]
