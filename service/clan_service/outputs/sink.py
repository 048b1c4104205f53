"""What every destination of the stream's output has in common."""

import re
import socket
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal, NamedTuple, Self

import msgspec

from clan_model.core import Alert, Rejection, Result
from clan_service.core.health import Health
from clan_service.core.metrics import Metrics
from clan_service.core.settings import Settings
from clan_service.inference.reloader import Reloader
from clan_service.storage.stores.base import Store

Topic = Literal["alerts", "activities", "rejected", "events"]
"""A message of `events` is an array of one home's events, as the engine was given them."""

Outgoing = tuple[Topic, str, bytes]
"""A topic, a home or "", and a message as JSON. Checkpoints store a list of these."""


class Service(NamedTuple):
    """What a sink may use of the service that it is in."""

    settings: Settings
    store: Store
    health: Health
    metrics: Metrics
    models: Reloader
    url: str

    @property
    def console(self) -> str:
        """The address that links lead to."""
        own = re.sub(r"//(0\.0\.0\.0|\[::\]):", f"//{socket.gethostname()}:", self.url)
        return (self.settings.console_url or own).rstrip("/")


class Sink(ABC):
    """Gets every message of its `topics` at least once, and each home's in order. A repeat has the same bytes."""

    name: ClassVar[str]
    topics: ClassVar[frozenset[Topic]]
    service: Service
    problem: str | None = None
    """Why `run` cannot do its work just now. It is shown, and the service stays ready."""

    @classmethod
    def from_settings(cls, settings: Settings) -> Self | None:
        """None if the settings leave it off."""
        return cls()

    def open(self, service: Service) -> None:
        """Called in every process, before any batch."""
        self.service = service

    async def run(self) -> None:  # noqa: B027
        """Works until it is cancelled, in one process of a facility. If it raises, it is run again."""

    @abstractmethod
    async def publish(self, batch: Sequence[Outgoing]) -> None:
        """Returns once the batch is safe. If it raises, the stream waits and gives it the batch again.

        Several shards may call it at once.
        """


def outgoing(topic: Topic, messages: Iterable[Alert | Rejection | Result]) -> list[Outgoing]:
    return [(topic, message.home or "", msgspec.json.encode(message)) for message in messages]
