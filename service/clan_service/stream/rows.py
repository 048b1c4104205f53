"""Events as columns on their way from Kafka to an engine, each with the place where it was found."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from clan_model.core import Flags, Ints
from clan_model.events import Block, Events, Names
from clan_service.stream.records import Columns, Delivery

_ROW = np.dtype([("names", "<i4", 3), ("time", "<i8"), ("number", "<f8"), ("source", "<i8", 3)])


@dataclass(frozen=True)
class Rows:
    events: Events
    sources: Ints
    """Events x the three numbers of a `Source`. It is empty for events that did not come from Kafka."""

    @classmethod
    def of(cls, record: Delivery | Columns) -> Self:
        if isinstance(record, Delivery):
            return cls(Events.of(record.events), np.array(record.sources, np.int64))
        rows = np.frombuffer(record.rows, _ROW)
        home, sensor, word = map(Names, record.names, rows["names"].T.astype(np.int64, order="C"))
        blocks = _objects(record.blocks) if record.blocks else None
        return cls(Events(home, sensor, rows["time"].copy(), rows["number"].copy(), word, blocks), rows["source"])

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        own, blocks = [part.events for part in parts], None
        if any(each.block is not None for each in own):
            blocks = np.concatenate([np.full(len(each), None) if each.block is None else each.block for each in own])
        events = Events(
            _joined([each.home for each in own]),
            _joined([each.sensor for each in own]),
            np.concatenate([each.time_ms for each in own]),
            np.concatenate([each.number for each in own]),
            _joined([each.word for each in own]),
            blocks,
        )
        return cls(events, np.concatenate([part.sources for part in parts]))

    def __len__(self) -> int:
        return len(self.events)

    def take(self, rows: Ints | Flags | slice) -> "Rows":
        """It keeps no name of the other rows."""
        own = self.events.take(rows)
        events = Events(_used(own.home), _used(own.sensor), own.time_ms, own.number, _used(own.word), own.block)
        return Rows(events, self.sources[rows])

    def as_record(self, now_ms: int) -> Columns:
        events, rows = self.events, np.empty(len(self), _ROW)
        names = events.home, events.sensor, events.word
        rows["names"] = np.transpose([column.codes for column in names])
        rows["time"], rows["number"], rows["source"] = events.time_ms, events.number, self.sources
        blocks = [] if events.block is None else events.block.tolist()
        return Columns(now_ms, [list(column.names) for column in names], rows.tobytes(), blocks if any(blocks) else [])


def _objects(blocks: list[Block | None]) -> np.typing.NDArray[np.object_]:
    return np.fromiter(blocks, object, len(blocks))


def _joined(columns: list[Names]) -> Names:
    every, counts = Names.of(chain.from_iterable(each.names for each in columns)), [len(each.names) for each in columns]
    firsts = np.cumsum(counts) - counts
    return every.take(np.concatenate([each.codes + first for each, first in zip(columns, firsts, strict=True)]))


def _used(column: Names) -> Names:
    is_used = np.bincount(column.codes, minlength=len(column.names)) > 0
    return Names([column.names[code] for code in is_used.nonzero()[0].tolist()], (is_used.cumsum() - 1)[column.codes])
