"""A home's events as rules read them: by what each sensor means, whichever model knows it or none."""

from functools import lru_cache
from typing import NamedTuple

from clan_model.events.sensor_map import SensorInfo
from clan_model.events.sensor_names import words_of
from clan_model.events.states import is_on

_STANDBY_WATTS = 25


@lru_cache(maxsize=4_096)
def name_words(sensor: str) -> frozenset[str]:
    return frozenset(words_of(sensor))


class Report(NamedTuple):
    sensor: SensorInfo
    time_ms: int
    value: float | str | None

    @property
    def is_on(self) -> bool | None:
        """None where it does not say. A power meter is on above standby, and a flow meter above nothing."""
        if isinstance(self.value, float):
            words = name_words(self.sensor.sensor)
            if self.value > 1 and not words.isdisjoint(("power", "watts")):
                return self.value > _STANDBY_WATTS
            if "flow" in words:
                return self.value > 0
        return is_on(self.value)

    @property
    def is_use(self) -> bool:
        """It has come on, or has fired."""
        return self.value is None or self.is_on is True
