"""Windows as a home keeps them, in fixed point, and how far a new one is from them."""

import numpy as np
from numpy.typing import NDArray

from clan_model.core.arrays import Floats
from clan_model.scoring.detector import Scores

Rows = NDArray[np.int16]
"""Embeddings or marks, end to end."""

_UNIT = 256


def no_rows() -> Rows:
    return np.zeros(0, np.int16)


def as_rows(embeddings: Floats) -> Rows:
    return np.rint(embeddings * _UNIT).clip(-32_767, 32_767).astype(np.int16).ravel()


def distances(rows: Rows, embedding: Floats) -> Floats:
    gaps = rows.reshape(-1, len(embedding)) - embedding * np.float32(_UNIT)
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", gaps, gaps)) / _UNIT)


def marks(scores: Scores, rows: slice) -> Rows:
    """A window's mark is its embedding, and then the direction of its blame."""
    blame = scores.blame[rows]
    return as_rows(np.hstack([scores.embedding[rows], blame / np.linalg.norm(blame, axis=1, keepdims=True).clip(1e-9)]))


def mark_of(scores: Scores, row: int) -> Rows:
    return marks(scores, slice(row, row + 1))


def unlikeness(marked: Rows, mark: Rows, scores: Scores) -> float:
    """The least distance to the marked windows, stretched where other sensors are to blame.

    Two activities may be odd in many of the same ways, such as their hour, and differ in what is most odd.
    """
    table, size = marked.reshape(-1, len(mark)), scores.embedding.shape[1]
    agreement = table[:, size:] @ (mark[size:] / _UNIT**2)
    return float((distances(table[:, :size], mark[:size] / np.float32(_UNIT)) / agreement.clip(1e-3, 1)).min())
