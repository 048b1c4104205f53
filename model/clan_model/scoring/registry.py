"""The models that are in use, and which of them an event goes to."""

from collections.abc import Iterable
from zoneinfo import ZoneInfo

import numpy as np

from clan_model.core.arrays import Flags, Ints
from clan_model.core.errors import InputError
from clan_model.events.events import Events, is_heartbeat, name_key
from clan_model.scoring.detector import Detector
from clan_model.windows.modality import modality_of


class ModelRegistry:
    """An event goes to each model that knows its sensor, or to those of them trained on its home if any."""

    def __init__(self, detectors: Iterable[Detector]) -> None:
        self.detectors: dict[str, Detector] = {}
        self._knowing: dict[str, list[Detector]] = {}
        for detector in detectors:
            if self.detectors.setdefault(detector.name, detector) is not detector:
                raise InputError(f"two bundles are named {detector.name!r}; train one with another --name")
            for key in detector.layout.sensor_keys:
                self._knowing.setdefault(key, []).append(detector)
        self.ambient = {name: each for name, each in self.detectors.items() if modality_of(each.layout).is_installed}

    def models_for(self, home: str, sensor: str) -> list[Detector]:
        knowing = self._knowing.get(name_key(sensor), [])
        if not knowing and is_heartbeat(sensor):
            knowing = list(self.ambient.values())
        return [detector for detector in knowing if home in detector.homes] or knowing

    def zone_for(self, home: str, sensor: str) -> ZoneInfo:
        """The zone in which this sensor's times are read when they name none."""
        return next(iter(self.models_for(home, sensor) or self.detectors.values())).layout.zone

    def route(self, events: Events) -> dict[str, Flags]:
        """For each model, which of the events are its own."""
        sensors = len(events.sensor.names)
        by_sensor = [self.models_for("", name) for name in events.sensor.names]
        if all(len(models) < 2 for models in by_sensor):  # Then the home makes no difference.
            return self._masks(by_sensor, events.sensor.codes)
        pairs, pair_of = np.unique(events.home.codes * sensors + events.sensor.codes, return_inverse=True)
        chosen = [
            self.models_for(events.home.names[pair // sensors], events.sensor.names[pair % sensors])
            for pair in pairs.tolist()
        ]
        return self._masks(chosen, pair_of)

    def _masks(self, chosen: list[list[Detector]], choice_of: Ints) -> dict[str, Flags]:
        return {
            name: np.array([detector in models for models in chosen], bool)[choice_of]
            for name, detector in self.detectors.items()
        }
