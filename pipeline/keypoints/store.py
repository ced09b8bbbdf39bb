"""Stored descriptors in a model file: small integers, in runs that each belong to one class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.weights import Weights

_STEP = 1 / 40  # of a unit-length descriptor; coarse enough to compress to about four bits
_MAX_DIMENSIONS = 512
MAX_RUNS = 5000


@dataclass(frozen=True)
class DescriptorStore:
    """A run is consecutive descriptors of one class, or of one aspect of an object."""

    descriptors: Floats  # (N, D)
    sizes: Indices  # (runs,), summing to N
    labels: Indices  # (runs,) each run's class

    @classmethod
    def of_runs(cls, runs: Sequence[Floats], labels: Indices) -> Self:
        return cls(np.concatenate(runs), np.array([len(run) for run in runs]), labels)

    @classmethod
    def read(cls, weights: Weights, classes: int) -> Self:
        codes = weights.array("store_codes", (None, None), np.int8)
        sizes = weights.array("store_sizes", (None,), np.int32)
        labels = weights.array("store_labels", sizes.shape, np.int32)
        step = weights.number("store_step")
        if not (
            0 < len(codes) <= _MAX_DIMENSIONS
            and 0 < len(sizes) <= MAX_RUNS
            and sizes.min() > 0
            and sizes.sum(dtype=np.int64) == codes.shape[1]
            and 0 <= labels.min() <= labels.max() < classes
            and 0 < step <= 1
        ):
            raise ModelError("the stored descriptors do not match their classes")
        return cls(np.ascontiguousarray(codes.T) * np.float32(step), sizes, labels)

    def as_weights(self) -> Weights:
        """The store's part of the model file. It is transposed, which compresses better."""
        codes = np.rint(self.descriptors.T / _STEP).clip(-127, 127).astype(np.int8, order="C")
        return Weights(
            {
                "store_codes": codes,
                "store_step": np.array(_STEP),
                "store_sizes": self.sizes.astype(np.int32),
                "store_labels": self.labels.astype(np.int32),
            }
        )

    @property
    def run_of_row(self) -> Indices:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)
