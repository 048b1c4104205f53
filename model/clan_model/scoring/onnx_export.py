"""Records a network as an ONNX graph for one shape of batch, so that no layer is written a second time.

Torch's own exporter takes over ten seconds for each graph, which is too long at every start.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from clan_model.scoring.onnx_graph import Graph
from clan_model.scoring.onnx_operations import NODES, REWRITES

_QUESTIONS = frozenset({"device", "dim", "dtype", "is_cpu", "len", "ndim", "shape"})
"""Their answers are the same for every batch of one shape."""


class _Recorder(TorchFunctionMode):
    """Sees each torch call of its own thread. What does not depend on the input is only computed."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self._graph = graph

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        graph, kwargs = self._graph, kwargs or {}
        is_property = func.__name__ == "__get__"
        name = (func.__self__ if is_property else func).__name__.strip("_")
        if name in _QUESTIONS or not graph.depends_on_input([*args, *kwargs.values()]):
            return func(*args, **kwargs)
        if name in REWRITES:
            with self:
                return REWRITES[name](*args, **kwargs)
        if name not in NODES:
            raise NotImplementedError(f"torch's {name!r} has no entry in clan_model.scoring.onnx_operations")
        args = [each.to_dense() if isinstance(each, Tensor) and each.is_mkldnn else each for each in args]
        result = func(*args, **kwargs)
        values = NODES[name](graph, result, *args, **kwargs)
        for tensor, value in [(result, values)] if isinstance(values, str) else zip(result, values, strict=True):
            graph.bind(tensor, value)
        return result


def export(network: nn.Module, batch: Tensor) -> bytes:
    """The network gives one tensor. After an operation in place, it may read only what that operation returned."""
    graph = Graph(batch)
    with torch.no_grad(), _Recorder(graph):
        output = network(batch)
    return graph.serialised(output)
