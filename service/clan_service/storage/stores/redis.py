"""The shared store. Values are in one hash and their keys in one sorted set; each write is one script."""

from collections.abc import Awaitable, Sequence
from typing import Any

import msgspec
from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import RedisError

from clan_model.core import InputError
from clan_service.core.errors import Fenced, Unavailable
from clan_service.storage.stores.base import FORMAT_VERSION, Changes, Lease, check_format

_TIMEOUT_S = 10

_CLAIM = """
if tonumber(redis.call('HGET', KEYS[1], 'epoch') or 0) >= tonumber(ARGV[1]) then return false end
redis.call('HSET', KEYS[1], 'epoch', ARGV[1])
redis.call('HSETNX', KEYS[1], 'offset', -1)
return redis.call('HMGET', KEYS[1], 'offset', 'pending')
"""
# The offset is checked too: a Redis that restarts from an older save still holds the same epoch.
FENCE = """
local held = redis.call('HMGET', KEYS[1], 'epoch', 'offset')
if held[1] ~= ARGV[1] or held[2] ~= ARGV[2] then return false end
"""
_COMMIT = """
redis.call('HSET', KEYS[1], 'offset', ARGV[3], 'pending', ARGV[4])
local cut = 5
for _, change in ipairs(cmsgpack.unpack(ARGV[5])) do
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
        self._claim, self._commit, self._backed_up, self._scan = (
            self._redis.register_script(script) for script in (_CLAIM, FENCE + _COMMIT, FENCE + _BACKED_UP, _SCAN)
        )

    def _keys(self, shard: int) -> list[str]:
        return [f"{self._prefix}:shard:{shard}", *self._tables, f"{self._prefix}:changed:{shard}"]

    async def _ask(self, reply: Awaitable[Any]) -> Any:
        try:
            return await reply
        except (RedisError, OSError) as error:
            raise Unavailable(f"Redis: {error}") from error

    async def ping(self) -> None:
        await self._ask(self._redis.ping())

    async def prepare(self) -> None:
        """Refuses a server that may drop some keys and keep others, which nothing would notice."""
        memory = await self._ask(self._redis.info("memory"))
        if memory.get("maxmemory") and memory.get("maxmemory_policy", "").startswith("allkeys"):
            raise InputError("Redis may evict keys; set its maxmemory-policy to noeviction")
        await self._ask(self._redis.setnx(f"{self._prefix}:format", FORMAT_VERSION))
        check_format(int(await self._ask(self._redis.get(f"{self._prefix}:format")) or 0), "Redis")

    async def epoch(self, shard: int) -> int:
        return int(await self._ask(self._redis.hget(self._keys(shard)[0], "epoch")) or 0)

    async def claim(self, shard: int, epoch: int) -> Lease:
        if not (held := await self._ask(self._claim(self._keys(shard), [epoch]))):
            raise Fenced(f"shard {shard} has a newer owner")
        return Lease(shard, epoch, int(held[0]), held[1] or b"")

    async def _fenced(self, script: Any, lease: Lease, *arguments: bytes | int) -> None:
        if not await self._ask(script(self._keys(lease.shard), [lease.epoch, lease.offset, *arguments])):
            raise Fenced(f"shard {lease.shard} has a newer owner, or Redis has lost data")

    async def commit(self, lease: Lease, offset: int, changes: Changes, pending: bytes) -> None:
        index = msgspec.msgpack.encode([(key, value is not None) for key, value in changes.items()])
        values = [value for value in changes.values() if value is not None]
        await self._fenced(self._commit, lease, offset, pending, index, *values)
        lease.offset, lease.pending = offset, pending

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
        await self._fenced(self._backed_up, lease)

    async def mark_changed(self, shard: int, keys: Sequence[str]) -> None:
        if keys:
            await self._ask(self._redis.sadd(self._keys(shard)[3], *keys))

    async def close(self) -> None:
        await self._redis.aclose()
