"""Names for the array types that the packages exchange, and a few ways to index them."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

T = TypeVar("T", bound=np.generic)

TIME_BITS = 43
TIME_MASK = (1 << TIME_BITS) - 1


def pack(series: Ints, time_ms: Ints | int) -> Ints:
    """One integer that sorts by series, then by time."""
    return (series << TIME_BITS) + time_ms


def concatenated_ranges(starts: Ints, lengths: Ints) -> Ints:
    """`range(start, start + length)` for each pair, joined end to end."""
    before = np.cumsum(lengths) - lengths
    joined: Ints = np.repeat(starts - before, lengths) + np.arange(lengths.sum())
    return joined


def preceding(values: NDArray[T]) -> NDArray[T]:
    """What `np.roll(values, 1)` gives, in a tenth of its time for a short array."""
    return np.concatenate([values[-1:], values[:-1]])


def group_rows(codes: Ints) -> list[tuple[int, Ints]]:
    """Each distinct code with the rows that hold it, in their original order."""
    order = np.argsort(codes, kind="stable")
    distinct, first = np.unique(codes[order], return_index=True)
    return list(zip(distinct.tolist(), np.split(order, first[1:]), strict=False))
