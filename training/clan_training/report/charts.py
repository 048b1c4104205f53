"""A chart is a picture with a title and a caption."""

import base64
import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_STYLE = {"text.parse_math": False, "font.size": 9, "axes.spines.top": False, "axes.spines.right": False}


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    png_base64: str


@dataclass
class Charts:
    drawn: list[Chart] = field(default_factory=list)

    @contextmanager
    def draw(
        self, title: str, caption: str, columns: int = 1, rows: int = 1, height: float = 3.4
    ) -> Iterator[list[Axes]]:
        with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type, unused-ignore]
            figure = Figure((10, height), dpi=100, layout="constrained")
            yield list(figure.subplots(rows, columns, squeeze=False).flat)
            picture = io.BytesIO()
            figure.savefig(picture, format="png")
        self.drawn.append(Chart(title, caption, base64.b64encode(picture.getvalue()).decode()))

    def timeline(self, caption: str, days: Sequence[float], novelty: Sequence[float], alerts: Sequence[float]) -> None:
        with self.draw("Timeline", caption, height=2.8) as (axes,):
            axes.plot(days, novelty, linewidth=0.6)
            axes.axhline(1, color="grey", linestyle="--", linewidth=0.8, label="threshold")
            axes.plot(alerts, [1] * len(alerts), "v", color="crimson", label="alert opens")
            axes.set(xlabel="days", ylabel="novelty")
            axes.legend(loc="upper right", ncols=2)
