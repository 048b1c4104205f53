"""The topics of homes, and the messages that make each a device in Home Assistant."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import msgspec

from clan_model.core import FACILITY, Alert, content_id
from clan_service.core.mqtt import Publication
from clan_service.outputs.notifications.wording import link_to, most_pressing_first
from clan_service.storage.views import HomeView

_LISTED_ALERTS = 10

_Entities = dict[tuple[str, str], dict[str, Any]]
_OF_ALERTS: _Entities = {
    ("binary_sensor", "alert"): {
        "name": "Alert",
        "device_class": "problem",
        "value_template": "{{ 'ON' if value_json.alerts else 'OFF' }}",
        "json_attributes_template": "{{ {'alerts': value_json.alerts} | tojson }}",
    },
    ("sensor", "summary"): {
        "name": "Alert summary",
        "icon": "mdi:message-alert",
        "value_template": "{{ value_json.alerts[0].summary[:255] if value_json.alerts else 'Clear' }}",
    },
}
_OF_HOMES: _Entities = _OF_ALERTS | {
    ("sensor", "activity"): {"name": "Activity", "icon": "mdi:walk", "value_template": "{{ value_json.activity }}"},
    ("sensor", "room"): {"name": "Room", "icon": "mdi:floor-plan", "value_template": "{{ value_json.room }}"},
    ("binary_sensor", "presence"): {
        "name": "Presence",
        "device_class": "presence",
        "value_template": "{{ {'in': 'ON', 'out': 'OFF'}.get(value_json.presence) }}",
    },
}


class Topics(NamedTuple):
    prefix: str
    discovery: str

    @property
    def status(self) -> str:
        return f"{self.prefix}/status"

    @property
    def alerts(self) -> str:
        return f"{self.prefix}/alerts"

    @property
    def every_state(self) -> str:
        return f"{self.prefix}/homes/+/state"

    def state(self, home: str) -> str:
        return f"{self.prefix}/homes/{quote(home, safe='')}/state"

    def home_of(self, state_topic: str) -> str:
        return unquote(state_topic.split("/")[-2])

    def announce(self, home: str, name: str | None) -> list[Publication]:
        device_id, state = f"clan_{content_id(self.prefix, home)}", self.state(home)
        device = {"identifiers": [device_id], "name": "CLAN" if home == FACILITY else f"CLAN {name or home}"}
        shared = {"state_topic": state, "availability_topic": self.status}
        entities = {at: shared | own for at, own in (_OF_ALERTS if home == FACILITY else _OF_HOMES).items()}
        entities["binary_sensor", "alert"]["json_attributes_topic"] = state
        if home == FACILITY:
            running = {"name": "Running", "device_class": "running", "payload_on": "online", "payload_off": "offline"}
            entities["binary_sensor", "running"] = running | {"state_topic": self.status}
        return [
            Publication(
                f"{self.discovery}/{component}/{device_id}/{entity}/config",
                msgspec.json.encode(own | {"unique_id": f"{device_id}_{entity}", "device": device, "qos": 1}),
            )
            for (component, entity), own in entities.items()
        ]

    def withdraw(self, home: str) -> list[Publication]:
        """An empty message clears a retained one. The state goes last, since it shows what is left to clear."""
        return [
            Publication(topic, b"") for topic in (*(each.topic for each in self.announce(home, None)), self.state(home))
        ]


def state_of(home: str, view: HomeView | None, alerts: Sequence[Alert], console: str) -> bytes:
    """`alerts` are those that need attention."""
    return msgspec.json.encode(
        {
            "home": home,
            "activity": view and view.activity,
            "presence": view and view.presence,
            "room": view and view.room,
            "alerts": [
                {
                    "alert": alert.alert,
                    "kind": alert.kind,
                    "severity": alert.severity,
                    "state": alert.state,
                    "start": alert.start,
                    "summary": alert.summary,
                    "link": link_to(console, alert),
                }
                for alert in most_pressing_first(alerts)[:_LISTED_ALERTS]
            ],
        }
    )
