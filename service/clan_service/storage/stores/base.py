"""What the service needs of a store. SQLite and Redis both pass the same tests of it."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from clan_model.core import InputError

FORMAT_VERSION = 2
FIRST_FORMAT = 1
ERASE = "erase"
"""A commit that writes this key asks that the store's files keep no trace of what has been deleted."""
_PAGE = 1_000

Changes = Mapping[str, bytes | None]
"""Keys to write, or with None to delete."""


@dataclass
class Lease:
    """The right to write a shard, good while the store holds this very epoch and offset."""

    shard: int
    epoch: int
    offset: int
    """The next record to apply; -1 if the store has never held this shard."""
    pending: bytes
    """Output that was saved, and perhaps not published."""
    format: int = FORMAT_VERSION
    """The oldest store format that the shard's entries may have."""
    writes: int = 0
    """The commits that have changed something, for a store that can lose the last of them."""


class Store(Protocol):
    async def epoch(self, shard: int) -> int: ...

    async def claim(self, shard: int, epoch: int) -> Lease:
        """Ends every earlier lease. Raises `Fenced` unless `epoch` is above the stored one."""

    async def commit(self, lease: Lease, offset: int, changes: Changes, pending: bytes) -> None:
        """Writes all of it and moves the lease to `offset`, or writes nothing and raises `Fenced`."""

    async def put(self, changes: Changes) -> None:
        """Writes all of it or none, with no fence and no backup. It is for entries that belong to no shard."""

    def migrating(self, lease: Lease) -> AbstractAsyncContextManager[None]:
        """Surrounds the commits that convert a shard. It has the present format only if the block ends well."""

    async def get(self, keys: Sequence[str]) -> list[bytes | None]: ...

    async def scan(self, above: str, below: str, limit: int, backwards: bool = False) -> list[tuple[str, bytes]]:
        """Entries whose keys lie strictly between the two, in order."""

    async def close(self) -> None: ...


def check_format(found: int, where: str) -> None:
    if found > FORMAT_VERSION:
        raise InputError(f"{where} has store format {found}, newer than this release's {FORMAT_VERSION}")


async def entries(store: Store, above: str, below: str) -> AsyncIterator[tuple[str, bytes]]:
    """All that lie between two keys, read a page at a time."""
    while page := await store.scan(above, below, _PAGE):
        for entry in page:
            yield entry
        above = page[-1][0]
