"""Which models an event goes to, and under what name."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clan_model.core.arrays import Flags, Ints
from clan_model.events.events import Events, Names, is_heartbeat, name_key
from clan_model.events.kit import takes
from clan_model.events.layout import Layout
from clan_model.events.readings import homes_and_sensors
from clan_model.events.sensor_map import IGNORED, OwnSensors, SensorMap, SensorTable


class Reader(NamedTuple):
    """A model, as far as routing goes."""

    name: str
    layout: Layout
    homes: Collection[str]
    """Those that it was trained on."""


class Routes(NamedTuple):
    events: Events
    """With each renamed sensor under its former name."""
    own: dict[str, Flags]
    """For each model, which of the events are its own."""
    ignored: Flags
    """Those of meters, batteries and whatever else says nothing about the resident."""


class Router:
    """An event goes to each model that knows its sensor's name, or to those of them trained on its home if any.

    Failing that, it goes to one model that can read it by its room and type.
    """

    def __init__(self, readers: Iterable[Reader], table: SensorTable | None = None) -> None:
        """`table` is what people have said of the facility's sensors."""
        self._readers, self._table = list(readers), table or SensorTable()
        self._with_hubs = [reader for reader in self._readers if reader.layout.has_hub]
        self._knowing: dict[str, list[Reader]] = {}
        for reader in self._readers:
            for key in reader.layout.sensor_keys:
                self._knowing.setdefault(key, []).append(reader)

    def sensor_map(self, home: str, own: OwnSensors | None = None) -> SensorMap:
        readers = sorted(self._readers, key=lambda reader: home in reader.homes)
        return SensorMap(home, [*(reader.layout.sensor_table for reader in readers), self._table], own)

    def by_name(self, home: str, sensor: str) -> list[Reader]:
        knowing = self._knowing.get(name_key(sensor), [])
        if not knowing and is_heartbeat(sensor):
            knowing = self._with_hubs
        return [reader for reader in knowing if home in reader.homes] or knowing

    def route(
        self,
        events: Events,
        map_of: Callable[[str], SensorMap],
        models_of: Callable[[str], Collection[str]] = lambda _: (),
    ) -> Routes:
        """`map_of` gives a home's map, and `models_of` the names of the models that serve it already."""
        by_sensor = [self.by_name("", name) for name in events.sensor.names]
        homes = (events.home.names[code] for code in np.unique(events.home.codes).tolist())
        if all(len(readers) == 1 for readers in by_sensor) and not any(map_of(home).redirects for home in homes):
            return Routes(events, self._masks(by_sensor, events.sensor.codes), np.zeros(len(events), bool))

        pairs, pair_of = homes_and_sensors(events)
        names = [self._name(map_of(home), sensor) for home, sensor in pairs]
        chosen = [self.by_name(home, name) for (home, _), name in zip(pairs, names, strict=True)]
        serving: dict[str, set[str]] = {home: set() for home, _ in pairs}
        for (home, sensor), readers in zip(pairs, chosen, strict=True):
            serving[home].update(reader.name for reader in readers if not is_heartbeat(sensor))
        ignored = np.zeros(len(pairs), bool)
        for at, ((home, _), name) in enumerate(zip(pairs, names, strict=True)):
            if self._is_ignored(map_of(home), name, chosen[at]):
                chosen[at], ignored[at] = [], True
            elif not chosen[at] or self._is_namesake(home, name, chosen[at]):
                chosen[at] = self._by_meaning(map_of(home), name, {*serving[home], *models_of(home)})
        renamed = replace(events, sensor=Names.of(names).take(pair_of))
        return Routes(renamed, self._masks(chosen, pair_of), ignored[pair_of])

    def _name(self, sensors: SensorMap, sensor: str) -> str:
        """A bundle that was trained after the renaming may know the sensor under its new name alone."""
        first = sensors.first_name(sensor)
        return sensor if name_key(sensor) in self._knowing and name_key(first) not in self._knowing else first

    def _is_ignored(self, sensors: SensorMap, sensor: str, knowing: list[Reader]) -> bool:
        """A guess does not take from a model what it was trained on, unless it is of this very home's timer."""
        info = sensors.stated(sensor)
        if info.type not in IGNORED or is_heartbeat(sensor):
            return False
        return not knowing or info.source == "person" or (info.source, info.thing) == ("behaviour", "timer")

    def _is_namesake(self, home: str, sensor: str, knowing: list[Reader]) -> bool:
        """Whether other homes' bundles happen to know this name, while one by rooms was trained on this home."""
        if is_heartbeat(sensor) or any(home in reader.homes or not reader.layout.has_hub for reader in knowing):
            return False
        return any(reader.layout.by_rooms and home in reader.homes for reader in self._with_hubs)

    def _by_meaning(self, sensors: SensorMap, sensor: str, serving: set[str]) -> list[Reader]:
        """A home keeps to its own models, or a second would see it as nearly empty."""
        own = [reader for reader in self._with_hubs if sensors.home in reader.homes or reader.name in serving]
        readers = sorted(
            own or self._with_hubs, key=lambda each: (sensors.home not in each.homes, not each.layout.by_rooms)
        )
        return next(([reader] for reader in readers if takes(sensors.stated(sensor), reader.layout)), [])

    def _masks(self, chosen: list[list[Reader]], choice_of: Ints) -> dict[str, Flags]:
        return {
            reader.name: np.array([any(each is reader for each in readers) for readers in chosen], bool)[choice_of]
            for reader in self._readers
        }
