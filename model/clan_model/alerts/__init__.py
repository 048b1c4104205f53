"""The rules that raise alerts, a file for each, and the manager of those that are open."""

from clan_model.alerts.census import CENSUS_MS, count_heard
from clan_model.alerts.clock_times import in_zone
from clan_model.alerts.manager import AlertManager, unsettled
from clan_model.alerts.set_aside import end_reports, report_events, report_home
from clan_model.alerts.silences import SILENCE_EFFECTS, SilenceEffect

__all__ = [
    "CENSUS_MS",
    "SILENCE_EFFECTS",
    "AlertManager",
    "SilenceEffect",
    "count_heard",
    "end_reports",
    "in_zone",
    "report_events",
    "report_home",
    "unsettled",
]
