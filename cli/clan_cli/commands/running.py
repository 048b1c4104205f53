"""Commands that run the service."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option


def demo(
    port: Annotated[int, Option(help="Another free port is taken if this one is in use.")] = 8000,
    speed: Annotated[float, Option(min=1, help="Simulated seconds for each real second.")] = 2_000,
    stay: Annotated[
        bool | None,
        Option("--stay/--exit", help="After the day, catch up and go on in real time. [default: stay in a terminal]"),
    ] = None,
    browser: Annotated[bool, Option(help="Open the console, when run from a terminal on a desktop.")] = True,
    save: Annotated[Path | None, Option(metavar="FOLDER", help="Only train, and write the bundles here.")] = None,
    to: Annotated[
        str | None, Option(metavar="URL", help="Only stream, to a service with those bundles: http://… or kafka://…")
    ] = None,
    token: Annotated[str | None, Option(envvar="CLAN_TOKEN", help="For --to over HTTP.")] = None,
) -> None:
    """Train on a simulated facility, serve it, stream a day of it and show the alerts."""
    from clan_cli import demo

    stays = sys.stdin.isatty() if stay is None else stay
    if save:
        demo.save_bundles(save)
    if to:
        demo.run_feed(to, speed, stays, token)
    if not save and not to:
        demo.run_demo(port, speed, stays, browser and sys.stdin.isatty())


def serve(
    bundles: Annotated[list[Path], Argument(envvar="CLAN_BUNDLES", help="Folders that `clan train` wrote.")],
    host: Annotated[str | None, Option(help="Anything but loopback needs CLAN_TOKENS. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, Option(help="[default: 8000]")] = None,
    state: Annotated[Path | None, Option(help="The embedded store's folder. [default: clan-state]")] = None,
    kafka: Annotated[str | None, Option(metavar="HOST:PORT", help="Run as a Kafka worker. Needs --redis.")] = None,
    redis: Annotated[str | None, Option(metavar="URL")] = None,
    clock: Annotated[Literal["wall", "event"] | None, Option(help="`event` is for replays. [default: wall]")] = None,
    device: Annotated[str | None, Option(help="auto, cpu, cuda or cuda:N. [default: auto]")] = None,
) -> None:
    """Serve bundles over HTTP, and on Kafka if it is given. Each option is also a CLAN_* variable."""
    from clan_cli.serving import run_serve
    from clan_service.core import Settings

    run_serve(
        bundles,
        Settings.read(host=host, port=port, state=state, kafka=kafka, redis=redis, clock=clock, device=device),
    )


COMMANDS = (demo, serve)
