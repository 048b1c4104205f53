"""Whether a sensor's battery is low. Hubs report a percentage, a voltage, a word, or a flag that is on when it is."""

from clan_model.core.stored import Stored
from clan_model.core.times import DAY_MS
from clan_model.events.events import OFF_WORDS, ON_WORDS, Value
from clan_model.events.sensor_names import words_of

_LOW, _RENEWED = 15, 30
"""Per cent. A level wavers with the temperature, so they lie apart."""
_MOST_VOLTS = 13
_LOW_WORDS, _GOOD_WORDS = ON_WORDS | {"low", "critical", "empty"}, OFF_WORDS | {"ok", "normal", "good", "high", "full"}
_NO_LEVEL = frozenset({"voltage", "volts", "v", "mv", "batv", "charging", "temperature", "power", "ok"})
_CHARGED_DAILY = frozenset({"phone", "iphone", "pixel", "galaxy", "tablet", "ipad", "laptop", "vacuum", "car"})
_RESENT_MS = 7 * DAY_MS
"""An older report within this time is a repeat. Beyond it, the later one had a wrong date."""


class Battery(Stored):
    time_ms: int = 0
    is_low: bool = False
    is_percentage: bool = False
    """Until it has shown so, 0 and 1 are a flag's, and a small number may be a voltage."""

    def take(self, sensor: str, time_ms: int, value: Value) -> None:
        words = set(words_of(sensor))
        if 0 < self.time_ms - time_ms < _RESENT_MS or words & _NO_LEVEL or words & _CHARGED_DAILY:
            return
        self.time_ms = time_ms
        if isinstance(value, str) and (value in _LOW_WORDS or value in _GOOD_WORDS):
            self.is_low = value in _LOW_WORDS
        elif isinstance(value, float):
            self._take_number(value, is_flag=bool(words & {"low", "lowbat"}))

    def _take_number(self, value: float, is_flag: bool) -> None:
        self.is_percentage |= _MOST_VOLTS < value <= 100
        if is_flag and value in (0, 1):
            self.is_low = value == 1
        elif self.is_percentage or (value.is_integer() and value not in (0, 1, 3)):
            self.is_low = value < _RENEWED if self.is_low else value <= _LOW
