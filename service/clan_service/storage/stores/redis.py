"""The shared store. Values are in one hash and their keys in one sorted set; each write is one script."""

from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import msgspec
import structlog
from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import ReadOnlyError, RedisError, ResponseError

from clan_model.core import InputError
from clan_service.core.errors import Fenced, Unavailable
from clan_service.storage.stores.base import ERASE, FIRST_FORMAT, FORMAT_VERSION, Changes, Lease, check_format

_TIMEOUT_S = 10
_SCANNED_KEYS = 10_000

log = structlog.get_logger(__name__)

# A worker of format 1 reads the stamp only as it starts, and so must be made to start again. On taking a shard it
# decodes `pending` before it writes anything. A sealed shard has a note there, and its pending output in `output`.
_SEAL = f"""
local function seal(shard)
  if redis.call('HSETNX', shard, 'format', {FIRST_FORMAT}) == 1 then
    redis.call('HSET', shard, 'output', redis.call('HGET', shard, 'pending') or '', 'pending', 'sealed')
  end
end
"""
_RAISE_STAMP = f"""
if tonumber(redis.call('GET', KEYS[1]) or 0) >= {FORMAT_VERSION} then return end
redis.call('SET', KEYS[1], {FORMAT_VERSION})
for at = 2, #KEYS do
  seal(KEYS[at])
  redis.call('HINCRBY', KEYS[at], 'epoch', 1)
end
"""
_CLAIM = f"""
if tonumber(redis.call('GET', KEYS[5]) or 0) > {FORMAT_VERSION} then return false end
if tonumber(redis.call('HGET', KEYS[1], 'epoch') or 0) >= tonumber(ARGV[1]) then return false end
redis.call('SET', KEYS[5], {FORMAT_VERSION})
seal(KEYS[1])
redis.call('HSET', KEYS[1], 'epoch', ARGV[1])
redis.call('HSETNX', KEYS[1], 'offset', -1)
redis.call('HSET', KEYS[1], 'writes', 0)
return redis.call('HMGET', KEYS[1], 'offset', 'output', 'format')
"""
# A Redis that comes back older still holds the same epoch, and even the same offset while a backlog is worked through.
# So the writes since the claim are counted too.
FENCE = f"""
if redis.call('GET', KEYS[5]) ~= '{FORMAT_VERSION}' then return false end
local held = redis.call('HMGET', KEYS[1], 'epoch', 'offset', 'writes')
if held[1] ~= ARGV[1] or held[2] .. '+' .. held[3] ~= ARGV[2] then return false end
"""
_COMMIT = """
redis.call('HSET', KEYS[1], 'offset', ARGV[3], 'output', ARGV[4])
local cut, changes = 5, cmsgpack.unpack(ARGV[5])
if #changes > 0 then redis.call('HINCRBY', KEYS[1], 'writes', 1) end
for _, change in ipairs(changes) do
  if change[2] then
    cut = cut + 1
    if redis.call('HSET', KEYS[2], change[1], ARGV[cut]) == 1 then redis.call('ZADD', KEYS[3], 0, change[1]) end
  else
    redis.call('HDEL', KEYS[2], change[1])
    redis.call('ZREM', KEYS[3], change[1])
  end
  redis.call('SADD', KEYS[4], change[1])
end
return 1
"""
_BACKED_UP = "redis.call('UNLINK', KEYS[4]) return 1"
_MIGRATED = f"redis.call('HSET', KEYS[1], 'format', {FORMAT_VERSION}) return 1"
_SCAN = """
local found = {}
for _, key in ipairs(redis.call(ARGV[1], KEYS[2], ARGV[2], ARGV[3], 'LIMIT', 0, ARGV[4])) do
  table.insert(found, {key, redis.call('HGET', KEYS[1], key)})
end
return found
"""


