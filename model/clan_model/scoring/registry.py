"""The models that are in use, and which of them an event goes to."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo

from clan_model.core.errors import InputError
from clan_model.events.routing import Reader, Router
from clan_model.events.sensor_map import SensorTable
from clan_model.scoring.detector import Detector
from clan_model.scoring.starter import Starter
from clan_model.windows.modality import modality_of

_HOMES_FOR_STRANGERS = 8
"""A bundle of fewer homes would find most of another's day novel."""


def judges(detector: Detector, home: str) -> bool:
    """Whether its scores count in this home. One that a user gave judges every home that it can read."""
    return not detector.layout.is_open or home in detector.homes or len(detector.homes) >= _HOMES_FOR_STRANGERS


class ModelRegistry:
    def __init__(self, detectors: Iterable[Detector], sensors: SensorTable | None = None) -> None:
        """`sensors` is what people have said of the facility's sensors."""
        self.detectors: dict[str, Detector] = {}
        for detector in detectors:
            if self.detectors.setdefault(detector.name, detector) is not detector:
                raise InputError(f"two bundles are named {detector.name!r}; train one with another --name")
        self.trained = {name: each for name, each in self.detectors.items() if not isinstance(each, Starter)}
        self.ambient = {name: each for name, each in self.detectors.items() if modality_of(each.layout).is_installed}
        self.router = Router((Reader(name, each.layout, each.homes) for name, each in self.detectors.items()), sensors)

    def models_for(self, home: str, sensor: str) -> list[Detector]:
        """Those that know it by name."""
        return [self.detectors[reader.name] for reader in self.router.by_name(home, sensor)]

    def zone_for(self, home: str, sensor: str) -> ZoneInfo:
        """The zone in which this sensor's times are read when they name none."""
        own = self.models_for(home, sensor) or [each for each in self.ambient.values() if home in each.homes]
        return next(iter(own or self.ambient.values() or self.detectors.values())).layout.zone
