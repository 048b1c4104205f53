"""Counts the homes that have been heard lately, since no one shard can see that many have fallen silent."""

from collections.abc import Set
from contextlib import suppress
from datetime import datetime

import msgspec
import numpy as np
from msgspec import Struct

from clan_model.alerts import count_heard
from clan_model.core import ClanError, to_ms
from clan_service.core.clock import now_ms
from clan_service.storage.damage import read_or_report
from clan_service.storage.keys import under
from clan_service.storage.stores.base import Store, entries
from clan_service.stream.context import Context, Stream
from clan_service.stream.records import Headcount


class _Heard(Struct, gc=False):
    models: list[str]
    last_event: datetime | None


_read = msgspec.json.Decoder(_Heard).decode


async def take_census(store: Store, ambient: Set[str], time_ms: int) -> Headcount:
    """Watches and kits are left out, since people take them off."""
    views = [read_or_report(_read, name, view) async for name, view in entries(store, *under("view"))]
    times = [to_ms(view.last_event) for view in views if view and view.last_event and ambient & set(view.models)]
    # The views are read a moment after `time_ms`, and a home may have been heard since.
    last_ms = np.minimum(np.array(times, np.int64), time_ms - 1)
    return Headcount(time_ms, count_heard(np.arange(len(times)), last_ms, np.array([time_ms])).item())


async def take_censuses(context: Context, stream: Stream, every_s: float) -> None:
    while context.settings.timing.live and await context.health.pause(every_s):
        if stream.leads and not context.health.problems:
            with suppress(ClanError):  # The stream reports its own failures, and the next census is soon.
                await stream.broadcast(
                    await take_census(stream.store, context.models.registry.ambient.keys(), now_ms())
                )
