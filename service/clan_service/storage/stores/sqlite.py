"""The embedded store: one SQLite file, held by one process, and synced to disk at each commit."""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from clan_model.core import InputError
from clan_service.core.errors import Fenced, Unavailable
from clan_service.storage.stores.base import FORMAT_VERSION, Changes, Lease, check_format

T = TypeVar("T")

_SCHEMA = f"""
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS shards (shard INTEGER PRIMARY KEY, epoch INTEGER, next INTEGER, pending BLOB);
PRAGMA user_version = {FORMAT_VERSION};
"""


class SqliteStore:
    def __init__(self, folder: Path) -> None:
        path = folder / "clan.sqlite"
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)
            self._db = sqlite3.connect(path, timeout=1, check_same_thread=False)
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            check_format(self._db.execute("PRAGMA user_version").fetchone()[0], str(path))
            self._db.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            hint = "; another service is using it, so give this one its own --state" * ("locked" in str(error))
            raise InputError(f"cannot open {path}: {error}{hint}") from None
        self._thread = ThreadPoolExecutor(1, "sqlite")

    async def _run(self, work: Callable[[], T]) -> T:
        def in_transaction() -> T:
            with self._db:
                return work()

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, in_transaction)
        except sqlite3.OperationalError as error:
            raise Unavailable(f"SQLite: {error}") from error

    async def epoch(self, shard: int) -> int:
        query = "SELECT coalesce(max(epoch), 0) FROM shards WHERE shard = ?"
        return int(await self._run(lambda: self._db.execute(query, (shard,)).fetchone()[0]))

    async def claim(self, shard: int, epoch: int) -> Lease:
        query = """INSERT INTO shards VALUES (?, ?, -1, x'')
            ON CONFLICT DO UPDATE SET epoch = excluded.epoch WHERE epoch < excluded.epoch RETURNING next, pending"""
        if not (rows := await self._run(lambda: self._db.execute(query, (shard, epoch)).fetchall())):
            raise Fenced(f"shard {shard} has a newer owner")
        return Lease(shard, epoch, *rows[0])

    async def commit(self, lease: Lease, offset: int, changes: Changes, pending: bytes) -> None:
        def write() -> None:
            query = "UPDATE shards SET next = ?, pending = ? WHERE shard = ? AND epoch = ? AND next = ?"
            if not self._db.execute(query, (offset, pending, lease.shard, lease.epoch, lease.offset)).rowcount:
                raise Fenced(f"shard {lease.shard} has a newer owner")
            written = [(key, value) for key, value in changes.items() if value is not None]
            deleted = [(key,) for key, value in changes.items() if value is None]
            self._db.executemany(
                "INSERT INTO entries VALUES (?, ?) ON CONFLICT DO UPDATE SET value = excluded.value", written
            )
            self._db.executemany("DELETE FROM entries WHERE key = ?", deleted)

        await self._run(write)
        lease.offset, lease.pending = offset, pending

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        query = "SELECT max(value) FROM entries WHERE key = ?"
        return await self._run(lambda: [self._db.execute(query, (key,)).fetchone()[0] for key in keys])

    async def scan(self, above: str, below: str, limit: int, backwards: bool = False) -> list[tuple[str, bytes]]:
        query = f"SELECT * FROM entries WHERE key > ? AND key < ? ORDER BY key {'DESC' * backwards} LIMIT ?"
        return await self._run(lambda: self._db.execute(query, (above, below, limit)).fetchall())

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._db.close)
        self._thread.shutdown()
