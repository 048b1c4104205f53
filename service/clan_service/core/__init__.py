"""Settings, errors, health, logs, metrics and the wall clock."""

from clan_service.core.clock import now_ms
from clan_service.core.logs import configure_logs
from clan_service.core.settings import Settings

__all__ = ["Settings", "configure_logs", "now_ms"]
