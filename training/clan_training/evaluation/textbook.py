"""The features that the literature on wearables starts from. They share no code with the default preset's."""

from collections.abc import Callable

import numpy as np
from sklearn.preprocessing import StandardScaler

from clan_model.core import Floats
from clan_model.events import split_axis
from clan_training.data.dataset import Dataset

_BANDS = 5


def textbook_features(train: Dataset) -> Callable[[Floats], Floats]:
    """The mean, spread, extremes and band energies of each channel and of each sensor's magnitude, standardised.

    A kit's time of day comes after them. What is missing counts as usual.
    """
    sensors = np.array([split_axis(name)[0] for name in train.layout.sensor_channels])
    vectors = [axes for name in np.unique(sensors) if len(axes := np.flatnonzero(sensors == name)) > 1]

    def described(windows: Floats) -> Floats:
        magnitudes = [np.linalg.norm(windows[:, axes], axis=1, keepdims=True) for axes in vectors]
        rows = np.ma.masked_invalid(np.concatenate([windows[:, : len(sensors)], *magnitudes], 1))
        power = np.abs(np.fft.rfft((rows - rows.mean(2, keepdims=True)).filled(0))[..., 1:]) ** 2
        bands = [np.log1p(band.sum(2)) for band in np.array_split(power, _BANDS, 2)]
        statistics = [each.filled(np.nan) for each in (rows.mean(2), rows.std(2), rows.min(2), rows.max(2))]
        energies = [np.where(rows.count(2) > 0, band, np.nan) for band in bands]
        return np.hstack([*statistics, *energies, windows[:, len(sensors) :, -1]])

    scaler = StandardScaler().fit(np.concatenate([described(chunk) for chunk in train.chunks()]))
    return lambda windows: np.nan_to_num(scaler.transform(described(windows))).astype(np.float32)
