"""From files to recordings, and from those to windows to learn from."""

from clan_training.data.inspection import GAP_MS, LEAST_WINDOWS, TRUSTED_DAYS, Inspection, inspect
from clan_training.data.readers.assemble import holds_bundle, read_recording
from clan_training.data.readers.source import ReadOptions
from clan_training.data.readers.tables import ROLES
from clan_training.data.recording import Recording

__all__ = [
    "GAP_MS",
    "LEAST_WINDOWS",
    "ROLES",
    "TRUSTED_DAYS",
    "Inspection",
    "ReadOptions",
    "Recording",
    "holds_bundle",
    "inspect",
    "read_recording",
]
