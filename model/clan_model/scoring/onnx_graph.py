"""Traces a network into an ONNX graph for one shape of batch, so that no layer is written a second time."""

import io
import math
import threading
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

INPUT = "windows"
_OPSET = 18
_EXPORTING = threading.Lock()
"""The exporter keeps its state in globals."""


def _unfold(x: Tensor, axis: int, size: int, step: int) -> Tensor:
    length, size, step = int(x.shape[axis]), int(size), int(step)
    piece = math.gcd(length, size, step)  # Whole pieces are copied many times quicker than single numbers.
    index = [[(start + at) // piece for at in range(0, size, piece)] for start in range(0, length - size + 1, step)]
    others = [int(each) for each in x.shape[:-1]]
    assert axis == len(others)
    taken = x.reshape(*others, -1, piece).index_select(axis, torch.tensor(index).flatten())
    return taken.reshape(*others, len(index), size)


def _sum(x: Tensor, axis: int, keepdim: bool = False) -> Tensor:
    """Along the last axis, ONNX Runtime orders a sum by where the row lies in memory. A product does not."""
    if axis not in (-1, x.ndim - 1) or not x.is_floating_point():
        return x.sum(axis, keepdim)
    total = x @ torch.ones(int(x.shape[-1]), 1)
    return total if keepdim else total.squeeze(-1)


_REWRITES: dict[Callable[..., Any], Callable[..., Tensor]] = {
    Tensor.unfold: _unfold,
    Tensor.sum: _sum,
    Tensor.copysign: lambda x, sign: torch.where(sign < 0, -x.abs(), x.abs()),
    torch.atan2: lambda y, x: torch.atan2(y, torch.where(x == 0, 1e-20, x)),
    torch.searchsorted: lambda levels, x, right: (levels.unsqueeze(-2) <= x.unsqueeze(-1)).long().sum(-1),
}
"""For operations that ONNX lacks, is slow at, or leaves undefined at 0."""


class _Rewriting(TorchFunctionMode):
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return _REWRITES.get(func, func)(*args, **(kwargs or {}))


class _Traced(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor) -> Any:
        with _Rewriting():
            return self.network(windows)


def export(network: nn.Module, batch: Tensor) -> bytes:
    """The tracing exporter takes a quarter of a second, where the one built on `torch.export` takes over ten."""
    file: Any = io.BytesIO()
    with _EXPORTING, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        traced = _Traced(network).eval()
        torch.onnx.export(traced, (batch,), file, input_names=[INPUT], opset_version=_OPSET, dynamo=False)
    return bytes(file.getvalue())
