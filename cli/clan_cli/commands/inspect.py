"""`clan inspect`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from clan_cli import options as o
from clan_cli.reading import Data, reads_data


@reads_data
def inspect(
    data: Data,
    modality: o.Modality = None,
    sensors: o.Sensors = None,
    write_sensors: Annotated[
        Path | None, Option(metavar="FILE", dir_okay=False, help="Write the sensor map as CSV, to be corrected.")
    ] = None,
) -> None:
    """Show what recordings hold, their problems, and whether they are enough to train on. Or describe a bundle."""
    import time

    import clan_training.data
    from clan_cli.summaries import show_bundle, show_inspection
    from clan_cli.terminal import console
    from clan_model.core import InputError, seconds_to_ms
    from clan_model.events import SensorTable

    if len(data.paths) == 1 and clan_training.data.holds_bundle(data.paths[0]):
        from clan_model import Detector  # Only a bundle needs torch.

        if sensors or write_sensors:
            raise InputError("--sensors and --write-sensors go with recordings, not with a bundle")
        show_bundle(Detector.load(data.paths[0], "cpu").manifest)
        return
    if (
        write_sensors
        and write_sensors.exists()
        and not (sensors and sensors.exists() and sensors.samefile(write_sensors))
    ):
        raise InputError(f"{write_sensors} exists; give it as --sensors too, so that its corrections are kept")
    table = SensorTable.of(sensors)
    recording, zone = clan_training.read(data.paths, **data.reading()), data.timezone or "UTC"
    found = clan_training.data.inspect(recording, zone, modality, seconds_to_ms(time.time()), table)
    show_inspection(found, zone)
    if write_sensors:
        write_sensors.write_text(found.sensor_map.as_csv(), "utf-8")
        console().print(f"Wrote {write_sensors}. Correct it, and give it to other commands as --sensors.")
