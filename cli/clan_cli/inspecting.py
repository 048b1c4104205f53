"""`clan inspect`."""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from rich.table import Table

from clan_cli.options import Data
from clan_cli.reading import read
from clan_cli.terminal import console
from clan_model.core import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, seconds_to_ms, to_datetime, zone_named
from clan_model.events import ModalityName
from clan_training.data import GAP_MS, LEAST_WINDOWS, TRUSTED_DAYS, Inspection, holds_bundle, inspect

_WIDTH = 160
"""Where the output is not a terminal, whose own width is used."""


def run_inspect(data: Data, modality: ModalityName | None) -> None:
    if len(data.paths) == 1 and holds_bundle(data.paths[0]):
        _show_bundle(data.paths[0])
        return
    found = inspect(read(data, data.zone(), quiet=True), data.zone(), modality, seconds_to_ms(time.time()))
    say, zone = console().print, zone_named(data.zone())

    def moment(time_ms: int) -> str:
        return f"{to_datetime(time_ms).astimezone(zone):%Y-%m-%d %H:%M:%S}"

    events = sum(home.events for home in found.homes)
    say(f"{events:,} {found.modality} events; times are in {zone}.")
    _show_table(
        ("Home", "Events", "From", "To", "Covered", f"Gaps over {_length(GAP_MS[found.modality])}"),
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
    if found.activities:
        rows = ((each.name, f"{each.episodes:,}", _length(each.total_ms)) for each in found.activities)
        _show_table(("Activity", "Episodes", "In all"), rows)
        say(f"\nLabels cover {found.labelled_share:.0%} of the events.")
    else:
        say("\nThere are no labels, so results will name no activity.")
    say("\nProblems:" if found.problems else "\nNo problems found.", style="bold")
    for problem in found.problems:
        say(f"- {problem}")
    say(f"\n{_verdict(found)}", style="bold")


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


def _show_bundle(folder: Path) -> None:
    # Only a bundle needs torch, which takes a second to import.
    from clan_cli.training import show_summary
    from clan_model.scoring import Detector

    manifest = Detector.load(folder, "cpu").manifest
    window = manifest.layout.window
    show_summary(manifest)
    console().print(
        f"It scores {_length(window.length_ms)} of {manifest.modality} data every {_length(window.hop_ms)}. "
        "Its weights match their checksum."
    )
