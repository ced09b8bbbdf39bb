"""The PCA that shortens keypoint descriptors, as a model file holds it."""

from dataclasses import dataclass
from typing import Self

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.keypoints.histograms import DIMENSIONS
from nirscene.pipeline.weights import Weights


@dataclass(frozen=True)
class Reduction:
    """descriptor = Σ over bands of (histogram · that band's axes) + offset."""

    axes: Floats  # (bands, dimensions, 128)
    offset: Floats  # (dimensions,)

    @classmethod
    def read(cls, weights: Weights, bands: int) -> Self | None:
        """For descriptors of that many bands. None if the model keeps them at full length."""
        if "reduction_axes" not in weights.arrays:
            return None
        axes = weights.array("reduction_axes", (None, None, DIMENSIONS))
        if len(axes) != bands or not 0 < axes.shape[1] <= bands * DIMENSIONS:
            raise ModelError("the descriptors' reduction does not match their bands")
        return cls(axes, weights.array("reduction_offset", (axes.shape[1],)))

    def as_weights(self) -> Weights:
        return Weights({"reduction_axes": self.axes, "reduction_offset": self.offset})
