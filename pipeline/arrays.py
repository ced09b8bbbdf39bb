"""Names for the array types that cross module boundaries, and small sums on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs return arrays of unspecified dtype, so the names document more than they enforce.
Bytes = NDArray[Any]  # uint8
Floats = NDArray[Any]  # float32 unless stated
Indices = NDArray[Any]  # a signed integer type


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
