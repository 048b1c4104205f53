"""`clan train`."""

from pathlib import Path

from rich.table import Table

from clan_cli.options import Data
from clan_cli.reading import read
from clan_cli.terminal import console, note, show_progress
from clan_model.bundle import Manifest
from clan_training.fit import TrainOptions, train_bundle


def run_train(data: Data, out: Path, options: TrainOptions, report: Path | None) -> None:
    trained = train_bundle(read(data, options.timezone), options, show_progress)
    trained.bundle.save(out)
    show_summary(trained.bundle.manifest)
    note(trained.notes)
    if report:
        from clan_training.report import write_training_report

        write_training_report(report, trained)
    console().print(f"Wrote {out}. Serve it with: clan serve {out}")


def _duration(days: float) -> str:
    return f"{round(days, 2):g} held-out days" if days >= 1 else f"{24 * days:.2g} held-out hours"


def _labellers(manifest: Manifest) -> list[str]:
    tried = [
        f"{name}: accuracy {found.accuracy}%, macro-F1 {found.macro_f1}%, calibration error "
        f"{found.calibration_error}% on {found.windows:,} validation windows"
        for name, found in manifest.training.validations.items()
    ]
    return [manifest.labeller] * (bool(manifest.activities) and len(tried) != 1) + tried


def show_summary(manifest: Manifest) -> None:
    data, calibration, zone = manifest.training, manifest.calibration, manifest.layout.zone
    kinds: dict[str, list[str]] = {}
    for sensor in manifest.layout.sensors:
        kinds.setdefault(sensor.kind, []).append(sensor.name)
    span = f"{data.start.astimezone(zone):%Y-%m-%d %H:%M} to {data.end.astimezone(zone):%Y-%m-%d %H:%M} {zone}"
    labelled = f"{data.labelled_windows / data.windows:.0%} of the windows are labelled"
    rows = {
        "Model": f"{manifest.name}, {manifest.modality}, version {manifest.version}",
        "Data": f"{data.events:,} events of {len(data.homes)} home{'s' * (len(data.homes) > 1)}, {span}",
        "Sensors": "\n".join(f"{len(names)} {kind}: {', '.join(names)}" for kind, names in kinds.items()),
        "Front door": ", ".join(manifest.layout.sensors[at].name for at in sorted(manifest.layout.front_doors)),
        "Windows": f"{data.windows:,}, of which the bank keeps {manifest.design.bank_rows:,}",
        "Activities": f"{', '.join(manifest.activities)} ({labelled})" if manifest.activities else "none learnt",
        "Labeller": "\n".join(_labellers(manifest)),
        "Excluded": ", ".join(data.excluded_activities),
        "Negatives": "; ".join(f"{tower}: {', '.join(chosen.negatives)}" for tower, chosen in data.selections.items()),
        "Threshold": f"set for {calibration.alerts_per_day:g} a day; {_duration(calibration.days)} "
        f"raise {calibration.alerts} alerts",
    }
    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold")
    table.add_column(overflow="fold", no_wrap=False)
    for heading, text in rows.items():
        if text:
            table.add_row(heading, text)
    console().print(table, soft_wrap=False)
