"""Write an ONNX graph as a sequence of calls."""

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from nirscene.pipeline.arrays import Floats, quantise

_OPSET, _IR_VERSION = 17, 8  # old enough for every onnxruntime that we support


class GraphBuilder:
    """Values are passed around by name; an array among a node's inputs becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []
        self._inputs: dict[str, ValueInfoProto] = {}

    def input(self, name: str, *shape: int | str) -> str:
        self._inputs[name] = helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        return name

    def add(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"v{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def half(self, values: Floats) -> str:
        """A constant stored in 16 bits; onnxruntime widens it once, on loading."""
        return self.add("Cast", values.astype(np.float16), to=TensorProto.FLOAT)

    def quantised(self, rows: Floats) -> str:
        """A constant stored in 8 bits with a scale for each row, and widened on loading."""
        codes, scales = quantise(rows)
        return self.add("Mul", self.add("Cast", codes, to=TensorProto.FLOAT), scales)

    def unit(self, value: str) -> str:
        """As one row of length one."""
        return self.add("LpNormalization", self.add("Flatten", value, axis=0), axis=1)

    def finish(self, **outputs: str) -> bytes:
        renames = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        graph = helper.make_graph(
            self._nodes + renames,
            "nirscene",
            list(self._inputs.values()),
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self._constants,
        )
        opsets = [helper.make_opsetid("", _OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        content: bytes = model.SerializeToString()
        return content

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        stored = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(stored, f"c{len(self._constants)}"))
        return self._constants[-1].name
