"""The parts that one running service shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from clan_model.care import CarerRule
from clan_model.core import Rejection
from clan_model.events import Event
from clan_service.core.health import Health
from clan_service.core.metrics import Metrics
from clan_service.core.settings import Settings
from clan_service.inference.batcher import Batcher
from clan_service.inference.library import Library
from clan_service.inference.reloader import Reloader
from clan_service.inputs.source import Source
from clan_service.outputs.sink import Outgoing, Sink
from clan_service.storage.archive import Archive
from clan_service.storage.stores.base import Store
from clan_service.stream.records import Command, Headcount, RuleChange


@dataclass(frozen=True)
class Context:
    settings: Settings
    models: Reloader
    batcher: Batcher
    health: Health
    metrics: Metrics
    sources: Sequence[Source] = ()
    sinks: Sequence[Sink] = ()
    rules: Sequence[CarerRule] = ()
    """From the file in the settings."""

    @cached_property
    def archive(self) -> Archive:
        return Archive.of(self.settings)

    @cached_property
    def library(self) -> Library:
        return Library.of(self.settings)

    @property
    def source_topics(self) -> dict[str, tuple[Source, str | None]]:
        """Each Kafka topic that holds events, with its source and its home."""
        return {topic: (each, home) for each in self.sources for topic, home in each.topics(self.settings).items()}


class Stream(Protocol):
    """Embedded, or on Kafka. When `ingest` or `command` returns, what it was given is durable."""

    @property
    def store(self) -> Store: ...

    @property
    def leads(self) -> bool:
        """True in one process of a facility."""

    async def run(self) -> None:
        """Works until the service stops, and then finishes what it has begun."""

    async def ingest(self, events: list[Event]) -> list[Rejection]:
        """Returns the rejections that are known by then."""

    async def publish(self, batch: Sequence[Outgoing]) -> None:
        """Gives the sinks what belongs to no shard, such as the rejection of a message that names no home."""

    async def command(self, command: Command) -> None: ...

    async def broadcast(self, record: Headcount | RuleChange) -> int:
        """Tells every shard, and gives how many there are."""
