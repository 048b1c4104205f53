"""The one chain of steps that brings a bundle of any earlier format up to this release's.

It runs in memory at each load, so a bundle's files stay as they are and the release that wrote them still reads them.
"""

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


MIGRATIONS: dict[int, Callable[[StoredBundle], None]] = {}
"""By format, the step that changes a bundle of that format, in place, into one of the next.

A step leaves the scores as they were. It leaves `version` alone too, since what homes have learnt is kept under it.
"""


def migrate(stored: StoredBundle) -> None:
    for written in range(stored.manifest["format_version"], FORMAT_VERSION):
        MIGRATIONS[written](stored)
        stored.manifest["format_version"] = written + 1
