"""From files to recordings, and from those to windows to learn from."""

from clan_training.data.inspection import LEAST_WINDOWS, TRUSTED_DAYS, Inspection, inspect
from clan_training.data.loading import Reading, load_incidents
from clan_training.data.readers.assemble import holds_bundle
from clan_training.data.recording import Recording

__all__ = [
    "LEAST_WINDOWS",
    "TRUSTED_DAYS",
    "Inspection",
    "Reading",
    "Recording",
    "holds_bundle",
    "inspect",
    "load_incidents",
]
