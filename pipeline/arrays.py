"""Names for the kinds of array that cross module boundaries, and small sums on them.

mypy checks `Indices` and `Mask`: it refuses one in place of the other, and floats for either.
It cannot check `Bytes` and `Floats`. OpenCV's stubs say that every result is "integers or floats",
so an exact type would need a cast at each call. Those two names are for the reader.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[Any]  # uint8
Floats = NDArray[Any]  # float32 unless stated
Indices = NDArray[np.integer[Any]]  # positions, class numbers and counts
Mask = NDArray[np.bool_]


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
