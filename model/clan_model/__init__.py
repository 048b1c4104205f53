"""Events, windows, towers, banks and alert rules. Synchronous, with no network and no clock."""

from typing import TYPE_CHECKING

from clan_model.core.errors import BundleError, ClanError, InputError

if TYPE_CHECKING:
    from clan_model.scoring.detector import Detector, Scores

__all__ = ["BundleError", "ClanError", "Detector", "InputError", "Scores"]


def __getattr__(name: str) -> object:
    # torch takes a second to import, which commands that only read files need not pay.
    if name in ("Detector", "Scores"):
        from clan_model.scoring import detector

        return getattr(detector, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
