"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

AlertsPerDay = Annotated[float, Option(help="False alerts that carers will bear, per home.")]
Device = Annotated[str, Option(help="auto, cpu, cuda or cuda:N.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", dir_okay=False, help="Also write a report with charts.")]
Sensors = Annotated[
    Path | None, Option(metavar="FILE", help="A sensor map: rooms, types and names, in place of the guesses.")
]
Rules = Annotated[Path | None, Option(metavar="FILE", help="Carers' rules, as a JSON array.")]
Seed = Annotated[int, Option(min=0, max=2**31)]
Modality = Annotated[
    Literal["ambient", "wearable", "crowdsensing"] | None, Option(help="[default: what the data suggests]")
]
Window = Annotated[
    float | None,
    Option(metavar="SECONDS", min=0.001, max=86_400, help="[default: 2.56 for a wearable, 600 for crowdsensing]"),
]
Outdoor = Annotated[
    list[str] | None, Option(metavar="ACTIVITY", help="With `multiview`: first tell these from indoors. Repeatable.")
]
