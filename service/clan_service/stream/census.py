"""Counts the homes that have been heard lately, since no one shard can see that many have fallen silent."""

from collections.abc import Set
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec import Struct

from clan_model.alerts import HEARD_MS
from clan_model.core import ClanError, to_datetime
from clan_service.core.clock import now_ms
from clan_service.storage.keys import under
from clan_service.storage.stores.base import Store, entries
from clan_service.stream.context import Context, Stream
from clan_service.stream.records import Headcount


class _Heard(Struct, gc=False):
    models: list[str]
    last_event: datetime | None


_read = msgspec.json.Decoder(_Heard).decode


async def count_heard(store: Store, ambient: Set[str], time_ms: int) -> Headcount:
    """Watches and kits are left out, since people take them off."""
    since = to_datetime(time_ms - HEARD_MS)
    views = [_read(view) async for _, view in entries(store, *under("view"))]
    times = [view.last_event for view in views if not ambient.isdisjoint(view.models)]
    return Headcount(time_ms, sum(time is not None and time >= since for time in times))


async def take_censuses(context: Context, stream: Stream, every_s: float) -> None:
    while context.settings.timing.live and await context.health.pause(every_s):
        if stream.leads and not context.health.problems:
            with suppress(ClanError):  # The stream reports its own failures, and the next census is soon.
                await stream.broadcast(
                    await count_heard(stream.store, context.models.registry.ambient.keys(), now_ms())
                )
