"""`clan evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from clan_cli import options as o
from clan_cli.reading import Data, reads_data


@reads_data
def evaluate(
    data: Data,
    protocol: Annotated[
        Literal[
            "one-class", "multi-class", "stream", "families", "incidents", "open-set", "falls", "hazards", "labels"
        ],
        Option(),
    ],
    method: Annotated[list[str] | None, Option(help="A preset, recogniser, ablation or baseline. Repeatable.")] = None,
    preset: Annotated[Literal["default", "paper"] | None, Option(help="The same as --method.")] = None,
    baselines: Annotated[bool, Option("--baselines", help="Add every baseline.")] = False,
    activity: Annotated[
        list[str] | None, Option(help="Use only these; in `open-set` and `falls`, hold these out. Repeatable.")
    ] = None,
    modality: o.Modality = None,
    window: o.Window = None,
    split: Annotated[
        Literal["days", "people", "random"] | None, Option(help="For `labels`. [default: people if they carry devices]")
    ] = None,
    label_share: Annotated[float, Option(help="For `labels`: train on this share of the labels.")] = 1.0,
    outdoor: o.Outdoor = None,
    apart: Annotated[str, Option(metavar="PATTERN", help="For `falls`: also show these people by themselves.")] = "",
    incidents: Annotated[
        Path | None, Option(help="For `incidents`: a table with a time for each, and perhaps a home.")
    ] = None,
    draws: Annotated[int | None, Option(min=1, help="Repeats with other seeds. [default: by protocol]")] = None,
    resume: Annotated[
        Path | None, Option(file_okay=False, help="Keep finished trials in this folder, and reuse them.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print every figure as JSON.")] = False,
    sensors: o.Sensors = None,
    alerts_per_day: o.AlertsPerDay = 1.0,
    report: o.Report = None,
    device: o.Device = "auto",
    seed: o.Seed = 0,
) -> None:
    """Measure detection or labelling on labelled recordings, or alerts on known incidents or planted dangers."""
    import msgspec

    from clan_cli.summaries import show_figures
    from clan_cli.terminal import note, show_progress
    from clan_model import InputError
    from clan_model.events import SensorTable
    from clan_training import evaluation
    from clan_training.data import load_incidents
    from clan_training.fit import LabellerConfig, TrainOptions, train_bundle, window_to_ms

    if report and protocol in ("hazards", "incidents"):
        raise InputError(f"`{protocol}` has no report; --json gives every delay")
    if incidents and protocol != "incidents":
        raise InputError("--incidents goes with --protocol incidents")
    methods = [*filter(None, [preset]), *(method or ())] or ["default"]
    if baselines:
        methods += evaluation.baselines_for(protocol)
    options = TrainOptions(
        timezone=data.timezone or "UTC",
        sensors=SensorTable.of(sensors),
        alerts_per_day=alerts_per_day,
        device=device,
        seed=seed,
        modality=modality,
        window_ms=window_to_ms(window),
        labeller=LabellerConfig(outdoor=tuple(outdoor or ())),
    )
    recording = data.read()
    known_incidents, notes = load_incidents(incidents, recording, data.reading()) if incidents else ([], [])
    note(notes)
    study = evaluation.Study(
        protocol,
        methods=list(dict.fromkeys(methods)),
        activities=activity or (),
        draws=draws,
        options=options,
        resume=resume,
        split=split,
        label_share=label_share,
        apart=apart,
        incidents=known_incidents,
    )
    measured = evaluation.evaluate(recording, study, show_progress)
    if as_json:
        print(msgspec.json.encode(measured).decode())
    else:
        show_figures(protocol, evaluation.as_table(measured.rows))
    if report:
        from clan_training.report import write_evaluation_report

        write_evaluation_report(report, measured, train_bundle(recording, study.model_options, show_progress))
