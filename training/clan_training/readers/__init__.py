"""Reads recordings in any of the supported formats."""

from clan_training.readers.assemble import read_recording
from clan_training.readers.source import ReadOptions

__all__ = ["ReadOptions", "read_recording"]
