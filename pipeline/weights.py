"""What a model has learned: named arrays and ONNX graphs, handed out only once checked."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nirscene.pipeline.errors import ModelError


@dataclass(frozen=True)
class Weights:
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    graphs: dict[str, bytes] = field(default_factory=dict)

    def __or__(self, other: "Weights") -> "Weights":
        return Weights(self.arrays | other.arrays, self.graphs | other.graphs)

    def array(
        self, name: str, shape: tuple[int | None, ...], dtype: DTypeLike = np.float32
    ) -> NDArray[Any]:
        """A finite copy of that shape (None: any length). Kernels trust what this returns."""
        if name not in self.arrays:
            raise ModelError(f"the array '{name}' is missing")
        stored = self.arrays[name]
        fits = stored.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, stored.shape, strict=True)
        )
        if not fits or not np.can_cast(stored.dtype, dtype, "same_kind"):
            raise ModelError(f"the array '{name}' is {stored.dtype}{stored.shape}, not {shape}")
        with np.errstate(over="ignore"):
            converted = np.array(stored, dtype, order="C")
        if not np.isfinite(converted).all():
            raise ModelError(f"the array '{name}' is not finite")
        return converted

    def number(self, name: str) -> float:
        return float(self.array(name, (), np.float64))

    def graph(self, name: str) -> bytes:
        if name not in self.graphs:
            raise ModelError(f"the graph '{name}' is missing")
        return self.graphs[name]
