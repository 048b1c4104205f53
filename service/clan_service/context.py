"""The parts that one running service shares."""

from dataclasses import dataclass
from typing import Protocol

from clan_model.events import Event
from clan_model.messages import Rejection
from clan_service.batcher import Batcher
from clan_service.health import Health
from clan_service.metrics import Metrics
from clan_service.models import Models
from clan_service.records import Command, Headcount
from clan_service.settings import Settings
from clan_service.stores.base import Store


@dataclass(frozen=True)
class Context:
    settings: Settings
    models: Models
    batcher: Batcher
    health: Health
    metrics: Metrics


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

    async def command(self, command: Command) -> None: ...

    async def broadcast(self, record: Headcount) -> None: ...
