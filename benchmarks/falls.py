"""Repeats the second table of "Falls, streamed" in docs/results.md: one bundle, on other people and devices.

CLAN_DATA=FOLDER python -m benchmarks.falls
"""

import numpy as np

from benchmarks.detection import recording, show
from clan_model.bundle import Bundle
from clan_training.data.dataset import Dataset, sliding_windows
from clan_training.data.recording import Recording
from clan_training.evaluation.protocols.falls import KINDS, stream_people, train_on_falls
from clan_training.fit.train import TrainOptions

OTHER_DEVICES = ("smartfall/young", "smartfall/old", "nurse_wrist")


def falls_in(data: Recording) -> list[str]:
    return [activity for activity in data.activities if activity.startswith("Fall")]


def line(name: str, bundle: Bundle, data: Recording, windows: Dataset) -> list[str]:
    """A fall that gives no window counts as missed."""
    streamed = stream_people(bundle, data, windows, falls_in(data), "cpu")
    people = {windows.homes[home] for home in np.unique(windows.home)}
    falls = sum(label.home in people and label.activity in falls_in(data) for label in data.labels)
    cells = [name, str(len(people)), f"{sum(streamed.hours.values()):.2f}"]
    for kinds in KINDS.values():
        figures = streamed.measured(kinds).figures
        caught, false = figures["falls_caught"], figures["false_alerts"]
        cells.append(f"{100 * caught / falls:.1f} ({caught}/{falls})" if falls else "")
        cells.append(f"{false / figures['hours']:.2f} ({false})")
    return cells


def main() -> None:
    weda = recording("weda_fall")
    trained, unseen = train_on_falls(weda, falls_in(weda), TrainOptions(device="cpu"))
    bundle = trained.bundle
    lines = [line("weda_fall", bundle, weda, unseen)]
    for name in OTHER_DEVICES:
        data = recording(name)
        lines.append(line(name, bundle, data, sliding_windows(data, bundle.manifest.layout)))
    figures = [f"{figure}, {name}" for name in KINDS for figure in ("falls caught", "false an hour")]
    show("Trained on weda_fall", [["data", "people", "hours", *figures], *lines])


if __name__ == "__main__":
    main()
