"""The synchronous core behind every door: events in; results, alerts and rejections out."""

from clan_model.engine.actions import acknowledge, close_all, group_of, settle, silence, undo
from clan_model.engine.engine import Engine
from clan_model.engine.output import Output
from clan_model.engine.results import result_of
from clan_model.engine.state import Home, Profile

__all__ = [
    "Engine",
    "Home",
    "Output",
    "Profile",
    "acknowledge",
    "close_all",
    "group_of",
    "result_of",
    "settle",
    "silence",
    "undo",
]
