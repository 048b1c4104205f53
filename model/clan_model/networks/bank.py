"""The nearest-neighbour bank."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

GROUP = 8
"""Rows compete in groups of this many before the nearest are picked, which makes the pick cheap."""

_FAR = 1e9
_FLOOR = 1e-4
"""Keeps the square root from magnifying rounding where a window is almost in the bank."""


class Bank(nn.Module):
    """Embeddings of known windows, searched with one matrix product."""

    rows: Tensor
    norms: Tensor

    def __init__(self, rows: int, size: int, neighbours: int) -> None:
        super().__init__()
        self.neighbours = min(neighbours, rows // 4 + 1)
        self.group = GROUP if rows % GROUP == 0 and rows >= 1_024 else 1
        self._packed: tuple[Tensor, Tensor] | None = None
        self.register_buffer("rows", torch.zeros(rows, size))
        self.register_buffer("norms", torch.zeros(rows))

    def fill(self, rows: Tensor) -> None:
        self.rows, self.norms = rows, rows.square().sum(1)

    def _products(self, queries: Tensor) -> Tensor:
        if queries.is_cpu and torch.backends.mkldnn.is_available():
            # oneDNN uses the widest vector instructions on any x86; torch's default library does only on Intel's.
            if self._packed is None or self._packed[0] is not self.rows:
                self._packed = self.rows, self.rows.to_mkldnn()
            return F.linear(queries.to_mkldnn(), self._packed[1]).to_dense()
        return F.linear(queries, self.rows)

    def forward(
        self, queries: Tensor, hidden: Tensor | None = None, norms: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Batch x size gives the mean distance to the nearest rows, and the index of the very nearest.

        `hidden` marks rows that may not be found, so that a day can be scored as if it were unseen.
        To leave dimensions out, zero them in the queries and give the rows' `norms` without them, batch x rows.
        """
        norms = self.norms if norms is None else norms
        norms = norms if hidden is None else norms + hidden * _FAR
        partial = self._products(-2 * queries).add_(norms).unflatten(1, (self.group, -1))
        nearest, column = partial.amin(1).topk(self.neighbours, largest=False)
        squared = nearest + queries.square().sum(1, keepdim=True)
        best = column[:, 0]
        within = partial.gather(2, best[:, None, None].expand(-1, self.group, 1)).flatten(1).argmin(1)
        return (squared.clamp_min(0) + _FLOOR).sqrt().mean(1), within * partial.shape[2] + best
