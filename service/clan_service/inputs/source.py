"""What every origin of events has in common."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import ClassVar, NamedTuple, Self

import numpy as np

from clan_model.core import Ints, Rejection, content_id
from clan_model.events import Event, Events
from clan_service.core.errors import TooLarge
from clan_service.core.settings import Settings
from clan_service.inputs.decoding import MAX_BODY_BYTES, UNREADABLE, FieldError, ZoneFor, malformed


class Message(NamedTuple):
    data: bytes
    origin: str
    """Where it was found, which a rejection quotes as its `source`."""
    home: str | None = None
    """Whose it is, if the way that it came tells."""


class Contents(NamedTuple):
    events: list[Event]
    """In time order."""
    rejections: list[Rejection]
    remark: str = ""


class Batch(NamedTuple):
    events: Events
    """Those of each message in turn."""
    sizes: Ints
    """How many each message held."""
    rejections: list[Rejection]


class Route(NamedTuple):
    """Where a source's messages are posted, and how the API's documentation shows them."""

    path: str
    name: str
    description: str
    body: object
    default_home: str | None = None
    """If `?home=` may name the home, what names it otherwise."""


Ingest = Callable[[Message], Awaitable[None]]
"""Returns once the message's events are durable and its rejections published, however long that takes."""


class Source(ABC):
    """Decodes one kind of message. They are posted to its `route`, read from its `topics`, or fetched by `run`."""

    name: ClassVar[str]
    route: ClassVar[Route | None] = None
    problem: str | None = None
    """Why `run` cannot fetch just now. It is shown, and the service stays ready."""

    @classmethod
    def from_settings(cls, settings: Settings) -> Self | None:
        """None if the settings leave it off."""
        return cls()

    def topics(self, settings: Settings) -> Mapping[str, str | None]:
        """The Kafka topics that hold its messages, each with its home if it has but one."""
        return {}

    async def run(self, ingest: Ingest) -> None:  # noqa: B027
        """Fetches messages until it is cancelled, in one process of a facility. If it raises, it is run again."""

    @abstractmethod
    def decode(self, message: Message, zone_for: ZoneFor, now_ms: int) -> Contents:
        """May be called on any thread. If it raises, the whole message is rejected."""

    def read(self, message: Message, zone_for: ZoneFor, now_ms: int) -> Contents:
        """Never raises: one message must not stop those behind it."""
        try:
            if len(message.data) > MAX_BODY_BYTES:
                raise TooLarge(f"body: is over the limit of {MAX_BODY_BYTES} bytes")
            return self.decode(message, zone_for, now_ms)
        except TooLarge as error:
            rejection = Rejection(content_id(message.origin), "limit", "body", str(error), source=message.origin)
        except UNREADABLE as error:
            rejection = malformed(error, message.data, message.origin)
        except Exception as error:
            rejection = malformed(FieldError.unforeseen(error), message.data, message.origin)
        return Contents([], [rejection])

    def read_all(self, values: list[bytes], messages: Iterable[Message], zone_for: ZoneFor, now_ms: int) -> Batch:
        """A fetch from one of its topics. `values` has the data of each message, for a source with a quicker way."""
        read = [self.read(message, zone_for, now_ms) for message in messages]
        return Batch(
            Events.of([event for each in read for event in each.events]),
            np.array([len(each.events) for each in read]),
            [rejection for each in read for rejection in each.rejections],
        )
