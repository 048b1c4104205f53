"""From a home's log of readings to windows, by event time."""

from clan_model.windows.ambient import AmbientCutter
from clan_model.windows.grid import MAX_SILENCE_MS, grid_offset_ms, next_on_grid, set_zone, window_ends
from clan_model.windows.log import EventLog, log_of
from clan_model.windows.modality import MODALITIES, cutter_of, has_data, modality_of
from clan_model.windows.watermark import Timing
from clan_model.windows.wearable import SPAN, UNITS_OF_G, WearableCutter

__all__ = [
    "MAX_SILENCE_MS",
    "MODALITIES",
    "SPAN",
    "UNITS_OF_G",
    "AmbientCutter",
    "EventLog",
    "Timing",
    "WearableCutter",
    "cutter_of",
    "grid_offset_ms",
    "has_data",
    "log_of",
    "modality_of",
    "next_on_grid",
    "set_zone",
    "window_ends",
]
