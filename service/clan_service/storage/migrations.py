"""Brings a shard's entries up to the present store format, by one chain of steps.

A step may find entries that are converted already: after a crash, or in a shard that was rebuilt from backups.
"""

from collections.abc import Awaitable, Callable

import structlog

from clan_service.storage.stores.base import FORMAT_VERSION, Lease, Store

log = structlog.get_logger(__name__)


async def _from_format_1(store: Store, lease: Lease) -> None:
    """The entries of the two formats do not differ."""


_STEPS: dict[int, Callable[[Store, Lease], Awaitable[None]]] = {1: _from_format_1}
"""Each takes a shard from that format to the next."""


async def migrate(store: Store, lease: Lease) -> None:
    """Keeps the lease's offset and pending output. It reads nothing if the shard is up to date."""
    if (found := lease.format) == FORMAT_VERSION:
        return
    async with store.migrating(lease):
        for version in range(found, FORMAT_VERSION):
            await _STEPS[version](store, lease)
    log.info("shard has the present store format", shard=lease.shard, format=FORMAT_VERSION)
