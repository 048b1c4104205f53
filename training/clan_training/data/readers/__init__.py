"""Reads recordings in any of the supported formats."""

from clan_training.data.readers.assemble import holds_bundle, read_incidents, read_recording
from clan_training.data.readers.source import ReadOptions

__all__ = ["ReadOptions", "holds_bundle", "read_incidents", "read_recording"]
