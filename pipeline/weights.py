"""What a model has learned: named arrays and ONNX graphs, handed out only once checked.

Each stage has a frozen class for its own part of the model file, and only that class knows the
stored names. Its `read(weights)` checks and returns the part, and `as_weights()` is the inverse.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nirscene.pipeline.arrays import quantise
from nirscene.pipeline.errors import ModelError


@dataclass(frozen=True)
class Weights:
    """Arrays and graphs by name. `a | b` holds those of both."""

    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    graphs: dict[str, bytes] = field(default_factory=dict)

    def __or__(self, other: "Weights") -> "Weights":
        return Weights(self.arrays | other.arrays, self.graphs | other.graphs)

    def as_part(self, part: str) -> "Weights":
        """The same arrays and graphs, named `PART.NAME`, to be stored beside other parts."""
        return Weights(
            {f"{part}.{name}": array for name, array in self.arrays.items()},
            {f"{part}.{name}": graph for name, graph in self.graphs.items()},
        )

    def part(self, part: str) -> "Weights":
        """The inverse of `as_part`: whatever is named `PART.NAME`, under its own name."""
        start = f"{part}."
        return Weights(
            {n.removeprefix(start): a for n, a in self.arrays.items() if n.startswith(start)},
            {n.removeprefix(start): g for n, g in self.graphs.items() if n.startswith(start)},
        )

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

    @classmethod
    def of_rows(cls, name: str, rows: NDArray[Any]) -> "Weights":
        """Store an array as 8-bit codes with a scale for each row. `rows` reads it back."""
        codes, scales = quantise(rows)
        return cls({name: codes, f"{name}_scales": scales.ravel()})

    def rows(self, name: str, dimensions: int = 2) -> NDArray[Any]:
        """The float32 array with that many dimensions that `of_rows` stored."""
        codes = self.array(name, (None,) * dimensions, np.int8)
        scales = self.array(f"{name}_scales", (len(codes),))
        return np.asarray(codes * scales.reshape(-1, *[1] * (dimensions - 1)))

    def number(self, name: str) -> float:
        return float(self.array(name, (), np.float64))

    def graph(self, name: str) -> bytes:
        if name not in self.graphs:
            raise ModelError(f"the graph '{name}' is missing")
        return self.graphs[name]
