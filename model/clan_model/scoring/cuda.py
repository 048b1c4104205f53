"""Scoring on a GPU: whether torch can run a card, and networks on it as CUDA graphs or call by call."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from clan_model.core.arrays import Floats

_VECTOR_FLOATS, _LEAST_VECTORISED = 4, 128
"""CUDA sums a row of at least 128 numbers four at a time, from the first aligned address on (torch's `Reduce.cuh`)."""
_SUMS = frozenset({"sum", "nansum", "mean", "nanmean", "var", "std", "norm", "normalize"})
_WARM_UP_CALLS = 3
"""Libraries choose their kernels and take their memory on the first calls."""

_turn = threading.Lock()
"""Torch allows one capture in a process, and its precision is the whole process's too."""
_graphs: list[tuple[weakref.ref["CudaGraph"], dict[str, Any]]] = []
"""What each holds. Destroying a graph spoils any capture that is under way, so it goes just before the next one."""


def fault_of(card: torch.device) -> str | None:
    """Torch also lists cards for which it has no kernels, and those that are full. Only running one tells."""
    try:
        ones = torch.ones(2, 2, device=card)
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:
        return str(error).partition("\n")[0]
    return None


class _AlignedSums(TorchFunctionMode):
    """Starts every window at an aligned address before a sum, whose order is then the same all through a batch."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__ in _SUMS:
            x, *rest = args
            size = x.shape[1:].numel()
            if size >= _LEAST_VECTORISED and x.stride(0) % _VECTOR_FLOATS:
                args = F.pad(x.flatten(1), (0, -size % _VECTOR_FLOATS))[:, :size].view(x.shape), *rest
        return func(*args, **kwargs or {})


@contextmanager
def repeatably() -> Iterator[None]:
    """In full float32: TF32, which cuDNN takes unasked and many programs turn on, moves novelty in its third digit."""
    backends: Any = torch.backends
    libraries = backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn
    with _turn, torch.inference_mode(), _AlignedSums():
        before = [library.fp32_precision for library in libraries]
        try:
            for library in libraries:
                library.fp32_precision = "ieee"
            yield
        finally:
            for library, precision in zip(libraries, before, strict=True):
                library.fp32_precision = precision


def cuda_calls(network: nn.Module, shape: tuple[int, ...], card: torch.device) -> Callable[[Floats], Floats]:
    def run(windows: Floats) -> Floats:
        with repeatably():
            table: Floats = network(torch.tensor(windows, device=card)).cpu().numpy()
        return table

    return run


@cache
def _capture_stream(card: torch.device) -> torch.cuda.Stream:
    """Nothing is served on it. A stream for each graph would come round again, since torch has a pool of 32."""
    return torch.cuda.Stream(card)


class CudaGraph:
    """One launch for the whole network, between pinned buffers."""

    def __init__(self, network: nn.Module, shape: tuple[int, ...], card: torch.device) -> None:
        self._network = network  # The graph reads its weights.
        with repeatably(), torch.cuda.device(card):
            _graphs[:] = [(owner, held) for owner, held in _graphs if owner()]
            self._graph, stream = torch.cuda.CUDAGraph(), _capture_stream(card)
            self._given = torch.zeros(shape, device=card)
            _graphs.append((weakref.ref(self), vars(self)))
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                for _ in range(_WARM_UP_CALLS):
                    network(self._given)
            # Graphs of one stream would share cuBLAS's workspace, which torch frees with the first of them to go.
            # Cleared on both sides of the capture, as `torch.compile` does, it lies in this graph's own memory.
            torch._C._cuda_clearCublasWorkspaces()
            try:
                with torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local"):
                    self._table = network(self._given)
            finally:
                torch._C._cuda_clearCublasWorkspaces()
            self._inbox = torch.zeros(shape, pin_memory=True)
            self._outbox: Tensor = torch.zeros(self._table.shape, pin_memory=True)

    def __call__(self, windows: Floats) -> Floats:
        with _turn, torch.inference_mode():
            self._inbox.numpy()[:] = windows
            self._given.copy_(self._inbox, non_blocking=True)
            self._graph.replay()
            return self._outbox.copy_(self._table).numpy().copy()  # This copy waits for the card.
