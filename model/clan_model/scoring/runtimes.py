"""Runs a network over any number of windows, in tiles of a few fixed sizes.

Matrix libraries order their sums by the shape of the batch. With one shape, a window gets the same bits in
any company, which is what lets a repeated result be byte-identical. Fixed shapes also suit traced graphs.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from clan_model.core.arrays import Floats

LEADING_COLUMNS = 5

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


def eager(network: nn.Module, shape: tuple[int, ...], device: torch.device) -> Run:
    @torch.inference_mode()
    def run(windows: Floats) -> Floats:
        return np.asarray(network(torch.tensor(windows, device=device)).cpu())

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
    return lambda windows: session.run(None, {INPUT: windows})[0]


def cuda_graph(network: nn.Module, shape: tuple[int, ...], device: torch.device) -> Run:
    """One launch for the whole network, between pinned buffers."""
    with torch.inference_mode(), torch.cuda.device(device):
        given, stream, graph = torch.zeros(shape, device=device), torch.cuda.Stream(), torch.cuda.CUDAGraph()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):  # Libraries choose their kernels and take their memory on the first calls.
                network(given)
        with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
            table = network(given)
        inbox, outbox = torch.zeros(shape, pin_memory=True), torch.zeros(table.shape, pin_memory=True)
    in_use = threading.Lock()

    def run(windows: Floats) -> Floats:
        with in_use, torch.inference_mode(), torch.cuda.stream(stream):
            inbox.numpy()[:] = windows
            given.copy_(inbox, non_blocking=True)
            graph.replay()
            outbox.copy_(table, non_blocking=True)
            stream.synchronize()
            return outbox.numpy().copy()

    return run


@dataclass
class Runtime:
    network: nn.Module
    device: torch.device
    prepare: Prepare
    tiles: tuple[int, ...]
    """Ascending. Empty where a batch of any size costs no preparation."""
    exact_tile: int
    threads: int = 1
    _runs: dict[int, Run] = field(default_factory=dict)
    _pool: ThreadPoolExecutor | None = None

    @classmethod
    def of(cls, network: nn.Module, device: torch.device, traced: bool) -> "Runtime":
        table = Tabulated(network).to(device).eval()
        if not traced:
            return cls(table, device, eager, (), 1_024 if device.type == "cuda" else 64)
        if device.type == "cuda":
            return cls(table, device, cuda_graph, (1, 64, 1_024, 4_096), 1_024)
        return cls(table, device, onnx_runtime, (1, 16, 64), 64, torch.get_num_threads())

    @property
    def is_instant(self) -> bool:
        """Whether one window takes a fraction of a millisecond, with no device that might hang."""
        return self.prepare is onnx_runtime and 1 in self._runs

    def _sizes(self, count: int, exact: bool) -> list[int]:
        largest = self.exact_tile if exact or not self.tiles else self.tiles[-1]
        whole, rest = divmod(count, largest)
        if exact:
            return [largest] * (whole + bool(rest))
        # Two of a smaller tile are cheaper than one that is mostly padding.
        size = next((tile for tile in self.tiles if rest <= 2 * tile), rest)
        return [largest] * whole + [size] * (-(-rest // size) if rest else 0)

    def _run(self, windows: Floats, size: int) -> Floats:
        if (count := len(windows)) < size:
            windows = np.concatenate([windows, np.zeros((size - count, *windows.shape[1:]), np.float32)])
        return self._runs[size](windows)[:count]

    def __call__(self, windows: Floats, exact: bool) -> Floats:
        sizes = self._sizes(max(len(windows), 1), exact)
        for size in set(sizes) - self._runs.keys():
            self._runs[size] = self.prepare(self.network, (size, *windows.shape[1:]), self.device)
        if len(sizes) == 1:
            return self._run(windows, sizes[0])
        if self.threads > 1:
            self._pool = self._pool or ThreadPoolExecutor(self.threads, "tiles")
        parts = np.split(windows, np.cumsum(sizes[:-1]))
        return np.concatenate(list((self._pool.map if self._pool else map)(self._run, parts, sizes)))
