"""Each torch operation that the default networks use, in ONNX's terms.

Both tables go by the operation's name without its outer underscores, so `relu`, `relu_` and `F.relu` are one entry.
An entry takes the arguments that the networks pass, and any other raises a TypeError.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from clan_model.scoring.onnx_graph import Graph

_VECTOR_FLOATS = 4
"""ONNX Runtime's reductions take this many numbers at a time, from the first aligned address on."""


def _unfold(x: Tensor, axis: int, size: int, step: int) -> Tensor:
    *others, length = x.shape
    assert axis == len(others)
    piece = math.gcd(length, size, step)  # Whole pieces are copied many times quicker than single numbers.
    index = [[(start + at) // piece for at in range(0, size, piece)] for start in range(0, length - size + 1, step)]
    return x.reshape(*others, -1, piece)[..., torch.tensor(index).flatten(), :].reshape(*others, len(index), size)


def _atan2(y: Tensor, x: Tensor) -> Tensor:
    x = torch.where(x == 0, 1e-20, x)
    angle = (y / x).atan()
    return torch.where(x < 0, torch.where(y >= 0, angle + math.pi, angle - math.pi), angle)


def _lerp(start: Tensor, end: Tensor, weight: Tensor) -> Tensor:
    """From the nearer end, as torch does, so that both ends are exact."""
    span = end - start
    return torch.where(weight < 0.5, start + weight * span, end - span * (1 - weight))


def _searchsorted(levels: Tensor, x: Tensor, right: bool) -> Tensor:
    assert right
    return (levels.unsqueeze(-2) <= x.unsqueeze(-1)).long().sum(-1)


def _dropout(x: Tensor, p: float, training: bool, inplace: bool) -> Tensor:
    assert not training
    return x


REWRITES: dict[str, Callable[..., Any]] = {
    "atan2": _atan2,
    "contiguous": lambda x: x,
    "copysign": lambda x, sign: torch.where(sign < 0, -x.abs(), x.abs()),
    "dropout": _dropout,
    "lerp": _lerp,
    "log1p": lambda x: (x + 1).log(),
    "max": lambda x, axis: (x.amax(axis), x.argmax(axis)),
    "rsqrt": lambda x: torch.ones(()) / x.sqrt(),
    "rsub": lambda x, number: torch.tensor(number, dtype=x.dtype) - x,
    "searchsorted": _searchsorted,
    "silu": lambda x, inplace: x * x.sigmoid(),
    "sort": lambda x: x.topk(x.shape[-1], largest=False),
    "square": lambda x: x * x,
    "stack": lambda parts, axis: torch.cat([part.unsqueeze(axis) for part in parts], axis),
    "to_dense": lambda x: x,
    "to_mkldnn": lambda x: x,
    "unbind": lambda x, axis: tuple(x.select(axis, at) for at in range(x.shape[axis])),
    "unfold": _unfold,
}
"""Operations that ONNX lacks or leaves undefined at 0, as other torch operations."""


def _unary(operator: str, graph: Graph, result: Tensor, x: Tensor, inplace: bool = False) -> str:
    return graph.add(operator, x)


def _binary(operator: str, graph: Graph, result: Tensor, left: Tensor, right: Tensor | float) -> str:
    dtype = torch.result_type(left, right) if result.dtype == torch.bool else result.dtype
    return graph.add(operator, graph.cast(left, dtype), graph.cast(right, dtype))


def _remainder(graph: Graph, result: Tensor, x: Tensor, divisor: float) -> str:
    """ONNX's `Mod` takes the divisor's sign, as torch does, only for integers."""
    by = graph.cast(divisor, x.dtype)
    if not x.is_floating_point():
        return graph.add("Mod", x, by)
    return graph.add("Sub", x, graph.add("Mul", graph.add("Floor", graph.add("Div", x, by)), by))


def _where(graph: Graph, result: Tensor, condition: Tensor, then: Tensor | float, otherwise: Tensor | float) -> str:
    return graph.add("Where", condition, graph.cast(then, result.dtype), graph.cast(otherwise, result.dtype))


def _reduce(operator: str, graph: Graph, result: Tensor, x: Tensor, axis: int, keepdim: bool = False) -> str:
    return graph.add(operator, x, [axis], keepdims=keepdim)


def _sum(graph: Graph, result: Tensor, x: Tensor, axis: int, keepdim: bool = False) -> str:
    """Along the last axis, ONNX Runtime orders a sum by where the row lies in memory. A product does not."""
    if axis not in (-1, x.ndim - 1) or not x.is_floating_point():
        return _reduce("ReduceSum", graph, result, x, axis, keepdim)
    total = graph.add("MatMul", x, torch.ones(x.shape[-1], 1))
    return total if keepdim else graph.add("Squeeze", total, [-1])


def _mean(graph: Graph, result: Tensor, x: Tensor, axis: int, keepdim: bool = False) -> str:
    """The order of its sum depends on a window's place in the batch, unless each window fills whole vectors."""
    if axis not in (-1, x.ndim - 1) or x[0].numel() % _VECTOR_FLOATS == 0:
        return _reduce("ReduceMean", graph, result, x, axis, keepdim)
    return graph.add("Div", _sum(graph, result, x, axis, keepdim), graph.cast(x.shape[-1], x.dtype))


def _normalize(graph: Graph, result: Tensor, x: Tensor, p: float, dim: int, eps: float, out: None) -> str:
    norm = graph.add({1.0: "ReduceL1", 2.0: "ReduceL2"}[p], x, [dim], keepdims=True)
    return graph.add("Div", x, graph.add("Clip", norm, graph.cast(eps, x.dtype)))


def _linear(graph: Graph, result: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> str:
    if bias is not None and x.ndim == 2:
        return graph.add("Gemm", x, weight, bias, transB=True)
    product = graph.add("MatMul", x, weight.T)
    return product if bias is None else graph.add("Add", bias, product)


def _layer_norm(
    graph: Graph, result: Tensor, x: Tensor, shape: Sequence[int], weight: Tensor, bias: Tensor, eps: float
) -> str:
    return graph.add("LayerNormalization", x, weight, bias, axis=-len(shape), epsilon=eps)


def _topk(graph: Graph, result: Sequence[Tensor], x: Tensor, count: int, largest: bool) -> list[str]:
    return graph.add_with_outputs(2, "TopK", x, [count], largest=largest)


def _reshape(graph: Graph, result: Tensor, x: Tensor, *_: object) -> str:
    return graph.add("Reshape", x, list(result.shape))


def _transpose(graph: Graph, result: Tensor, x: Tensor, first: int, second: int) -> str:
    order = list(range(x.ndim))
    order[first], order[second] = order[second], order[first]
    return graph.add("Transpose", x, perm=order)


def _pad(graph: Graph, result: Tensor, x: Tensor, pad: Sequence[int], mode: str, value: None) -> str:
    """Torch lists the amounts before and after each axis, from the last axis back."""
    assert mode == "constant" and value is None
    axes = [-1 - at for at in range(len(pad) // 2)]
    return graph.add("Pad", x, [*pad[::2], *pad[1::2]], "", axes)


def _getitem(graph: Graph, result: Tensor, x: Tensor, index: Any) -> str:
    """Takes slices, integers, `None`, `...`, and at most one tensor of indices."""
    parts = list(index) if isinstance(index, tuple) else [index]
    tensors = sum(isinstance(part, Tensor) for part in parts)
    assert not tensors or (tensors == 1 and not any(isinstance(part, int) for part in parts))
    unnamed_axes = x.ndim - sum(part is not None and part is not ... for part in parts)
    name, axis = graph.name(x), 0
    for part in parts:
        if part is ...:
            axis += unnamed_axes
        elif part is None:
            name = graph.add("Unsqueeze", name, [axis])
            axis += 1
        elif isinstance(part, slice):
            if part != slice(None):
                start, stop = part.start or 0, max(x.shape) if part.stop is None else part.stop
                name = graph.add("Slice", name, [start], [stop], [axis], [part.step or 1])
            axis += 1
        else:
            rows = torch.as_tensor(part)
            name = graph.add("Gather", name, rows, axis=axis)
            axis += rows.ndim
    return name


_UNARY = {
    "abs": "Abs",
    "atan": "Atan",
    "cos": "Cos",
    "floor": "Floor",
    "invert": "Not",
    "isnan": "IsNaN",
    "log": "Log",
    "neg": "Neg",
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "sign": "Sign",
    "sin": "Sin",
    "sqrt": "Sqrt",
}
_BINARY = {
    "add": "Add",
    "div": "Div",
    "eq": "Equal",
    "ge": "GreaterOrEqual",
    "gt": "Greater",
    "le": "LessOrEqual",
    "lt": "Less",
    "matmul": "MatMul",
    "mul": "Mul",
    "pow": "Pow",
    "sub": "Sub",
}
_REDUCTIONS = {"amax": "ReduceMax", "amin": "ReduceMin"}

NODES: dict[str, Callable[..., str | list[str]]] = {
    **{name: partial(_unary, operator) for name, operator in _UNARY.items()},
    **{name: partial(_binary, operator) for name, operator in _BINARY.items()},
    **{name: partial(_reduce, operator) for name, operator in _REDUCTIONS.items()},
    **dict.fromkeys(("flatten", "reshape", "unflatten", "unsqueeze"), _reshape),
    "argmax": lambda graph, result, x, axis: graph.add("ArgMax", x, axis=axis, keepdims=False),
    "argmin": lambda graph, result, x, axis: graph.add("ArgMin", x, axis=axis, keepdims=False),
    "cat": lambda graph, result, parts, axis: graph.add("Concat", *(x for x in parts if x.numel()), axis=axis),
    "clamp_max": lambda graph, result, x, most: graph.add("Clip", x, "", graph.cast(most, x.dtype)),
    "clamp_min": lambda graph, result, x, least: graph.add("Clip", x, graph.cast(least, x.dtype)),
    "expand": lambda graph, result, x, *shape: graph.add("Expand", x, list(result.shape)),
    "gather": lambda graph, result, x, axis, index: graph.add("GatherElements", x, index, axis=axis),
    "getitem": _getitem,
    "layer_norm": _layer_norm,
    "linear": _linear,
    "long": lambda graph, result, x: graph.cast(x, result.dtype),
    "mean": _mean,
    "normalize": _normalize,
    "pad": _pad,
    "permute": lambda graph, result, x, *order: graph.add("Transpose", x, perm=order),
    "remainder": _remainder,
    "select": lambda graph, result, x, axis, at: graph.add("Gather", x, torch.tensor(at), axis=axis),
    "softmax": lambda graph, result, x, axis: graph.add("Softmax", x, axis=axis),
    "sum": _sum,
    "to": lambda graph, result, x, dtype: graph.cast(x, dtype),
    "topk": _topk,
    "transpose": _transpose,
    "where": _where,
}
"""Each takes the graph, torch's result and the operation's arguments. It adds nodes, and names their result."""
