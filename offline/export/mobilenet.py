"""MobileNetV4-small as an ONNX graph, built from timm's weights without torch.

The architecture is that of Qin et al. (2024), `mobilenetv4_conv_small` in timm. Every layer's
width and kernel size are read from the weights; only the strides and activations are known here.
"""

from collections.abc import Mapping
from itertools import count, takewhile

import numpy as np

from nirscene.offline.export.builder import GraphBuilder
from nirscene.pipeline.arrays import Floats

_STAGES = 5
_HALVING_STAGES = range(4)  # the first block of each of these has stride 2
_BATCH_NORM_EPSILON = 1e-5  # torch's default, which timm keeps for this network


def mobilenet_graph(tensors: Mapping[str, Floats], side_px: int) -> bytes:
    """The graph from `picture` (1, 3, side, side) to the feature maps `stride16` and `stride32`.

    Weights are stored in 8 bits, a quarter of their size.
    """
    layers = _Layers(tensors)
    maps = layers.convolve(layers.graph.input("picture", 1, 3, side_px, side_px), "conv_stem", 2)
    after_stage = []
    for stage in range(_STAGES):
        names = takewhile(layers.exists, (f"blocks.{stage}.{block}" for block in count()))
        for block, name in enumerate(names):
            maps = layers.block(maps, name, 2 if block == 0 and stage in _HALVING_STAGES else 1)
        after_stage.append(maps)
    return layers.graph.finish(stride16=after_stage[2], stride32=after_stage[4])


class _Layers:
    def __init__(self, tensors: Mapping[str, Floats]) -> None:
        self.graph, self._tensors = GraphBuilder(), tensors

    def exists(self, name: str) -> bool:
        return any(key.startswith(f"{name}.") for key in self._tensors)

    def block(self, maps: str, name: str, stride: int) -> str:
        """A plain convolution, or a "universal inverted bottleneck" with its optional parts."""
        if self.exists(f"{name}.conv"):
            return self.convolve(maps, f"{name}.conv", stride)
        inner = maps
        if self.exists(f"{name}.dw_start"):
            inner = self.convolve(inner, f"{name}.dw_start.conv", relu=False)
        inner = self.convolve(inner, f"{name}.pw_exp.conv")
        if self.exists(f"{name}.dw_mid"):
            inner = self.convolve(inner, f"{name}.dw_mid.conv", stride)
        inner = self.convolve(inner, f"{name}.pw_proj.conv", relu=False)
        return self.graph.add("Add", inner, maps) if stride == 1 else inner

    def convolve(self, maps: str, name: str, stride: int = 1, *, relu: bool = True) -> str:
        """A convolution, with the batch normalisation that follows it folded in."""
        norm = {"conv_stem": "bn1"}.get(name) or next(
            filter(self.exists, (name.removesuffix("conv") + end for end in ("bn", "bn1")))
        )
        gain, bias, mean, variance = (
            self._tensors[f"{norm}.{part}"]
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = gain / np.sqrt(variance + _BATCH_NORM_EPSILON)
        kernels = self._tensors[f"{name}.weight"] * gain[:, None, None, None]
        depthwise = kernels.shape[1] == 1
        # The depthwise kernels are few and the most sensitive to rounding.
        stored = self.graph.half(kernels) if depthwise else self.graph.quantised(kernels)
        maps = self.graph.add(
            "Conv", maps, stored, bias - mean * gain,
            group=len(kernels) if depthwise else 1,
            pads=[kernels.shape[2] // 2] * 4,
            strides=[stride] * 2,
        )  # fmt: skip
        return self.graph.add("Relu", maps) if relu else maps
