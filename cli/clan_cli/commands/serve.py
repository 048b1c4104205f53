"""`clan serve`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from clan_cli import options as o


def serve(
    bundles: Annotated[
        list[Path] | None,
        Argument(envvar="CLAN_BUNDLES", help="Folders that `clan train` wrote. With none, it trains its own."),
    ] = None,
    host: Annotated[str | None, Option(help="Anything but loopback needs CLAN_TOKENS. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="[default: 8000]")] = None,
    state: Annotated[Path | None, Option(help="For the store, archive and own bundles. [default: clan-state]")] = None,
    kafka: Annotated[str | None, Option(metavar="HOST:PORT", help="Run as a Kafka worker. Needs --redis.")] = None,
    redis: Annotated[str | None, Option(metavar="URL")] = None,
    mqtt: Annotated[str | None, Option(metavar="URL", help="An MQTT broker to read from and publish to.")] = None,
    timezone: Annotated[str | None, Option(help="Of the homes, with no bundle. [default: this machine's]")] = None,
    clock: Annotated[Literal["wall", "event"] | None, Option(help="`event` is for replays. [default: wall]")] = None,
    device: Annotated[str | None, Option(help="auto, cpu, cuda or cuda:N. [default: auto]")] = None,
    sensors: Annotated[Path | None, Option(metavar="FILE", help="A sensor map, which overrides the guesses.")] = None,
    rules: o.Rules = None,
) -> None:
    """Watch homes over HTTP, and on Kafka if it is given. Each option is also a CLAN_* variable."""
    import gc

    import torch
    import uvloop

    from clan_service import server
    from clan_service.core import Settings, configure_logs

    settings = Settings.read(
        host=host,
        port=port,
        state=state,
        kafka=kafka,
        redis=redis,
        mqtt=mqtt,
        timezone=timezone,
        clock=clock,
        device=device,
        sensors=sensors,
        rules=rules,
    )
    configure_logs(settings.log_level)
    # The event loop needs a core of its own, and torch's idle threads would spin on it.
    torch.set_num_threads(max(1, min(4, torch.get_num_threads() - 1)))
    # Freeing one large block makes glibc keep blocks up to that size, not map fresh pages for each tensor.
    bytes(30 * 2**20)
    gc.set_threshold(20_000)
    gc.freeze()  # A full collection would walk all of torch, and stall every request for 100 ms.
    uvloop.run(server.serve(bundles or [], settings))
