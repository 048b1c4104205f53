"""Commands that go through a recording."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from clan_cli import options as o


@o.reads_data
def score(
    bundle: Annotated[Path, Argument(help="A folder that `clan train` wrote.")],
    data: o.Data,
    alerts: Annotated[bool, Option("--alerts", help="Print alerts instead of results.")] = False,
    device: o.Device = "auto",
) -> None:
    """Print a result for each window of a recording, as JSON Lines. Events before --from only set the scene."""
    from clan_cli.scoring import run_score

    run_score(bundle, data, alerts, device)


@o.reads_data
def replay(
    data: o.Data,
    to: Annotated[str, Option(metavar="URL", help="http://HOST:PORT or kafka://HOST:PORT.")],
    speed: Annotated[float | None, Option(min=1e-3, help="Times real time. [default: as fast as it is taken]")] = None,
    token: Annotated[str | None, Option(envvar="CLAN_TOKEN", help="A secret with the ingest role.")] = None,
) -> None:
    """Send a recording to a running service."""
    from clan_cli.replaying import run_replay

    run_replay(data, to, speed, token)


@o.reads_data
def inspect(
    data: o.Data,
    modality: Annotated[
        Literal["ambient", "wearable", "crowdsensing"] | None, Option(help="[default: what the files suggest]")
    ] = None,
) -> None:
    """Show what recordings hold, their problems, and whether they are enough to train on. Or describe a bundle."""
    from clan_cli.inspecting import run_inspect

    run_inspect(data, modality)


COMMANDS = (inspect, score, replay)
