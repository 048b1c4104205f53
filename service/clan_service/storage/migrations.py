"""Brings a shard's entries up to the present store format, by one chain of steps.

A step may find entries that are converted already: after a crash, or in a shard that was rebuilt from backups.
"""

from collections.abc import Awaitable, Callable

import msgspec
import structlog

from clan_model.core import FACILITY
from clan_model.engine import dump_facility, dump_profile, dump_state, is_current, load_facility, load_home
from clan_service.core.health import cause_of
from clan_service.storage.keys import key, parts_of, under
from clan_service.storage.stores.base import FORMAT_VERSION, Changes, Lease, Store
from clan_service.storage.writer import showing

_PAGE = 200

log = structlog.get_logger(__name__)


async def _from_format_1(store: Store, lease: Lease) -> None:
    """Kafka positions and the facility leave the homes' state. Evidence is converted as it is read."""
    above, below = under("state", lease.shard)
    while page := await store.scan(above, below, _PAGE):
        above, homes = page[-1][0], [parts_of(name)[-1] for name, _ in page]
        profiles = await store.get([key("profile", home) for home in homes])
        changes: dict[str, bytes | None] = {}
        for home, (_, state), profile in zip(homes, page, profiles, strict=True):
            try:
                if not is_current(state):
                    changes |= _converted(lease.shard, home, state, profile)
            except Exception as error:  # It stays as it is, and the shard sets it aside.
                log.error("a stored home cannot be converted", home=home, cause=cause_of(error))
        await store.commit(lease, lease.offset, changes, lease.pending)


def _converted(shard: int, name: str, state: bytes, profile: bytes | None) -> Changes:
    old = msgspec.msgpack.decode(state)
    changes: dict[str, bytes | None] = {key("state", shard, name): None}
    if name == FACILITY:
        changes[key("facility", shard)] = dump_facility(load_facility(state))
    if name != FACILITY or old["tracks"]:  # A hub could take the facility's name for its home.
        home = load_home(state, profile)
        changes[key("state", shard, name)] = dump_state(home)
        changes[key("profile", name)] = dump_profile(home.profile)
        for alert in home.open.values():  # Format 1 lost sight of one that stayed open past the retention.
            changes |= showing(alert)
    if old["positions"]:
        changes[key("positions", shard, name)] = msgspec.msgpack.encode((2, old["positions"]))
    return changes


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
