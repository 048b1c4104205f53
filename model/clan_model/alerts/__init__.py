"""The rules that raise alerts, a file for each, and the manager of those that are open."""

from clan_model.alerts.outage import CENSUS_MS, FACILITY, HEARD_MS

__all__ = ["CENSUS_MS", "FACILITY", "HEARD_MS"]
