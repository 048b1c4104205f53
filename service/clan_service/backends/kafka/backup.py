"""Keeps a copy of each shard's store entries in the compacted state topic, and rebuilds Redis from it.

A backup is the entries that changed, each stamped with the shard's offset, and then a marker. A rebuild
takes whole backups only, and the shards topic is then replayed from the last marker. The marker has the
store format of its writer. Entries may be older, so a rebuilt shard goes through every migration.
"""

import msgspec
from aiokafka import AIOKafkaConsumer, TopicPartition

from clan_service.backends.kafka.broker import TIMEOUT_S, Broker, Send, client_options
from clan_service.core.errors import Fenced, Unavailable
from clan_service.storage.stores.base import FORMAT_VERSION, Lease, check_format
from clan_service.storage.stores.redis import RedisStore

_MARKER = b"backup"
_CLAIM = b"claim"
_PAGE = 500

_read_entry = msgspec.msgpack.Decoder(tuple[int, bytes]).decode
_read_marker = msgspec.msgpack.Decoder(tuple[int, int]).decode


async def next_epoch(broker: Broker, store: RedisStore, shard: int) -> int:
    """An offset in Kafka, which never goes back, whatever Redis forgets."""
    (offset,) = await broker.send([Send("state", _CLAIM, b"", shard)])
    return max(offset, await store.epoch(shard)) + 1


async def back_up(broker: Broker, store: RedisStore, lease: Lease) -> None:
    keys = await store.changed(lease.shard)
    try:
        for start in range(0, len(keys), _PAGE):
            page = keys[start : start + _PAGE]
            values = await store.get(page)
            await store.commit(lease, lease.offset, {}, b"")  # Proves that what was read is this lease's.
            await broker.send(
                Send(
                    "state",
                    key.encode(),
                    value and msgspec.msgpack.encode((lease.offset, value)),
                    lease.shard,
                )
                for key, value in zip(page, values, strict=True)
            )
        await store.commit(lease, lease.offset, {}, b"")
        await broker.send([Send("state", _MARKER, msgspec.msgpack.encode((FORMAT_VERSION, lease.offset)), lease.shard)])
        await store.backed_up(lease)
    except Fenced:
        # A stale copy may have landed after the new owner's, so have that owner write these again.
        await store.mark_changed(lease.shard, keys)
        raise


async def rebuild(broker: Broker, store: RedisStore, lease: Lease) -> None:
    offset, kept = await _read_backups(broker, lease.shard)
    entries = [(key.decode(), value) for key, (_, value) in kept.items()]
    for start in range(0, len(entries), _PAGE):
        await store.commit(lease, lease.offset, dict(entries[start : start + _PAGE]), b"")
    await store.commit(lease, offset, {}, b"")


async def _read_backups(broker: Broker, shard: int) -> tuple[int, dict[bytes, tuple[int, bytes]]]:
    partition = TopicPartition(broker.topic("state"), shard)
    kept: dict[bytes, tuple[int, bytes]] = {}
    unmarked: dict[bytes, tuple[int, bytes] | None] = {}
    offset = 0
    async with AIOKafkaConsumer(
        **client_options(broker.settings), auto_offset_reset="earliest", fetch_max_wait_ms=10
    ) as consumer:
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
                        elif entry[0] > offset:
                            continue
                        elif key not in kept or entry[0] >= kept[key][0]:
                            kept[key] = entry
                        del unmarked[key]
                elif record.key != _CLAIM:
                    unmarked[record.key] = _read_entry(record.value) if record.value else None
    return offset, kept
