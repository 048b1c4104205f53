"""Judges the seconds around an impact, such as a fall's, from acceleration alone.

Every feature is a size or an angle, in g, on one grid. So none depends on how a device's axes lie, on its units or on
its rate.
"""

from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np
import torch
from msgspec import Struct

from clan_model.core.arrays import Flags, Floats, Ints
from clan_model.core.times import SECOND_MS
from clan_model.networks.recognisers.forest import Forest, ForestSize
from clan_model.windows.wearable import SPAN

LEAST_IMPACT_G = 1.4
_STEPS_A_SECOND = SECOND_MS // SPAN.step_ms
_EDGES = [round(seconds * _STEPS_A_SECOND) for seconds in (-2, -1.2, -0.6, -0.16, 0.2, 0.6, 1.2, 2, 3)]
"""Of the parts that are described, in steps from the impact."""
_PAIRS = np.array(list(combinations(range(len(_EDGES) - 1), 2))).T
_SOONEST = _STEPS_A_SECOND
"""An impact is judged once this many steps have followed it, and again while it is in the last part."""
_STILL_G = 0.05


def _between(start_s: float, stop_s: float) -> slice:
    """Takes seconds from the impact, and gives steps from the first edge."""
    return slice(round(start_s * _STEPS_A_SECOND) - _EDGES[0], round(stop_s * _STEPS_A_SECOND) - _EDGES[0])


_NEAR, _DROP = _between(-0.6, 0.6), _between(-1, 0.4)
_POSTURES = _between(-2, -0.8), _between(-1, -0.2), _between(0.72, 3)
"""A wrist turns as it falls, so the mean of each of these is tried as the vertical."""


class ImpactDesign(Struct, frozen=True):
    concerns: tuple[str, ...]
    """The forest's classes from 1 on. Class 0 is any other impact."""
    forest: ForestSize
    threshold: float
    """The share of the trees' votes from which an impact is of concern."""


class Impacts(NamedTuple):
    """An entry for each span that has an impact to judge."""

    span: Ints
    before_ms: Ints
    """From the impact to the span's end."""
    size_g: Floats
    features: Floats


def find_impacts(spans: Floats) -> Impacts:
    """The strongest impact in the last seconds of each. Takes spans x 3 x steps, as the cutter gives them."""
    size = np.nan_to_num(np.linalg.norm(spans, axis=1))
    first = SPAN.fine_steps - _EDGES[-1]
    step = first + size[:, first:].argmax(1)
    followed = SPAN.fine_steps - 1 - (size[:, ::-1] > 0).argmax(1) - step
    rows = np.flatnonzero((size[:, first:].max(1) >= LEAST_IMPACT_G) & (followed >= _SOONEST))
    step = step[rows]
    padded = np.pad(spans[rows], ((0, 0), (0, 0), (0, _EDGES[-1])), constant_values=np.nan)
    around = np.take_along_axis(padded, step[:, None, None] + np.arange(_EDGES[0], _EDGES[-1]), 2)
    features = np.column_stack([_described(around), _descent(around), followed[rows]]).astype(np.float32)
    return Impacts(rows, (SPAN.fine_steps - step) * SPAN.step_ms, size[rows, step], features)


def _described(around: Floats) -> Floats:
    """The size and jerk of the acceleration in each part, and how far gravity turns between any two."""
    heard = np.isfinite(around.sum(1))
    first, last = heard.argmax(1), heard.shape[1] - 1 - heard[:, ::-1].argmax(1)
    columns, postures = [], []
    for start, stop in pairwise(edge - _EDGES[0] for edge in _EDGES):
        # A part that was not heard in full moves to the nearest steps that were.
        begin = np.maximum(np.minimum(start, last + 1 - (stop - start)), first)
        steps = np.minimum(begin[:, None] + np.arange(stop - start), last[:, None])
        part = np.nan_to_num(np.take_along_axis(around, steps[:, None], 2))
        size, jerk = np.linalg.norm(part, axis=1), np.linalg.norm(np.diff(part), axis=1)
        columns += [size.mean(1), size.max(1), size.min(1), size.std(1), jerk.mean(1), jerk.max(1), _spread(part)]
        postures.append(part.mean(2))
    down = _unit(np.stack(postures, 1))
    return np.column_stack([*columns, (down[:, _PAIRS[0]] * down[:, _PAIRS[1]]).sum(2)])


def _descent(around: Floats) -> Floats:
    """How fast the device sank before the impact, and how far the impact stands out. Speeds are in g x steps."""
    felt, impact = np.nan_to_num(around), -_EDGES[0]
    size = np.linalg.norm(felt, axis=1)
    heard, peak = size > 0, size[:, impact]
    sinking = np.where(heard, size - 1, 0)[:, :impact][:, ::-1].cumsum(1)
    columns = [sinking.min(1), sinking.argmin(1), sinking[:, _STEPS_A_SECOND - 1]]
    columns += [size[:, : _NEAR.start].max(1) / peak, size[:, _NEAR.stop :].max(1) / peak]
    columns += [(size > LEAST_IMPACT_G).sum(1) / heard.sum(1), (size[:, _NEAR] > LEAST_IMPACT_G).sum(1)]
    for posture in _POSTURES:
        upward = np.einsum("nas,na->ns", felt, _unit(felt[..., posture].sum(2)))
        speed = np.where(heard, upward - 1, 0)[:, _DROP].cumsum(1)
        columns += [speed.min(1), speed[:, -1], upward[:, impact] / peak, upward[:, _NEAR].min(1)]
    return np.column_stack(columns)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-6))


def _spread(part: Floats) -> Floats:
    return np.asarray(np.sqrt(part.var(2).sum(1)))


def is_still(spans: Floats) -> Flags:
    """In the last second of each, all of which was heard."""
    return np.asarray(_spread(spans[..., -_STEPS_A_SECOND:]) < _STILL_G)


def concern_votes(forest: Forest, features: Floats) -> tuple[Floats, Ints]:
    """The share of the votes that is for any concern, and the place of the concern with most."""
    votes = forest(torch.from_numpy(features)).numpy()[:, 1:]
    return votes.sum(1), votes.argmax(1)
