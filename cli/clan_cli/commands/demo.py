"""`clan demo`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from clan_cli.options import Device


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
    device: Device = "auto",
) -> None:
    """Train on a simulated facility, serve it, stream a day of it and show the alerts."""
    from clan_cli import simulated_day

    stays = sys.stdin.isatty() if stay is None else stay
    if save:
        simulated_day.save_bundles(save, device)
    if to:
        simulated_day.run_feed(to, speed, stays, token)
    if not save and not to:
        simulated_day.run_demo(port, speed, stays, browser and sys.stdin.isatty(), device)
