"""Windows that are already cut, in a NumPy archive. Nothing in it is unpickled."""

import zipfile
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clan_model.events import MAX_NAME_LENGTH
from clan_training.data.readers.source import Part, Source
from clan_training.data.readers.takes import pre_cut, sensors_among

_KEYS = ("windows", "rate_hz", "channels", "activity", "home")
_RATES_HZ = (1e-3, 1e4)


def read_npz(source: Source) -> Part:
    source.archive().close()
    try:
        with np.load(source.path, allow_pickle=False) as archive:
            arrays = {key: np.asarray(archive[key]) for key in archive if key in _KEYS}
            if ignored := [key for key in archive if key not in _KEYS]:
                source.note(f"ignored the arrays {', '.join(ignored)}")
    except (ValueError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise source.error(f"cannot be read as arrays of numbers and text: {error}") from None
    windows, rate = arrays.get("windows", np.empty(0)), arrays.get("rate_hz", np.empty(0))
    if windows.ndim != 3 or not windows.size or windows.dtype.kind not in "biuf":
        raise source.error("needs an array `windows` of numbers, shaped windows x channels x steps")
    if rate.size != 1 or rate.dtype.kind not in "iuf" or not _RATES_HZ[0] <= rate.item() <= _RATES_HZ[1]:
        raise source.error("needs `rate_hz`, the steps in a second: one number from {:g} to {:g}".format(*_RATES_HZ))
    count, width, _ = windows.shape
    channels = _names(source, arrays, "channels", [f"channel{at + 1}" for at in range(width)])
    homes = _names(source, arrays, "home", [source.options.home] * count)
    activities = _names(source, arrays, "activity", [""] * count)
    if len(set(channels)) < width or not all(channels + homes):
        raise source.error("`channels` must differ from each other, and no channel or home may be empty")
    sensors, values = sensors_among(channels), source.finite(windows).transpose(0, 2, 1)
    rows = zip(homes, activities, values, strict=True)
    return Part(takes=[pre_cut(home, activity, sensors, window, rate.item()) for home, activity, window in rows])


def _names(source: Source, arrays: dict[str, NDArray[Any]], key: str, otherwise: list[str]) -> list[str]:
    if key not in arrays:
        return otherwise
    if arrays[key].shape != (len(otherwise),):
        raise source.error(f"`{key}` must have the shape ({len(otherwise)},) to fit `windows`, not {arrays[key].shape}")
    names = [(name.decode(errors="replace") if isinstance(name, bytes) else str(name)) for name in arrays[key].tolist()]
    if max(map(len, names)) > MAX_NAME_LENGTH:
        raise source.error(f"`{key}` has a name of over {MAX_NAME_LENGTH} characters")
    return [name.strip() for name in names]
