"""What every destination of the stream's output has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar, Literal, Self

import msgspec

from clan_model.core import Alert, Rejection, Result
from clan_service.core.settings import Settings

Topic = Literal["alerts", "activities", "rejected", "events"]
"""A message of `events` is an array of one home's events, as the engine was given them."""

Outgoing = tuple[Topic, str, bytes]
"""A topic, a home or "", and a message as JSON. Checkpoints store a list of these."""


class Sink(ABC):
    """Gets every message of its `topics` at least once, and each home's in order. A repeat has the same bytes."""

    name: ClassVar[str]
    topics: ClassVar[frozenset[Topic]]

    @classmethod
    def from_settings(cls, settings: Settings) -> Self | None:
        """None if the settings leave it off."""
        return cls()

    @abstractmethod
    async def publish(self, batch: Sequence[Outgoing]) -> None:
        """Returns once the batch is safe. If it raises, the stream waits and gives it the batch again.

        Several shards may call it at once.
        """


def outgoing(topic: Topic, messages: Iterable[Alert | Rejection | Result]) -> list[Outgoing]:
    return [(topic, message.home or "", msgspec.json.encode(message)) for message in messages]
