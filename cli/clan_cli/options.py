"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

AlertsPerDay = Annotated[float, Option(help="False alerts that carers will bear, per home.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", dir_okay=False, help="Also write a report with charts.")]
Seed = Annotated[int, Option(min=0, max=2**31)]


@dataclass(frozen=True)
class Data:
    """The files that a command reads, and how to read them."""

    paths: Annotated[list[Path], Argument(metavar="DATA...", help="Files or folders.")]
    format: Literal[
        "auto", "casas", "aras", "long", "wide", "hapt", "dsads", "weda", "npz", "rows", "sensor-logger"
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

    def zone(self, otherwise: str = "UTC") -> str:
        return self.timezone or otherwise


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
