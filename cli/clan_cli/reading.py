"""The options that say what data a command reads, and how."""

import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from clan_training.data import Reading, Recording


@dataclass(frozen=True)
class Data:
    """The files that a command reads, and how to read them."""

    paths: Annotated[list[Path], Argument(metavar="DATA...", help="Files or folders.")]
    format: Literal[
        "auto",
        "casas",
        "aras",
        "long",
        "wide",
        "hapt",
        "dsads",
        "weda",
        "npz",
        "rows",
        "sensor-logger",
        "openhab",
        "smartfall",
        "empatica",
    ] = "auto"
    labels: Annotated[Path | None, Option(help="A table with start, end, activity and perhaps home.")] = None
    timezone: Annotated[
        str | None, Option(help="Of the home, and of times that name none. [default: the bundle's, or UTC]")
    ] = None
    start: Annotated[str | None, Option("--from", metavar="TIME", help="ISO 8601.")] = None
    until: Annotated[str | None, Option(metavar="TIME", help="Leave out events from this time on.")] = None
    home: Annotated[str, Option(help="The home's name, where the data has none.")] = "home"
    columns: Annotated[str, Option(metavar="ROLE=NAME,...", help="Name columns that are not recognised.")] = ""
    date_order: Annotated[Literal["dmy", "mdy"] | None, Option(help="Settles dates such as 01/02/2027.")] = None
    repeated_hour: Annotated[Literal["first", "second"] | None, Option(help="Settles autumn's repeated hour.")] = None
    decimal: Annotated[Literal["point", "comma"] | None, Option(help="Settles numbers such as 1,234.")] = None

    def reading(self) -> "Reading":
        """As the keywords of `clan_training.read`."""
        from clan_model.core import check_zone

        if self.timezone:
            check_zone(self.timezone)
        # A column's own name may have a comma in it.
        pairs = [pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=|$)", self.columns) if pair]
        return {
            "format": self.format,
            "labels": self.labels,
            "timezone": self.timezone,
            "start": self.start,
            "until": self.until,
            "home": self.home,
            "columns": {role.strip(): name for role, _, name in pairs},
            "date_order": self.date_order,
            "repeated_hour": self.repeated_hour,
            "decimal": self.decimal,
        }

    def read(self) -> "Recording":
        """Also prints the notes on what was left out."""
        from clan_cli.terminal import note
        from clan_training import read

        recording = read(self.paths, **self.reading())
        note(recording.notes)
        return recording


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the fields of `Data` in place of the command's `data` parameter."""
    shared = inspect.signature(Data).parameters

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        command(data=Data(**{name: given.pop(name) for name in shared}), **given)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, own in inspect.signature(command).parameters.items()
        for parameter in (shared.values() if name == "data" else [own])
    ]
    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return gathered
