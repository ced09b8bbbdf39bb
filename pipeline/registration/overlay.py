"""Leave out a clock or caption that the camera burns into every picture.

It stays put when the scene moves, and it matches better than any scene does, so it would pull a
fit towards "no movement". It shows as a strip near the top or bottom in which two pictures agree
closely before any alignment. Where the scene itself agrees so, little is lost by leaving it out.
"""

import numpy as np

from nirscene.pipeline.arrays import Indices
from nirscene.pipeline.jit import kernel
from nirscene.pipeline.registration.edges import EdgeField, Edges

_MARGIN = 1 / 6  # of the height, at the top and at the bottom: room for two lines of large text
_STRIP_WIDTH_PX, _STRIP_HEIGHT_PX = 32, 8  # about a word
_MIN_CORRELATION = 0.6


def without_overlay(reference: Edges, moving: EdgeField) -> Edges:
    """`reference`, blanked where it shares an overlay with the full-size edge field `moving`."""
    strips = _matching_strips(reference.full, moving)
    if not len(strips):
        return reference
    kept = Edges(*(field.copy() for field in reference))
    for level, field in enumerate(kept):
        _blank(field, strips, 1 << level)
    return kept


@kernel
def _matching_strips(reference: EdgeField, moving: EdgeField) -> Indices:
    """(N, 2): the left and top of each."""
    height, width = min(len(reference), len(moving)), min(reference.shape[1], moving.shape[1])
    rows = int(_MARGIN * height / _STRIP_HEIGHT_PX)
    strips, count = np.empty((2 * rows * (width // _STRIP_WIDTH_PX + 1), 2), np.int64), 0
    first, second = reference.reshape(len(reference), -1), moving.reshape(len(moving), -1)
    for row in range(-rows, rows):
        top = row * _STRIP_HEIGHT_PX % height
        for left in range(0, width, _STRIP_WIDTH_PX):
            start, stop = 2 * left, 2 * min(width, left + _STRIP_WIDTH_PX)
            shared = own = other = np.int32(0)
            for y in range(top, top + _STRIP_HEIGHT_PX):
                these, those = first[y, start:stop], second[y, start:stop]
                for i in range(len(these)):
                    a, b = np.int32(these[i]), np.int32(those[i])
                    shared = np.int32(shared + a * b)
                    own, other = np.int32(own + a * a), np.int32(other + b * b)
            if shared > _MIN_CORRELATION * np.sqrt(np.float64(own) * other):
                strips[count] = left, top
                count += 1
    return strips[:count]


@kernel
def _blank(field: EdgeField, strips: Indices, reduction: int) -> None:
    """Zero the strips in `field`, which is `reduction` times smaller than full size."""
    rows = field.reshape(len(field), -1)
    for i in range(len(strips)):
        left, top = strips[i]
        right, bottom = left + _STRIP_WIDTH_PX, top + _STRIP_HEIGHT_PX
        # One more row on each side, as far as an edge reaches.
        for y in range(max(0, top // reduction - 1), min(len(rows), bottom // reduction + 1)):
            strip = rows[y, 2 * (left // reduction) : 2 * (right // reduction)]
            for x in range(len(strip)):
                strip[x] = 0
