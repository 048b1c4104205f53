"""Where results, alerts and rejections go. A new sink is a file here and an entry in `SINKS`."""

from clan_service.outputs.mqtt.writer import MqttWriter
from clan_service.outputs.notifications.notifier import Notifier
from clan_service.outputs.sink import Outgoing, Sink
from clan_service.outputs.watchdog import Watchdog

SINKS: tuple[type[Sink], ...] = (
    Notifier,
    MqttWriter,
    Watchdog,
)
"""Those that settings can turn on, on either back end. The Kafka back end adds its own topics."""

__all__ = ["SINKS", "Outgoing", "Sink"]
