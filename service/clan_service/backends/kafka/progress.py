"""What routers tell each other. Each commits a note with its offsets, so the group stores the notes and fences them."""

import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache

import msgspec
from aiokafka import TopicPartition
from msgspec import Struct

from clan_model.core import HOUR_MS
from clan_service.backends.kafka.broker import partition_of

_SCATTERED_MS = HOUR_MS
"""How long one router goes on reading everything, after the last event that needed it."""


class Note(Struct, frozen=True):
    second: int = 0
    """When it was written. Only its changes count, so the routers' clocks need not agree."""
    forwarded_ms: int = 0
    """Every event that had reached its writer's partitions by then is on the shards topic."""
    reached_ms: int | None = 0
    """The event time to which its writer has read a backlog; None without one."""
    misplaced_ms: tuple[int, int] = (0, 0)
    """When a home was last found where Java's partitioner would not put it, and where librdkafka's would not."""

    def encode(self) -> str:
        return msgspec.json.encode(self).decode()


def _read_note(text: str) -> Note:
    """Earlier releases commit none, and Kafka's tools may write their own."""
    try:
        return msgspec.json.decode(text or "{}", type=Note)
    except msgspec.DecodeError:
        return Note()


@lru_cache(maxsize=2**17)
def _usual_partitions(home: str, count: int) -> tuple[int, int]:
    return partition_of(home.encode(), count), zlib.crc32(home.encode()) % count


class Progress:
    """What one router knows of the whole group, since its partitions were last assigned."""

    def __init__(self) -> None:
        self._inherited: Mapping[TopicPartition, str] | None = None
        self.others: set[Note] = set()
        self.misplaced_ms = 0, 0

    @property
    def is_new(self) -> bool:
        return self._inherited is None

    def hear(self, notes: Mapping[TopicPartition, str], others: Iterable[TopicPartition]) -> None:
        """A note that has not changed since the assignment may be a former owner's. It says nothing of now."""
        inherited = self._inherited = notes if self._inherited is None else self._inherited
        read = {text: _read_note(text) for text in set(notes.values())}
        self.others = {read[notes[at]] if at in notes and notes[at] != inherited.get(at) else Note() for at in others}
        for note in read.values():
            self._raise(*note.misplaced_ms)

    def see(self, homes: Iterable[str], is_unkeyed: bool, partition: int, count: int, now_ms: int) -> None:
        """Takes the homes that were read from one of a topic's `count` partitions."""
        usual = {_usual_partitions(home, count) for home in homes}
        java, librdkafka = (is_unkeyed or any(each[by] != partition for each in usual) for by in range(2))
        self._raise(now_ms if java else 0, now_ms if librdkafka else 0)

    def _raise(self, java_ms: int, librdkafka_ms: int) -> None:
        self.misplaced_ms = max(self.misplaced_ms[0], java_ms), max(self.misplaced_ms[1], librdkafka_ms)

    def is_scattered(self, now_ms: int) -> bool:
        """While one partitioner accounts for every event, no home can be on two partitions."""
        return min(self.misplaced_ms) > now_ms - _SCATTERED_MS

    @property
    def reached_ms(self) -> int | None:
        """The event time to which the others have read their backlogs; None if they have none."""
        return min((note.reached_ms for note in self.others if note.reached_ms is not None), default=None)
