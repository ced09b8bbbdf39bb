"""Run a model's ONNX graphs, after checking that they are plain arithmetic."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import onnxruntime
from google.protobuf import empty_pb2, message, unknown_fields

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.errors import ModelError

# Numbers from onnx.proto: not importing `onnx` starts every command 0.5 s sooner, in 10 MB less.
_MODEL_GRAPH, _MODEL_FUNCTIONS = 7, 25
_GRAPH_NODE, _GRAPH_INITIALIZER, _GRAPH_SPARSE_INITIALIZER = 1, 5, 15
_NODE_ATTRIBUTE, _NODE_DOMAIN = 5, 7
_ATTRIBUTE_TENSORS, _ATTRIBUTE_GRAPHS_OR_SPARSE = (5, 10), (6, 11, 22, 23)
_TENSOR_EXTERNAL_DATA = 13


class Graph:
    """A loaded graph. It keeps no state, so threads may share it."""

    def __init__(self, content: bytes, threads: int = 1) -> None:
        check_graph(content)
        self.content = content  # onnxruntime's session keeps it alive anyway
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_cpu_mem_arena = False  # it costs 26 MB for three `fused` models
        options.log_severity_level = 4  # failures come back as exceptions
        options.add_session_config_entry("session.load_model_format", "ONNX")
        # Spinning between two frames would keep a Pi's cores busy and hot.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._session = onnxruntime.InferenceSession(
                content, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
            self.input_shapes: dict[str, list[Any]] = {
                entry.name: entry.shape for entry in self._session.get_inputs()
            }
            self._outputs = [entry.name for entry in self._session.get_outputs()]
        except Exception as error:  # onnxruntime's exceptions share no other base
            raise ModelError(f"an ONNX graph cannot be loaded: {error}") from None

    def run(self, inputs: dict[str, Floats]) -> dict[str, Floats]:
        """Every output, by name. Inputs that the graph does not take are ignored."""
        try:
            feed = {name: inputs[name] for name in self.input_shapes}
            outputs = zip(self._outputs, self._session.run(self._outputs, feed), strict=True)
            return {name: np.asarray(value, np.float32) for name, value in outputs}
        except Exception as error:
            raise ModelError(f"an ONNX graph failed: {error}") from None


_shared: WeakValueDictionary[tuple[bytes, int], Graph] = WeakValueDictionary()


def shared_graph(content: bytes, threads: int) -> Graph:
    """One loaded copy for all the models that hold the same graph, kept while any of them is."""
    key = content, threads
    return _shared.get(key) or _shared.setdefault(key, Graph(content, threads))


def shared_content(content: bytes, threads: int) -> bytes:
    """The equal bytes that `shared_graph` already holds, if any, so that `content` can be freed."""
    graph = _shared.get((content, threads))
    return content if graph is None else graph.content


def check_graph(content: bytes) -> None:
    """Refuse what could read another file (external data, custom operators) or loop for ever."""
    try:
        graphs = list(_fields(content, _MODEL_GRAPH))
        nodes = [node for graph in graphs for node in _fields(graph, _GRAPH_NODE)]
        attributes = [entry for node in nodes for entry in _fields(node, _NODE_ATTRIBUTE)]
        tensors = [tensor for graph in graphs for tensor in _fields(graph, _GRAPH_INITIALIZER)]
        tensors += [t for entry in attributes for t in _fields(entry, *_ATTRIBUTE_TENSORS)]
        refusals = {
            "refers to another file": _any_has(tensors, _TENSOR_EXTERNAL_DATA),
            "uses operators outside the ONNX standard": any(
                name not in (b"", b"ai.onnx") for n in nodes for name in _fields(n, _NODE_DOMAIN)
            ),
            "holds loops, branches, functions or sparse tensors": (
                _any_has([content], _MODEL_FUNCTIONS)
                or _any_has(graphs, _GRAPH_SPARSE_INITIALIZER)
                or _any_has(attributes, *_ATTRIBUTE_GRAPHS_OR_SPARSE)
            ),
        }
    except (message.DecodeError, TypeError):
        raise ModelError("an ONNX graph is damaged") from None
    for cause, found in refusals.items():
        if found:
            raise ModelError(f"an ONNX graph {cause}, which is not allowed")


def _fields(content: bytes, *numbers: int) -> Iterator[Any]:
    parsed = empty_pb2.Empty.FromString(content)
    return (f.data for f in unknown_fields.UnknownFieldSet(parsed) if f.field_number in numbers)


def _any_has(contents: list[bytes], *numbers: int) -> bool:
    return any(True for content in contents for _ in _fields(content, *numbers))
