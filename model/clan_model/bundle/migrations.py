"""The one chain of steps that brings a bundle of any earlier format up to this release's.

It runs in memory at each load, so a bundle's files stay as they are and the release that wrote them still reads them.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from clan_model.bundle.manifest import FORMAT_VERSION


@dataclass(frozen=True)
class StoredBundle:
    manifest: dict[str, Any]
    """Plain JSON, so that a step does not depend on what the structs have become since it was written."""
    weights: dict[str, Tensor]


def _add_sensor_map(stored: StoredBundle) -> None:
    """Front doors that were named become rows of the map. They took the place of those that names suggest."""
    layout = stored.manifest["layout"]
    named = layout.pop("named_doors", [])
    suggests = re.compile(r"(?i)(front|main|house|flat|entrance|entry|exit|street|outer)[\W_]*door(?![\W_]*[a-z])")
    others = [sensor["name"] for sensor in layout["sensors"] if named and suggests.search(sensor["name"])]
    rows = [{"sensor": name, "type": "door"} for name in others] + [{"sensor": name, "type": "exit"} for name in named]
    layout.update(sensor_map=rows, by_rooms=False, barely_seen=[])


def _withhold_new_inputs(stored: StoredBundle) -> None:
    """A kit's levels and clock, and a recogniser's summary."""
    design, recogniser = stored.manifest["design"], stored.manifest["recogniser"]
    if design["preset"] == "default-sampled":
        design.update(levels=False, clock=False)
    if recogniser and recogniser["name"] in ("transformer", "lstm", "mlstm-fcn"):
        recogniser.update(summary=False)


def _to_format_2(stored: StoredBundle) -> None:
    _withhold_new_inputs(stored)
    _add_sensor_map(stored)
    stored.manifest.update(concerns=[], impacts=None, recurrence=None)


MIGRATIONS: dict[int, Callable[[StoredBundle], None]] = {1: _to_format_2}
"""By format, the step that changes a bundle of that format, in place, into one of the next.

A step leaves the scores as they were. It leaves `version` alone too, since what homes have learnt is kept under it.
"""


def migrate(stored: StoredBundle) -> None:
    for written in range(stored.manifest["format_version"], FORMAT_VERSION):
        MIGRATIONS[written](stored)
        stored.manifest["format_version"] = written + 1
