"""`clan score`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from clan_cli import options as o
from clan_cli.reading import Data, reads_data


@reads_data
def score(
    bundle: Annotated[Path, Argument(help="A folder that `clan train` wrote.")],
    data: Data,
    alerts: Annotated[bool, Option("--alerts", help="Print alerts instead of results.")] = False,
    days: Annotated[bool, Option("--days", help="Print a row for each home and day instead.")] = False,
    sensors: o.Sensors = None,
    rules: o.Rules = None,
    device: o.Device = "auto",
) -> None:
    """Print a result for each window of a recording, as JSON Lines. Events before --from only set the scene."""
    import msgspec

    from clan_cli.terminal import note
    from clan_model.core import InputError
    from clan_training import score_in_batches

    if alerts and days:
        raise InputError("give --alerts or --days, not both")
    encoder = msgspec.json.Encoder()
    for batch in score_in_batches(bundle, data.paths, sensors=sensors, rules=rules, device=device, **data.reading()):
        sys.stdout.buffer.write(encoder.encode_lines(batch.days if days else batch.alerts if alerts else batch.results))
        sys.stdout.flush()
        note(batch.notes)
