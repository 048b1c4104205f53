"""`clan replay`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from clan_cli.reading import Data, reads_data


@reads_data
def replay(
    data: Data,
    to: Annotated[str, Option(metavar="URL", help="http://HOST:PORT or kafka://HOST:PORT.")],
    speed: Annotated[float | None, Option(min=1e-3, help="Times real time. [default: as fast as it is taken]")] = None,
    token: Annotated[str | None, Option(envvar="CLAN_TOKEN", help="A secret with the ingest role.")] = None,
    sensors: Annotated[Path | None, Option(metavar="FILE", help="A sensor map. Needs the operate role.")] = None,
) -> None:
    """Send a recording to a running service."""
    import asyncio
    import logging

    from rich.progress import Progress

    from clan_cli.terminal import console
    from clan_model import InputError
    from clan_model.events import SensorTable
    from clan_service import replay as sender

    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    recording = data.read()
    # Times that name no zone are sent as they are, so that the service reads them in the bundle's.
    events, zoneless = recording.events, not data.timezone and False in recording.zones_named
    if zoneless and True in recording.zones_named:
        raise InputError("some times name their zone and some do not; give --timezone for the rest")

    if sensors:
        sender.put_sensors(SensorTable.read(sensors), events.home.names, to, token)

    async def send() -> int:
        rejected = 0
        with Progress(console=console(stderr=True)) as progress:
            bar = progress.add_task("Sending", total=len(events))
            async for sent, refused in sender.replay(events, to, speed, token, zoneless):
                progress.advance(bar, sent)
                rejected += refused
        return rejected

    rejected = asyncio.run(send())
    refusals = f" The service rejected {rejected:,}; see its /homes." if rejected else ""
    console().print(f"Sent {len(events):,} events.{refusals}")
