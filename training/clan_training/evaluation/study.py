"""What an evaluation is asked to measure."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from clan_training.data.recording import Label
from clan_training.fit.config import PaperConfig
from clan_training.fit.train import TrainOptions

Protocol = Literal[
    "one-class", "multi-class", "stream", "families", "incidents", "open-set", "falls", "hazards", "labels"
]
Split = Literal["days", "people", "random"]

_DRAWS: dict[Protocol, int] = {
    "one-class": 3,
    "multi-class": 5,
    "stream": 1,
    "families": 1,
    "incidents": 1,
    "open-set": 6,
    "falls": 3,
    "hazards": 12,
    "labels": 3,
}


@dataclass(frozen=True)
class Study:
    protocol: Protocol
    methods: Sequence[str] = ("default",)
    activities: Sequence[str] = ()
    """The activities to take in turn; empty means all. In `open-set` and `falls`, those that are never known."""
    draws: int | None = None
    options: TrainOptions = field(default_factory=TrainOptions)
    resume: Path | None = None
    split: Split | None = None
    """For `labels`. By default people are split where enough of them carry devices, and otherwise days."""
    label_share: float = 1.0
    """For `labels`: the share of the training labels that is kept."""
    apart: str = ""
    """For `falls`: a pattern of names whose false alerts are also shown by themselves."""
    incidents: Sequence[Label] = ()

    @property
    def seeds(self) -> range:
        return range(self.options.seed, self.options.seed + (self.draws or _DRAWS[self.protocol]))

    @property
    def model_options(self) -> TrainOptions:
        """For a model like the first method."""
        return replace(self.options, config=PaperConfig()) if self.methods[0].startswith("paper") else self.options
