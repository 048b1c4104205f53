"""Which hub a topic belongs to, and which home."""

from collections.abc import Iterator
from typing import NamedTuple

from clan_model.core import InputError
from clan_service.core.settings import Settings
from clan_service.inputs.decoding import FieldError, read_name
from clan_service.inputs.mqtt.hub import Hub
from clan_service.inputs.mqtt.statestream import Statestream
from clan_service.inputs.mqtt.zigbee2mqtt import Zigbee2Mqtt


class Base(NamedTuple):
    """A hub's base topic. One level may be `+`, which then names the home."""

    kind: type[Hub]
    levels: tuple[str, ...]
    home: str

    @property
    def filter(self) -> str:
        return "/".join([*self.levels, "#"])

    def match(self, topic: str) -> tuple[str, str] | None:
        """The home, and the rest of the topic."""
        *levels, path = topic.split("/", len(self.levels))
        if len(levels) < len(self.levels) or any(
            own not in ("+", at) for own, at in zip(self.levels, levels, strict=True)
        ):
            return None
        return self.home or levels[self.levels.index("+")], path


def read_bases(settings: Settings) -> list[Base]:
    """The longest first, since one may lie inside another."""
    bases = [
        *_parse("CLAN_ZIGBEE2MQTT", settings.zigbee2mqtt, Zigbee2Mqtt),
        *_parse("CLAN_STATESTREAM", settings.statestream, Statestream),
    ]
    if len({base.levels for base in bases}) < len(bases):
        raise InputError("CLAN_ZIGBEE2MQTT and CLAN_STATESTREAM name a topic twice; a topic holds one hub")
    return sorted(bases, key=lambda base: (-len(base.levels), "+" in base.levels))


def _parse(variable: str, text: str, kind: type[Hub]) -> Iterator[Base]:
    for entry in [] if text == "off" else text.split(","):
        topic, _, home = (part.strip() for part in entry.partition("="))
        levels = tuple(topic.rstrip("/").split("/"))
        if not topic or "#" in topic or not topic.count("+") == levels.count("+") == (0 if home else 1):
            raise InputError(f"{variable}: write {entry.strip()!r} as TOPIC=HOME, or with + for the home's level")
        try:
            yield Base(kind, levels, home and read_name("home", home))
        except FieldError as error:
            raise InputError(f"{variable}: {error}") from None
