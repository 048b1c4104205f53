"""A run of samples from a dense sensor, which travels as the value of one event."""

import re
from typing import Self

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike

from clan_model.core.arrays import Floats, Ints
from clan_model.core.times import HOUR_MS, SECOND_MS

MAX_AXES = 16
MIN_RATE_HZ = SECOND_MS / HOUR_MS
"""A sample an hour."""

_AXIS = re.compile(r"(?i)(.+)[._ -]([xyz]|\d\d?)")


class Block(Struct, frozen=True, array_like=True, gc=False):
    """Held as bytes, so that it is hashable and costs nothing to store or forward."""

    axes: int
    data: bytes
    """Samples x axes, as little-endian float32. NaN is missing."""
    rate_hz: float = 0.0
    offsets: bytes = b""
    """Without a rate: each sample's milliseconds after the event's time, as little-endian int32."""

    @classmethod
    def even(cls, values: ArrayLike, rate_hz: float) -> Self:
        """Takes samples x axes."""
        array = np.asarray(values, "<f4")
        return cls(array.shape[1], array.tobytes(), float(rate_hz))

    @classmethod
    def uneven(cls, values: ArrayLike, offsets_ms: ArrayLike) -> Self:
        array = np.asarray(values, "<f4")
        return cls(array.shape[1], array.tobytes(), 0.0, np.asarray(offsets_ms, "<i4").tobytes())

    @property
    def samples(self) -> int:
        return len(self.data) // (4 * self.axes)

    @property
    def values(self) -> Floats:
        return np.frombuffer(self.data, "<f4").reshape(-1, self.axes)

    @property
    def offsets_ms(self) -> Ints:
        if self.rate_hz:
            if self.samples == 1:  # Whatever the rate: 0.1.0 stored such blocks with any.
                return np.zeros(1, np.int64)
            return np.asarray(np.rint(np.arange(self.samples) * (SECOND_MS / self.rate_hz)), np.int64)
        return np.frombuffer(self.offsets, "<i4").astype(np.int64)


def axis_names(sensor: str, axes: int) -> list[str]:
    """The channel that each column of a sensor's blocks feeds."""
    if axes == 1:
        return [sensor]
    return [f"{sensor}.{axis}" for axis in ("xyz"[:axes] if axes <= 3 else range(1, axes + 1))]


def split_axis(channel: str) -> tuple[str, str]:
    """`acc_x` and `acc.x` are both axis `x` of `acc`. Another name is a sensor with no axis."""
    match = _AXIS.fullmatch(channel)
    return (match[1], match[2]) if match else (channel, "")
