"""An ONNX graph that is being built, and which of its values each torch tensor stands for."""

from typing import Any

import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor

INPUT = "windows"
_OPSET = 18
_TYPES = {torch.float32: TensorProto.FLOAT, torch.int64: TensorProto.INT64, torch.bool: TensorProto.BOOL}

Operand = str | Tensor | list[int]
"""The name of a value, a tensor, or constant integers such as axes."""


class Graph:
    def __init__(self, batch: Tensor) -> None:
        self._input = helper.make_tensor_value_info(INPUT, _TYPES[batch.dtype], batch.shape)
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._values: dict[int, tuple[str, Tensor]] = {}
        """By `id`. Holding the tensor keeps its `id` from being used again."""
        self.bind(batch, INPUT)

    def bind(self, tensor: Tensor, name: str) -> None:
        self._values[id(tensor)] = name, tensor

    def depends_on_input(self, value: object) -> bool:
        if isinstance(value, list | tuple):
            return any(map(self.depends_on_input, value))
        return id(value) in self._values

    def name(self, operand: Operand) -> str:
        """Whatever does not depend on the input becomes a constant."""
        if isinstance(operand, str):
            return operand
        if id(operand) in self._values:
            return self._values[id(operand)][0]
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(torch.as_tensor(operand).detach().numpy(), name))
        return name

    def cast(self, value: Tensor | float, dtype: torch.dtype) -> str:
        """Torch mixes types in one operation, and ONNX does not."""
        if not isinstance(value, Tensor) or not self.depends_on_input(value):
            return self.name(torch.as_tensor(value, dtype=dtype))
        return self.name(value) if value.dtype == dtype else self.add("Cast", value, to=_TYPES[dtype])

    def add(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        """Adds a node, and names its output."""
        return self.add_with_outputs(1, operator, *operands, **attributes)[0]

    def add_with_outputs(self, count: int, operator: str, *operands: Operand, **attributes: Any) -> list[str]:
        outputs = [f"{operator}_{len(self._nodes)}_{at}" for at in range(count)]
        self._nodes.append(helper.make_node(operator, [self.name(each) for each in operands], outputs, **attributes))
        return outputs

    def serialised(self, output: Tensor) -> bytes:
        """A model with the nodes that `output` needs."""
        result = helper.make_tensor_value_info(self.name(output), _TYPES[output.dtype], output.shape)
        needed, nodes = {result.name}, []
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        constants = [constant for constant in self._constants if constant.name in needed]
        graph = helper.make_graph(nodes[::-1], "network", [self._input], [result], constants)
        model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", _OPSET)])
        return bytes(model.SerializeToString())
