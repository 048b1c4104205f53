"""Keeps a copy of each shard's store entries in the compacted state topic, and rebuilds Redis from it.

A backup is the entries that changed, each stamped with the shard's offset, and then a marker. A rebuild
takes whole backups only, and the shards topic is then replayed from the last marker. The marker has the
store format of its writer. Entries may be older, so a rebuilt shard goes through every migration.

A large value goes in pieces: the first under its own key, with their number, and each other under a numbered key.
"""

from collections.abc import Iterator
from contextlib import AsyncExitStack

import msgspec
import structlog
from aiokafka import AIOKafkaConsumer, TopicPartition
from msgspec import Struct

from clan_service.backends.kafka.broker import Broker, Send, let_go
from clan_service.backends.kafka.cluster import TIMEOUT_S
from clan_service.backends.kafka.topics import MAX_RECORD_BYTES
from clan_service.core.errors import Fenced, Unavailable
from clan_service.storage.stores.base import FORMAT_VERSION, Lease, check_format
from clan_service.storage.stores.redis import RedisStore

_MARKER = b"backup"
_CLAIM = b"claim"
_PAGE = 500
_NUMBERED = b"\xff"
"""No key has this byte, since keys are UTF-8."""

log = structlog.get_logger(__name__)


class _Entry(Struct, array_like=True):
    offset: int
    data: bytes
    pieces: int = 1


_read_entry = msgspec.msgpack.Decoder(_Entry).decode
_read_marker = msgspec.msgpack.Decoder(tuple[int, int]).decode


async def next_epoch(broker: Broker, store: RedisStore, shard: int) -> int:
    """An offset in Kafka, which never goes back, whatever Redis forgets."""
    (offset,) = await broker.send([Send("state", _CLAIM, b"", shard)])
    return max(offset, await store.epoch(shard)) + 1


async def back_up(broker: Broker, store: RedisStore, lease: Lease) -> None:
    keys, pieces_before = await store.changed(lease.shard), await store.pieces(lease.shard)
    try:
        for start in range(0, len(keys), _PAGE):
            page = keys[start : start + _PAGE]
            values = dict(zip(page, await store.get(page), strict=True))
            await store.commit(lease, lease.offset, {}, b"")  # Proves that what was read is this lease's.
            places = {key: max(pieces_before.get(key, 1), _count_pieces(value)) for key, value in values.items()}
            await store.note_pieces(lease.shard, {key: count for key, count in places.items() if count > 1})
            await broker.send(send for key in page for send in _records(lease, key, values[key], places[key]))
            await store.forget_pieces(lease.shard, [key for key in page if places[key] > 1 and not values[key]])
        await store.commit(lease, lease.offset, {}, b"")
        await broker.send([Send("state", _MARKER, msgspec.msgpack.encode((FORMAT_VERSION, lease.offset)), lease.shard)])
        await store.backed_up(lease)
    except (Fenced, Unavailable):
        # A stale copy may have landed after the new owner's, so have that owner write these again.
        await store.mark_changed(lease.shard, keys)
        raise


def _piece_key(key: bytes, number: int) -> bytes:
    return key + _NUMBERED + b"%d" % number if number else key


def _count_pieces(value: bytes | None) -> int:
    return -(-len(value or b"") // MAX_RECORD_BYTES)


def _records(lease: Lease, key: str, value: bytes | None, places: int) -> Iterator[Send]:
    """Fills as many places as the key has ever had, so that no piece outlasts its value."""
    for number in range(places):
        data = (value or b"")[number * MAX_RECORD_BYTES : (number + 1) * MAX_RECORD_BYTES]
        entry = msgspec.msgpack.encode(_Entry(lease.offset, data, _count_pieces(value))) if data else None
        yield Send("state", _piece_key(key.encode(), number), entry, lease.shard)


def _joined(kept: dict[bytes, _Entry]) -> Iterator[tuple[str, bytes]]:
    for key, first in kept.items():
        if _NUMBERED not in key:
            found = [kept.get(_piece_key(key, number)) for number in range(first.pieces)]
            pieces = [piece.data for piece in found if piece and piece.offset == first.offset]
            if len(pieces) == first.pieces:
                yield key.decode(), b"".join(pieces)
            else:
                log.error("a backed-up entry lacks some of its pieces, and is lost", key=key.decode())


async def rebuild(broker: Broker, store: RedisStore, lease: Lease) -> None:
    offset, kept = await _read_backups(broker, lease.shard)
    entries, pieces = list(_joined(kept)), dict[str, int]()
    for key, _, number in (key.partition(_NUMBERED) for key in kept if _NUMBERED in key):
        pieces[key.decode()] = max(pieces.get(key.decode(), 0), int(number) + 1)
    await store.note_pieces(lease.shard, pieces)
    for start in range(0, len(entries), _PAGE):
        await store.commit(lease, lease.offset, dict(entries[start : start + _PAGE]), b"")
    await store.commit(lease, offset, {}, b"")


async def _read_backups(broker: Broker, shard: int) -> tuple[int, dict[bytes, _Entry]]:
    partition = TopicPartition(broker.topic("state"), shard)
    kept: dict[bytes, _Entry] = {}
    unmarked: dict[bytes, _Entry | None] = {}
    offset = 0
    consumer = AIOKafkaConsumer(**broker.cluster.client_options(), auto_offset_reset="earliest", fetch_max_wait_ms=10)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(lambda: let_go(consumer.stop()))
        await consumer.start()
        consumer.assign([partition])
        end = (await consumer.end_offsets([partition]))[partition]
        while await consumer.position(partition) < end:
            if not (records := (await consumer.getmany(timeout_ms=TIMEOUT_S * 1_000)).get(partition)):
                raise Unavailable(f"Kafka: cannot read {partition.topic}")
            for record in records:
                if record.key == _MARKER:
                    written, marked = _read_marker(record.value)
                    check_format(written, partition.topic)
                    offset = max(offset, marked)
                    for key, entry in list(unmarked.items()):
                        if entry is None:
                            kept.pop(key, None)
                        elif entry.offset > offset:
                            continue
                        elif key not in kept or entry.offset >= kept[key].offset:
                            kept[key] = entry
                        del unmarked[key]
                elif record.key != _CLAIM:
                    unmarked[record.key] = _read_entry(record.value) if record.value else None
    return offset, kept
