"""The embedded store: one SQLite file, held by one process, and synced to disk at each commit."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing, nullcontext
from pathlib import Path
from typing import TypeVar

import structlog

from clan_model.core import InputError
from clan_service.core.errors import Fenced, Unavailable
from clan_service.storage.stores.base import ERASE, FORMAT_VERSION, Changes, Lease, check_format

T = TypeVar("T")

COPY = "clan.sqlite.before-migration"
_OLDEST_SQLITE = (3, 24)
"""The first with `ON CONFLICT DO UPDATE`."""

_SETTINGS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON;
"""
_STAMP = f"PRAGMA user_version = {FORMAT_VERSION}"
_SCHEMA = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS shards (shard INTEGER PRIMARY KEY, epoch INTEGER, next INTEGER, pending BLOB);
{_STAMP};
COMMIT;
"""

log = structlog.get_logger(__name__)


class SqliteStore:
    def __init__(self, folder: Path) -> None:
        if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            needed = ".".join(map(str, _OLDEST_SQLITE))
            raise InputError(f"the store needs SQLite {needed} or later, and this Python has {sqlite3.sqlite_version}")
        path, self._copy = folder / "clan.sqlite", folder / COPY
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)
            self._db = sqlite3.connect(path, timeout=1, check_same_thread=False)
            self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
            check_format(found := self._format(), str(path))
            self._db.executescript(_SETTINGS if found else _SETTINGS + _SCHEMA)
            if found == FORMAT_VERSION:
                self._remove_copy()  # Left by a crash just after a migration.
            self._must_erase = bool(self._db.execute("SELECT 1 FROM entries WHERE key = ?", (ERASE,)).fetchall())
        except (OSError, sqlite3.Error) as error:
            hint = "; another service is using it, so give this one its own --state" if "locked" in str(error) else ""
            raise InputError(f"cannot open {path}: {error}{hint}") from None
        self._is_migrating = False
        self._thread = ThreadPoolExecutor(1, "sqlite")

    def _format(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    async def _run(self, work: Callable[[], T]) -> T:
        def in_transaction() -> T:
            with nullcontext() if self._is_migrating else self._db:
                return work()

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, in_transaction)
        except (sqlite3.OperationalError, OSError) as error:
            raise Unavailable(f"SQLite: {error}") from error

    async def epoch(self, shard: int) -> int:
        query = "SELECT coalesce(max(epoch), 0) FROM shards WHERE shard = ?"
        return int(await self._run(lambda: self._db.execute(query, (shard,)).fetchone()[0]))

    async def claim(self, shard: int, epoch: int) -> Lease:
        def write() -> Lease:
            query = """INSERT INTO shards VALUES (?, ?, -1, x'')
                ON CONFLICT (shard) DO UPDATE SET epoch = excluded.epoch WHERE epoch < excluded.epoch"""
            if not self._db.execute(query, (shard, epoch)).rowcount:
                raise Fenced(f"shard {shard} has a newer owner")
            offset, pending = self._db.execute("SELECT next, pending FROM shards WHERE shard = ?", (shard,)).fetchone()
            return Lease(shard, epoch, offset, pending, self._format())

        return await self._run(write)

    @asynccontextmanager
    async def migrating(self, lease: Lease) -> AsyncIterator[None]:
        """The block's commits and the new stamp are one transaction. Until it ends, a copy lies beside the file."""
        await self._run(self._make_copy)
        self._is_migrating = True
        try:
            await self._run(lambda: self._db.execute("BEGIN"))
            yield
            await self._run(lambda: self._db.execute(_STAMP).connection.commit())
        finally:
            await self._run(self._db.rollback)
            self._is_migrating = False
        lease.format = FORMAT_VERSION
        await self._run(self._remove_copy)

    def _make_copy(self) -> None:
        self._remove_copy()
        unfinished = self._copy.with_name(f"{COPY}.unfinished")
        unfinished.touch(0o600)
        with closing(sqlite3.connect(unfinished)) as copy:
            self._db.backup(copy)
        unfinished.rename(self._copy)

    def _remove_copy(self) -> None:
        for file in self._copy.parent.glob(f"{COPY}*"):
            file.unlink()

    async def commit(self, lease: Lease, offset: int, changes: Changes, pending: bytes) -> None:
        def write() -> None:
            query = "UPDATE shards SET next = ?, pending = ? WHERE shard = ? AND epoch = ? AND next = ?"
            if not self._db.execute(query, (offset, pending, lease.shard, lease.epoch, lease.offset)).rowcount:
                raise Fenced(f"shard {lease.shard} has a newer owner")
            self._write(changes)

        await self._run(write)
        lease.offset, lease.pending = offset, pending
        self._must_erase = self._must_erase or ERASE in changes
        if self._must_erase and not pending and not self._is_migrating:  # Pending output may name the home.
            self._must_erase = False
            try:
                await self._run(self._erase)
            except Unavailable as error:  # A full disk must not stop the alerts as well.
                log.error("deleted data may stay in the store's files until the next start", cause=str(error))

    async def put(self, changes: Changes) -> None:
        await self._run(lambda: self._write(changes))

    def _write(self, changes: Changes) -> None:
        written = [(key, value) for key, value in changes.items() if value is not None]
        deleted = [(key,) for key, value in changes.items() if value is None]
        self._db.executemany(
            "INSERT INTO entries VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value", written
        )
        self._db.executemany("DELETE FROM entries WHERE key = ?", deleted)

    def _erase(self) -> None:
        """`secure_delete` is not enough: old pages stay in the log, and a row that moved leaves its image behind."""
        self._remove_copy()
        self._db.execute("VACUUM")
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        self._db.execute("DELETE FROM entries WHERE key = ?", (ERASE,))

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        query = "SELECT max(value) FROM entries WHERE key = ?"
        return await self._run(lambda: [self._db.execute(query, (key,)).fetchone()[0] for key in keys])

    async def scan(self, above: str, below: str, limit: int, backwards: bool = False) -> list[tuple[str, bytes]]:
        query = f"SELECT * FROM entries WHERE key > ? AND key < ? ORDER BY key {'DESC' if backwards else 'ASC'} LIMIT ?"
        return await self._run(lambda: self._db.execute(query, (above, below, limit)).fetchall())

    async def close(self) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._db.close)
        self._thread.shutdown()
