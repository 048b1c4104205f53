"""`clan replay`."""

import asyncio
import logging

from rich.progress import Progress

from clan_cli.options import Data
from clan_cli.reading import read
from clan_cli.terminal import console
from clan_model.core import InputError
from clan_service.replay import replay


def run_replay(data: Data, url: str, speed: float | None, token: str | None) -> None:
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    recording = read(data, data.zone())
    # Times that name no zone are sent as they are, so that the service reads them in the bundle's.
    events, zoneless = recording.events, not data.timezone and False in recording.zones_named
    if zoneless and True in recording.zones_named:
        raise InputError("some times name their zone and some do not; give --timezone for the rest")

    async def send() -> int:
        rejected = 0
        with Progress(console=console(stderr=True)) as progress:
            bar = progress.add_task("Sending", total=len(events))
            async for sent, refused in replay(events, url, speed, token, zoneless):
                progress.advance(bar, sent)
                rejected += refused
        return rejected

    rejected = asyncio.run(send())
    console().print(
        f"Sent {len(events):,} events." + f" The service rejected {rejected:,}; see its /homes." * bool(rejected)
    )
