"""Names for the kinds of array that cross module boundaries, and small sums on them.

mypy refuses one kind in place of another. OpenCV's stubs say only that a result is "integers or
floats", so its results are `cast` where they become ours.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]  # float32 unless stated
Indices = NDArray[np.integer[Any]]  # positions, class numbers and counts
Mask = NDArray[np.bool_]
Image = TypeVar("Image", Bytes, Floats)  # for a function that returns the kind it was given

# The columns of an array of `frames`, which has a row for each patch or keypoint.
XY = slice(0, 2)  # its centre, in pixels
WIDTH = 2  # in pixels
ANGLE = 3  # in radians, from x towards y


def unit_rows(rows: Floats) -> Floats:
    """Scale the last axis to length one; a row of zeros stays so."""
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)
    return scaled


def softmax(logits: Floats) -> Floats:
    """Probabilities along the last axis."""
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: Floats = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities


def entropy_bits(probabilities: Floats) -> Floats:
    """Shannon entropy along the last axis."""
    bits: Floats = -(probabilities * np.log2(np.maximum(probabilities, 1e-12))).sum(axis=-1)
    return bits


def quantise(rows: Floats) -> tuple[NDArray[np.int8], Floats]:
    """8-bit codes, and a scale for each row (each index of the first axis) that restores them."""
    peaks = np.abs(rows).max(axis=tuple(range(1, rows.ndim)), keepdims=True)
    scales = (np.maximum(peaks, 1e-12) / 127).astype(np.float32)
    return np.round(rows / scales).astype(np.int8), scales
