"""What a shard is told. Its state and output are a function of these records and their order.

Wall time is in the records, so replaying them repeats even the windows that silence closed.
"""

import re
import zlib

import msgspec
from msgspec import Struct

from clan_model.care import SavedRule
from clan_model.core import Action
from clan_model.events import Block, Event, SensorRow

Source = tuple[int, int, int]
"""A partition of the events topic, a position that only grows along it, and the record's time stamp."""


class Delivery(Struct, tag="delivery.1", array_like=True):
    now_ms: int
    events: list[Event]
    sources: list[Source] = []
    """One for each event that came from Kafka, so that one forwarded twice is used once."""


class Columns(Struct, tag="columns.1", array_like=True):
    """A delivery as routers write it. `Rows` packs and unpacks it."""

    now_ms: int
    names: list[list[str]]
    """Of homes, of sensors and of words."""
    rows: bytes
    blocks: list[Block | None]
    """One for each row, or none at all."""


class Tick(Struct, tag="tick.1", array_like=True):
    """Every event that had arrived by now has been delivered."""

    now_ms: int


class Headcount(Struct, tag="headcount.1", array_like=True):
    """How many of the whole facility's homes have been heard lately. Every shard is told."""

    now_ms: int
    heard: int


class Act(Struct, tag="act.1", array_like=True):
    now_ms: int
    action: Action
    sensors: list[SensorRow] = []
    """For `map_sensors`."""

    @property
    def home(self) -> str:
        return self.action.home


class Forget(Struct, tag="forget.1", array_like=True):
    now_ms: int
    home: str


class RuleChange(Struct, tag="rule.1", array_like=True):
    """One home's rule goes to that home's shard. Every shard is told of any other."""

    now_ms: int
    saved: SavedRule
    is_deleted: bool

    @property
    def home(self) -> str:
        return self.saved.rule.home or ""


Command = Act | Forget | RuleChange
Record = Delivery | Columns | Tick | Headcount | Command

_DECODER: msgspec.msgpack.Decoder[Record] = msgspec.msgpack.Decoder(Record)
decode_record = _DECODER.decode
encode_record = msgspec.msgpack.encode

_TAGGED = re.compile(rb"[\x91-\x9f][\xa1-\xbf][a-z_]+\.\d")


def is_tagged(data: bytes) -> bool:
    """Whether it begins as the records of any release do: an array, and in it a name with a version."""
    return _TAGGED.match(data) is not None


def shard_of(home: str, shards: int) -> int:
    return zlib.crc32(b"shard " + home.encode()) % shards
