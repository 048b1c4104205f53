"""`clan train`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from clan_cli import options as o
from clan_cli.reading import Data, reads_data


@reads_data
def train(
    data: Data,
    out: Annotated[Path, Option(help="The bundle's folder.", file_okay=False)],
    name: Annotated[str | None, Option(help="The model's name. [default: the folder's]")] = None,
    modality: o.Modality = None,
    window: o.Window = None,
    exclude_activity: Annotated[
        list[str] | None, Option(help="Learn nothing that touches this; `*` matches any text. Repeatable.")
    ] = None,
    alert_on: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Alert when this activity is recognised; `*` matches any text. Repeatable."),
    ] = None,
    front_door: Annotated[
        list[str] | None,
        Option(metavar="SENSOR", help="Leaving excuses stillness. Repeatable. [default: by name]"),
    ] = None,
    sensors: o.Sensors = None,
    by_rooms: Annotated[
        bool | None,
        Option("--by-rooms/--by-sensors", help="What windows show. [default: rooms, where the homes' kits differ]"),
    ] = None,
    alerts_per_day: o.AlertsPerDay = 1.0,
    preset: Annotated[Literal["default", "paper"], Option(help="`paper` is for reproduction only.")] = "default",
    ablation: Annotated[
        Literal["T", "F", "CON", "CLS"] | None, Option(help="With `paper`: keep one tower or loss.")
    ] = None,
    labeller: Annotated[
        Literal["head", "transformer", "lstm", "triplet", "multiview", "mlstm-fcn", "auto"],
        Option(help="What names activities. `auto` tries each on held-out people or days."),
    ] = "head",
    encoder: Annotated[
        Path | None, Option(metavar="BUNDLE", help="With `triplet`: reuse this encoder, and only take exemplars.")
    ] = None,
    outdoor: o.Outdoor = None,
    resample: Annotated[bool, Option(help="With `multiview`: even out the activities.")] = True,
    report: o.Report = None,
    device: o.Device = "auto",
    seed: o.Seed = 0,
) -> None:
    """Learn what is usual from recordings, and write a bundle."""
    import clan_training
    from clan_cli.summaries import show_manifest
    from clan_cli.terminal import console, note, show_progress
    from clan_model.events import SensorTable

    table = SensorTable.of(sensors)
    trained = clan_training.train(
        data.read(),
        out,
        name=name,
        modality=modality,
        window=window,
        exclude_activity=exclude_activity or (),
        alert_on=alert_on or (),
        front_door=front_door or (),
        sensors=table,
        by_rooms=by_rooms,
        alerts_per_day=alerts_per_day,
        preset=preset,
        ablation=ablation,
        labeller=labeller,
        encoder=encoder,
        outdoor=outdoor or (),
        resample=resample,
        report=report,
        device=device,
        seed=seed,
        progress=show_progress,
    )
    show_manifest(trained.bundle.manifest)
    note(trained.notes)
    console().print(f"Wrote {out}. Serve it with: clan serve {out}")
