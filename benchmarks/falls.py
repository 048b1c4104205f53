"""Records how many falls are alerted on people who chose no setting, in about five minutes of one core.

CLAN_DATA=FOLDER python -m benchmarks.falls
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.detection import recording
from benchmarks.recorded import record
from clan_model.core import HOUR_MS, SECOND_MS, Floats, group_rows
from clan_training.data.dataset import Dataset, sliding_windows
from clan_training.data.recording import Label, Recording
from clan_training.evaluation.protocols.falls import (
    BUDGETS,
    KINDS,
    Streamed,
    stream_people,
    train_on_falls,
    with_budget,
)
from clan_training.evaluation.protocols.open_set import OpenSplit, peaks
from clan_training.fit.config import DefaultConfig
from clan_training.fit.train import TrainOptions, train_on

OTHER_DEVICES = ("smartfall/young", "smartfall/old", "nurse_wrist")
CONFIGS = {
    "default": DefaultConfig(),
    "default-no-networks": DefaultConfig(tower_steps=0, negatives=0, head_steps=0),
}
OPTIONS = TrainOptions(device="cpu")
CAUGHT = 0.85
"""The share of the training falls that the baseline's threshold lets through, as the product's does."""
QUIET_MS = 5 * SECOND_MS


def falls_in(data: Recording) -> list[str]:
    return [activity for activity in data.activities if activity.startswith("Fall")]


@dataclass(frozen=True)
class Wearers:
    name: str
    data: Recording
    windows: Dataset

    @property
    def people(self) -> set[str]:
        return {self.windows.homes[home] for home in np.unique(self.windows.home)}

    @property
    def falls(self) -> list[Label]:
        people, falls = self.people, falls_in(self.data)
        return [label for label in self.data.labels if label.home in people and label.activity in falls]

    def row(self, method: str, streamed: Streamed, kinds: tuple[str, ...]) -> dict[str, object]:
        """A fall that gives no window counts as missed."""
        figures = streamed.measured(kinds).figures
        counts = {name: figures[name] for name in ("falls_caught", "hours", "false_alerts")}
        return {"data": self.name, "people": len(self.people), "method": method, "falls": len(self.falls), **counts}

    def strongest_g(self) -> Floats:
        """Each window's largest acceleration, where the recording's usual one is 1."""
        axes = np.flatnonzero([name.startswith("acc") for name in self.windows.layout.sensor_channels])
        sizes = np.concatenate([np.linalg.norm(chunk[:, axes], axis=1) for chunk in self.windows.chunks()])
        return np.nan_to_num(sizes).max(1) / np.nanmedian(sizes)

    def over(self, threshold_g: float) -> Streamed:
        """The baseline alerts on any acceleration above a threshold, and is then quiet for a while."""
        windows, is_over, told, hours = self.windows, self.strongest_g() > threshold_g, {}, {}
        for code, rows in group_rows(windows.home):
            home, last_ms = windows.homes[code], 0
            hours[home] = len(rows) * windows.layout.window.hop_ms / HOUR_MS
            for end_ms in windows.end_ms[rows[is_over[rows]]].tolist():
                if end_ms - last_ms >= QUIET_MS:
                    told[f"{home} {end_ms}"], last_ms = {"peak": (home, end_ms)}, end_ms
        peak_ms, rows = peaks(windows, self.falls)
        falls = [(windows.homes[home], time) for home, time in zip(windows.home[rows], peak_ms.tolist(), strict=True)]
        return Streamed(falls, told, hours)


def as_concerns() -> Iterator[dict[str, object]]:
    """One bundle learns `weda_fall`'s falls. The people of seed 0 are the only ones there who chose nothing."""
    weda = recording("weda_fall")
    trained, unseen = train_on_falls(weda, falls_in(weda), OPTIONS)
    bundle, learnt = trained.bundle, Wearers("", weda, trained.fitted.held_out)
    threshold_g = float(np.quantile(learnt.strongest_g()[peaks(learnt.windows, learnt.falls)[1]], 1 - CAUGHT))
    layout = bundle.manifest.layout
    others = (Wearers(name, recording(name), sliding_windows(recording(name), layout)) for name in OTHER_DEVICES)
    for wearers in (Wearers("weda_fall", weda, unseen), *others):
        streamed = stream_people(bundle, wearers.data, wearers.windows, falls_in(wearers.data), OPTIONS.device)
        yield from (wearers.row(method, streamed, kinds) for method, kinds in KINDS.items())
        yield wearers.row("peak", wearers.over(threshold_g), ("peak",))


def as_novelty(name: str) -> Iterator[dict[str, object]]:
    """No fall is learnt. The tumbles were shaped on `weda_fall`, so that cannot test them."""
    data = recording(name)
    split = OpenSplit.of(data, falls_in(data), OPTIONS)
    wearers = Wearers(name, data, split.test)
    for method, config in CONFIGS.items():
        trained = train_on(split.train, data, replace(OPTIONS, config=config))
        for budget in (OPTIONS.alerts_per_day, *BUDGETS):
            streamed = stream_people(with_budget(trained, budget), data, split.test, falls_in(data), OPTIONS.device)
            yield {"budget": budget} | wearers.row(method, streamed, ("novel_activity",))


if __name__ == "__main__":
    record("falls_of_concern", as_concerns())
    record("falls_as_novelty", as_novelty("smartfall/young"))
