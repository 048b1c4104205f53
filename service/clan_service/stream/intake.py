"""Takes the sources' messages into the stream, and runs the sources that fetch their own."""

import asyncio
from contextlib import suppress
from functools import partial

from clan_model.core import Rejection
from clan_model.events import Speedometer
from clan_service.core.clock import now_ms
from clan_service.core.errors import Overloaded, Unavailable
from clan_service.inputs.decoding import INLINE_BYTES
from clan_service.inputs.source import Contents, Message, Source
from clan_service.outputs.sink import outgoing
from clan_service.stream.context import Context, Stream
from clan_service.stream.leading import while_leading

_RETRY_S = 1


class Intake:
    def __init__(self, context: Context, stream: Stream) -> None:
        self._context, self._stream = context, stream
        self._speedometer = Speedometer()

    async def read(self, source: Source, message: Message) -> Contents:
        """Its events hold no coordinates."""
        work = partial(source.read, message, self._context.models.registry.zone_for, now_ms())
        contents = work() if len(message.data) <= INLINE_BYTES else await asyncio.to_thread(work)
        for rejection in contents.rejections:
            self._context.metrics.rejected.labels(rejection.cause).inc()
        return contents._replace(events=self._speedometer.convert(contents.events))

    async def store(self, contents: Contents) -> list[Rejection]:
        """Returns the stream's own rejections, as far as they are known once the events are durable."""
        return await self._stream.ingest(contents.events) if contents.events else []

    async def run(self) -> None:
        fetching = [source for source in self._context.sources if type(source).run is not Source.run]
        await asyncio.gather(*map(self._run, fetching))

    async def _run(self, source: Source) -> None:
        work = partial(source.run, partial(self._ingest, source))
        await while_leading(self._context, self._stream, source.name, work, lambda: source.problem)

    async def _ingest(self, source: Source, message: Message) -> None:
        contents = await self.read(source, message)
        while True:
            with suppress(Overloaded, Unavailable):  # The stream reports its own failures.
                await self.store(contents)
                await self._stream.publish(outgoing("rejected", contents.rejections))
                return
            await asyncio.sleep(_RETRY_S)
