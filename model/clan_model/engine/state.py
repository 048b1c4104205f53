"""All that the engine remembers about a home. It can be saved and restored after any `collect`."""

from typing import Any, Self
from zoneinfo import ZoneInfo

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from clan_model.adaptation.home_bank import Memory
from clan_model.alerts.manager import Author, Desk
from clan_model.alerts.outage import Census
from clan_model.core.messages import Alert, Silence
from clan_model.core.times import zone_named
from clan_model.engine.home_stream import Track
from clan_model.scoring.detector import Detector

_ARRAY_TYPES = (np.dtype("<i8"), np.dtype("<f4"), np.dtype("<i2"))


def _dump_array(array: NDArray[Any]) -> msgspec.msgpack.Ext:
    return msgspec.msgpack.Ext(_ARRAY_TYPES.index(array.dtype), array.tobytes())


def _load_array(code: int, data: memoryview) -> object:
    return np.frombuffer(data, _ARRAY_TYPES[code]).copy()


_ENCODER = msgspec.msgpack.Encoder(enc_hook=_dump_array)


class Profile(Struct):
    """The part of a home that seldom changes, and is saved apart. It is all that a score needs."""

    ward: str | None = None
    timezone: str | None = None
    is_reset: bool = False
    memories: dict[str, Memory] = {}
    """By the name of the model."""

    def zone(self, detector: Detector) -> ZoneInfo:
        return zone_named(self.timezone) if self.timezone else detector.layout.zone

    def dump(self) -> bytes:
        return _ENCODER.encode(self)

    @classmethod
    def load(cls, data: bytes) -> Self:
        return msgspec.msgpack.decode(data, type=cls, ext_hook=_load_array)


class Home(Struct):
    name: str
    profile: Profile = msgspec.field(default_factory=Profile)
    tracks: dict[str, Track] = {}
    """By the name of the model."""
    open: dict[str, Alert] = {}
    """By slot."""
    silences: list[Silence] = []
    census: Census | None = None
    """Of the facility, which is kept as a home."""
    unknown_sensors: dict[str, int] = {}
    rejected: dict[str, int] = {}
    heard_ms: int = 0
    """The wall time at which its last event arrived."""
    positions: dict[int, tuple[int, int]] = {}
    """Kept for the service: how far each source of this home's events has been read."""

    def desk(self, detector: Detector, messages: list[Alert]) -> Desk:
        author = Author(self.name, self.profile.ward, self.profile.zone(detector), detector.name, detector.version)
        return Desk(author, self.open, self.silences, messages)

    def dump(self) -> bytes:
        """All but the profile."""
        return _ENCODER.encode(msgspec.structs.replace(self, profile=Profile()))

    @classmethod
    def load(cls, data: bytes, profile: bytes | None) -> Self:
        home = msgspec.msgpack.decode(data, type=cls, ext_hook=_load_array)
        if profile:
            home.profile = Profile.load(profile)
        return home
