"""Runs a network over any number of windows, in tiles of a few fixed sizes.

Libraries order their sums by the shape of the batch. Among the exact tiles a window gets the same bits in
any company, which is what lets a repeated result be byte-identical. Fixed shapes also suit traced graphs.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from clan_model.core.arrays import Floats
from clan_model.scoring.cuda import CudaGraph, cuda_calls

LEADING_COLUMNS = 5
_ALIGNED_FLOATS = 4
_ONNX_EXACT_TILES = (4, 16, 32, 64)
"""ONNX Runtime takes four numbers at a time, and rounds those left over in another way. These tiles leave none over."""

Run = Callable[[Floats], Floats]
"""One full tile of windows to its rows of the table."""
Prepare = Callable[[nn.Module, tuple[int, ...], torch.device], Run]


class Tabulated(nn.Module):
    """A row for each window: score, activity, confidence, distance, nearest row, and then blame and embedding."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, windows: Tensor) -> Tensor:
        score, logits, blame, embedding, distance, nearest = self.network(windows)
        confidence, activity = logits.softmax(1).max(1) if logits.shape[1] else (score * 0, score * 0)
        leading = torch.stack([score, activity.to(score.dtype), confidence, distance, nearest.to(score.dtype)], 1)
        return torch.cat([leading, blame, embedding], 1)


class _AlignedProducts(TorchFunctionMode):
    """MKL orders a product's sums by where its rows lie in memory. Added zeros make them all lie alike."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__ not in ("matmul", "linear") or kwargs or args[0].is_mkldnn or args[1].ndim == 1:
            return func(*args, **kwargs or {})
        left, right, *bias = args
        right = right.mT if func is F.linear else right
        deeper, wider = (-size % _ALIGNED_FLOATS for size in right.shape[-2:])
        if not deeper and not wider:
            return func(*args)
        product = (F.pad(left, (0, deeper)) @ F.pad(right, (0, wider, 0, deeper)))[..., : right.shape[-1]]
        return product + bias[0] if bias and bias[0] is not None else product.contiguous()


def eager(network: nn.Module, shape: tuple[int, ...], device: torch.device) -> Run:
    @torch.inference_mode()
    def run(windows: Floats) -> Floats:
        with _AlignedProducts():
            return np.asarray(network(torch.tensor(windows)))

    return run


def onnx_runtime(network: nn.Module, shape: tuple[int, ...], device: torch.device) -> Run:
    """It has a quarter of torch's cost for one window, and it leaves Python free while it works."""
    import onnxruntime

    from clan_model.scoring.onnx_export import export
    from clan_model.scoring.onnx_graph import INPUT

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        export(network, torch.zeros(shape)),
        options,
        ["CPUExecutionProvider"],
        disabled_optimizers=["SkipLayerNormFusion"],  # The fused kernel is the slower at these widths.
    )
    outputs = [session.get_outputs()[0].name]
    return lambda windows: session.run(outputs, {INPUT: windows})[0]


@dataclass
class Runtime:
    network: nn.Module
    device: torch.device
    prepare: Prepare
    tiles: tuple[int, ...]
    """Ascending. Empty where a batch of any size costs no preparation."""
    exact_tiles: tuple[int, ...]
    threads: int = 1
    _runs: dict[int, Run] = field(default_factory=dict)
    _pool: ThreadPoolExecutor | None = None

    @classmethod
    def of(cls, network: nn.Module, device: torch.device, traced: bool) -> "Runtime":
        table = Tabulated(network).to(device).eval()
        if device.type == "cuda" and traced:
            return cls(table, device, CudaGraph, (1, 64, 256, 1_024, 4_096), (1_024,))
        if device.type == "cuda":
            return cls(table, device, cuda_calls, (), (1_024,))
        if not traced:
            return cls(table, device, eager, (), (64,))
        return cls(table, device, onnx_runtime, (1, *_ONNX_EXACT_TILES), _ONNX_EXACT_TILES, torch.get_num_threads())

    def is_instant(self, count: int) -> bool:
        """Whether so many windows take a few milliseconds at most, with no graph to make and no device to hang."""
        return self.prepare is onnx_runtime and len(self._runs) == len(self.tiles) and count <= self.tiles[-1]

    def _sizes(self, count: int, exact: bool) -> list[int]:
        tiles = self.exact_tiles if exact else self.tiles
        largest = (tiles or self.exact_tiles)[-1]
        whole, rest = divmod(count, largest)
        return [largest] * whole + [next((tile for tile in tiles if rest <= tile), rest)] * bool(rest)

    def _run(self, windows: Floats, size: int) -> Floats:
        if (count := len(windows)) < size:
            windows = np.concatenate([windows, np.zeros((size - count, *windows.shape[1:]), np.float32)])
        return self._runs[size](windows)[:count]

    def __call__(self, windows: Floats, exact: bool) -> Floats:
        sizes = self._sizes(max(len(windows), 1), exact)
        for size in sizes:
            if size not in self._runs:
                self._runs[size] = self.prepare(self.network, (size, *windows.shape[1:]), self.device)
        if len(sizes) == 1:
            return self._run(windows, sizes[0])
        if self.threads > 1:
            self._pool = self._pool or ThreadPoolExecutor(self.threads, "tiles")
        parts = np.split(windows, np.cumsum(sizes[:-1]))
        return np.concatenate(list((self._pool.map if self._pool else map)(self._run, parts, sizes)))
