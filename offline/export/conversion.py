"""Networks other than the default: any of timm's, converted by torch, or an ONNX file."""

import logging
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from nirscene.pipeline.errors import InputError, NirsceneError


@cache
def convert_timm(name: str, side_px: int, *, maps: bool) -> tuple[bytes, Any, Any]:
    """Download `name` from Hugging Face; returns its graph, and its input's mean and deviation.

    With `maps`, the outputs are the feature maps of its last two stages, if it gives them.
    Otherwise the one output is the vector that its own classifier would read.
    """
    try:
        import timm
        import torch
    except ImportError as error:
        raise NirsceneError(
            f"converting {name} needs the 'fused' extra ({error}): run pip install '.[fused]' in "
            "the checkout, or set network.name to an ONNX file"
        ) from None
    try:
        model = timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0, exportable=True)
    except Exception as error:  # the hub, its HTTP client and timm each have their own
        raise InputError(f"cannot get the network {name} from Hugging Face: {error}") from None

    class Outputs(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, picture: Any) -> Any:
            if not maps or not hasattr(model, "forward_intermediates"):
                return self.model(picture)
            return tuple(self.model.forward_intermediates(picture)[1][-2:])

    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            example = (torch.zeros(1, 3, side_px, side_px),)
            program = torch.onnx.export(Outputs().eval(), example, dynamo=True, verbose=False)
    except Exception as error:
        raise InputError(f"{name} cannot be converted at {side_px} pixels: {error}") from None
    config = model.pretrained_cfg
    return _without_notes(program.model_proto), config["mean"], config["std"]


def read_onnx(path: Path) -> bytes:
    """The graph in a file, as one piece."""
    try:
        return _without_notes(onnx.load(path))  # also takes in weights stored beside the file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (DecodeError, ValueError, onnx.checker.ValidationError) as error:
        raise InputError(f"{path}: not a usable ONNX file ({error})") from None


def _without_notes(model: onnx.ModelProto) -> bytes:
    """Exporters note stack traces, and with them the paths of the machine that they ran on."""
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    content: bytes = model.SerializeToString()
    return content