class RedisStore:
    def __init__(self, url: str, prefix: str) -> None:
        # A client made from a URL never retries, and a retried write could apply twice.
        try:
            pool = BlockingConnectionPool.from_url(
                url, timeout=_TIMEOUT_S, socket_timeout=_TIMEOUT_S, socket_connect_timeout=_TIMEOUT_S
            )
        except ValueError:
            raise InputError("--redis takes a URL such as redis://127.0.0.1:6379 or rediss://...") from None
        self._redis: Any = Redis.from_pool(pool)
        self._prefix = prefix
        self._tables = [f"{prefix}:values", f"{prefix}:keys"]
        self._stamp = f"{prefix}:format"
        script = self._redis.register_script
        self._raise_stamp, self._claim, self._scan = script(_SEAL + _RAISE_STAMP), script(_SEAL + _CLAIM), script(_SCAN)
        self._commit, self._backed_up, self._migrated = (
            script(FENCE + write) for write in (_COMMIT, _BACKED_UP, _MIGRATED)
        )

    def _keys(self, shard: int) -> list[str]:
        return [f"{self._prefix}:shard:{shard}", *self._tables, f"{self._prefix}:changed:{shard}", self._stamp]

    async def _ask(self, reply: Awaitable[Any]) -> Any:
        try:
            return await reply
        except ReadOnlyError as error:
            await self._follow_address()
            raise Unavailable("Redis: READONLY; this is a replica, and its address must lead to the primary") from error
        except (RedisError, OSError) as error:
            raise Unavailable(f"Redis: {error}") from error

    async def _follow_address(self) -> None:
        """After a failover the address leads to the new primary, but open connections still lead to the old."""
        await self._redis.connection_pool.disconnect(inuse_connections=False)

    async def ping(self) -> None:
        """A write that changes nothing, since a replica would answer a PING."""
        await self._ask(self._redis.delete(f"{self._prefix}:probe"))

    async def prepare(self) -> None:
        """Checks the server, and raises its stamp. That stops every worker of an older format at its next write."""
        await self._ask(self._refuse_eviction())
        if await self._checked_stamp() < FORMAT_VERSION:
            await self._ask(self._stop_older_workers())

    async def _refuse_eviction(self) -> None:
        """Such a server may drop some keys and keep others, which nothing would notice."""
        try:
            memory = await self._redis.info("memory")
        except ResponseError as error:
            log.warning("cannot check that Redis's maxmemory-policy is noeviction", cause=str(error))
            return
        if memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
            raise InputError("Redis may evict keys; set its maxmemory-policy to noeviction")

    async def _checked_stamp(self) -> int:
        check_format(stamp := int(await self._ask(self._redis.get(self._stamp)) or 0), "Redis")
        return stamp

    async def _stop_older_workers(self) -> None:
        shards = {name async for name in self._redis.scan_iter(f"{self._prefix}:shard:*", _SCANNED_KEYS)}
        await self._raise_stamp([self._stamp, *shards])

    async def epoch(self, shard: int) -> int:
        return int(await self._ask(self._redis.hget(self._keys(shard)[0], "epoch")) or 0)

    async def claim(self, shard: int, epoch: int) -> Lease:
        offset, pending, held_format = await self._fenced(self._claim, shard, epoch)
        return Lease(shard, epoch, int(offset), pending, int(held_format))

    async def _fenced(self, script: Any, shard: int, *arguments: bytes | int) -> Any:
        if reply := await self._ask(script(self._keys(shard), arguments)):
            return reply
        await self._checked_stamp()
        await self._follow_address()  # Or the shard might next be claimed on one server and read from the other.
        raise Fenced(f"shard {shard} has a newer owner, or Redis has lost data")

    async def _write(self, script: Any, lease: Lease, *arguments: bytes | int) -> None:
        await self._fenced(script, lease.shard, lease.epoch, f"{lease.offset}+{lease.writes}".encode(), *arguments)

    @asynccontextmanager
    async def migrating(self, lease: Lease) -> AsyncIterator[None]:
        """Each commit stands by itself, and the next owner goes on from the last."""
        yield
        await self._write(self._migrated, lease)
        lease.format = FORMAT_VERSION

    async def commit(self, lease: Lease, offset: int, changes: Changes, pending: bytes) -> None:
        # Redis's files are its own, and it drops deleted data from them when it next rewrites them.
        changes = {key: value for key, value in changes.items() if key != ERASE}
        index = msgspec.msgpack.encode([(key, value is not None) for key, value in changes.items()])
        values = [value for value in changes.values() if value is not None]
        await self._write(self._commit, lease, offset, pending, index, *values)
        lease.offset, lease.pending, lease.writes = offset, pending, lease.writes + bool(changes)

    async def put(self, changes: Changes) -> None:
        values, keys = self._tables
        async with self._redis.pipeline(transaction=True) as writes:
            for key, value in changes.items():
                if value is None:
                    writes.hdel(values, key).zrem(keys, key)
                else:
                    writes.hset(values, key, value).zadd(keys, {key: 0})
            await self._ask(writes.execute())

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        return list(await self._ask(self._redis.hmget(self._tables[0], keys))) if keys else []

    async def scan(self, above: str, below: str, limit: int, backwards: bool = False) -> list[tuple[str, bytes]]:
        bounds = (
            ("ZREVRANGEBYLEX", f"({below}", f"({above}") if backwards else ("ZRANGEBYLEX", f"({above}", f"({below}")
        )
        return [(key.decode(), value) for key, value in await self._ask(self._scan(self._tables, [*bounds, limit]))]

    async def changed(self, shard: int) -> list[str]:
        """The keys written since the shard was last backed up."""
        return [key.decode() for key in await self._ask(self._redis.smembers(self._keys(shard)[3]))]

    async def backed_up(self, lease: Lease) -> None:
        await self._write(self._backed_up, lease)

    async def mark_changed(self, shard: int, keys: Sequence[str]) -> None:
        if keys:
            await self._ask(self._redis.sadd(self._keys(shard)[3], *keys))

    def _pieces(self, shard: int) -> str:
        return f"{self._prefix}:pieces:{shard}"

    async def pieces(self, shard: int) -> dict[str, int]:
        """For each key that has been backed up in several pieces, the most that it has had."""
        held = await self._ask(self._redis.hgetall(self._pieces(shard)))
        return {key.decode(): int(count) for key, count in held.items()}

    async def note_pieces(self, shard: int, counts: Mapping[str, int]) -> None:
        if counts:
            await self._ask(self._redis.hset(self._pieces(shard), mapping=counts))

    async def forget_pieces(self, shard: int, keys: Sequence[str]) -> None:
        if keys:
            await self._ask(self._redis.hdel(self._pieces(shard), *keys))

    async def close(self) -> None:
        await self._redis.aclose()
