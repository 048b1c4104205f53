"""Inspections, bundles and figures, as people read them in a terminal."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.table import Table

from clan_cli.terminal import console
from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, to_datetime, zone_named
from clan_model.events import SensorMap
from clan_training.data import LEAST_WINDOWS, TRUSTED_DAYS, Inspection

if TYPE_CHECKING:
    from clan_model.bundle import Manifest

_WIDTH = 160
"""Where the output is not a terminal, whose own width is used."""
_FIGURE_WIDTH = 15


def show_inspection(found: Inspection, timezone: str) -> None:
    say, zone = console().print, zone_named(timezone)

    def moment(time_ms: int) -> str:
        return f"{to_datetime(time_ms).astimezone(zone):%Y-%m-%d %H:%M:%S}"

    events = sum(home.events for home in found.homes)
    say(f"{events:,} {found.modality} events; times are in {zone}.")
    _show_table(
        ("Home", "Events", "From", "To", "Covered", f"Gaps over {_length(found.gap_ms)}"),
        (
            (
                home.name,
                f"{home.events:,}",
                moment(home.start_ms),
                moment(home.end_ms),
                _length(home.covered_ms),
                f"{home.gaps}, up to {_length(home.longest_gap_ms)}" if home.gaps else "none",
            )
            for home in found.homes
        ),
    )
    _show_table(
        ("Sensor", "Kind", "Readings", "Missing", "Values"),
        ((each.name, each.kind, f"{each.readings:,}", f"{each.missing:,}", each.values) for each in found.sensors),
    )
    _show_sensor_map(found)
    if found.activities:
        rows = ((each.name, f"{each.episodes:,}", _length(each.total_ms)) for each in found.activities)
        _show_table(("Activity", "Episodes", "In all"), rows)
        say(f"\nLabels cover {found.labelled_share:.0%} of the events.")
    else:
        named = "only Sleep, Bathroom, Kitchen, Living and Out" if found.sensor_map.rows else "no activity"
        say(f"\nThere are no labels, so results will name {named}.")
    say("\nProblems:" if found.problems else "\nNo problems found.", style="bold")
    for problem in found.problems:
        say(f"- {problem}")
    say(f"\n{_verdict(found)}", style="bold")


def _show_sensor_map(found: Inspection) -> None:
    if rows := found.sensor_map.rows:
        cells = ((row.sensor, row.home or "all", row.room or "?", row.type or "?", row.name or "") for row in rows)
        _show_table(("Sensor", "Home", "Room", "Type", "Name"), cells)
    if found.by_rooms:
        console().print("\nThe homes have different kits, so a bundle will read them by rooms and types.")


def _front_doors(manifest: "Manifest") -> list[str]:
    layout = manifest.layout
    names = [row.sensor for row in layout.sensor_map] if layout.by_rooms else [each.name for each in layout.sensors]
    maps = [SensorMap(home, [layout.sensor_table]) for home in manifest.training.homes]
    return [name for name in dict.fromkeys(names) if layout.has_hub and any(own[name].is_front_door for own in maps)]


def _verdict(found: Inspection) -> str:
    size = f"about {found.windows:,} windows from {_length(round(found.days * DAY_MS))}"
    if found.windows < LEAST_WINDOWS:
        return f"Not enough to train on: {size}, and training needs {LEAST_WINDOWS}."
    if found.days < TRUSTED_DAYS:
        return f"Enough to train on: {size}. The alert threshold stays rough below {TRUSTED_DAYS} days."
    return f"Enough to train on: {size}."


def _length(span_ms: int) -> str:
    units = (("days", 2 * DAY_MS, DAY_MS), ("h", HOUR_MS, HOUR_MS), ("min", MINUTE_MS, MINUTE_MS), ("s", 0, SECOND_MS))
    name, unit_ms = next((name, unit_ms) for name, least_ms, unit_ms in units if span_ms >= least_ms)
    return f"{round(span_ms / unit_ms, 1):,g} {name}"


def _show_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table, screen = Table(box=None, pad_edge=False), console()
    for heading in headings:
        table.add_column(heading, overflow="fold")
    for row in rows:
        table.add_row(*row)
    screen.width = screen.width if screen.is_terminal else _WIDTH
    screen.print()
    screen.print(table, soft_wrap=False)


def show_bundle(manifest: "Manifest") -> None:
    window = manifest.layout.window
    show_manifest(manifest)
    console().print(
        f"It scores {_length(window.length_ms)} of {manifest.modality} data every {_length(window.hop_ms)}. "
        "Its weights match their checksum."
    )


def _duration(days: float) -> str:
    return f"{round(days, 2):g} held-out days" if days >= 1 else f"{24 * days:.2g} held-out hours"


def _labellers(manifest: "Manifest") -> list[str]:
    tried = [
        f"{name}: accuracy {found.accuracy}%, macro-F1 {found.macro_f1}%, calibration error "
        f"{found.calibration_error}% on {found.windows:,} validation windows"
        for name, found in manifest.training.validations.items()
    ]
    if manifest.activities and len(tried) != 1:
        return [manifest.labeller, *tried]
    return tried


def show_manifest(manifest: "Manifest") -> None:
    data, calibration, zone = manifest.training, manifest.calibration, manifest.layout.zone
    kinds: dict[str, list[str]] = {}
    for sensor in manifest.layout.sensors:
        kinds.setdefault(sensor.kind, []).append(sensor.name)
    span = f"{data.start.astimezone(zone):%Y-%m-%d %H:%M} to {data.end.astimezone(zone):%Y-%m-%d %H:%M} {zone}"
    labelled = f"{data.labelled_windows / data.windows:.0%} of the windows are labelled"
    unlabelled = "none learnt, so results name the five plain ones" if manifest.layout.is_mapped else "none learnt"
    sudden = manifest.impacts.concerns if manifest.impacts else ()
    homes = "homes" if len(data.homes) > 1 else "home"
    rows = {
        "Model": f"{manifest.name}, {manifest.modality}, version {manifest.version}",
        "Data": f"{data.events:,} events of {len(data.homes)} {homes}, {span}",
        "Rooms" if manifest.layout.by_rooms else "Sensors": "\n".join(
            f"{len(names)} {kind}: {', '.join(names)}" for kind, names in kinds.items()
        ),
        "Front door": ", ".join(_front_doors(manifest)),
        "Windows": f"{data.windows:,}, of which the bank keeps {manifest.design.bank_rows:,}",
        "Activities": f"{', '.join(manifest.activities)} ({labelled})" if manifest.activities else unlabelled,
        "Labeller": "\n".join(_labellers(manifest)),
        "Alerts on": ", ".join(
            own.name + (" (by its impact)" if own.name in sudden else "") for own in manifest.concerns
        ),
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


def show_figures(title: str, lines: Sequence[Sequence[str]]) -> None:
    """The first line has the headings."""
    headings, *rows = lines
    table, screen = Table(*headings, title=title), console()
    for row in rows:
        table.add_row(*row)
    screen.width = max(screen.width, _FIGURE_WIDTH * len(headings))
    screen.print(table, soft_wrap=False)
