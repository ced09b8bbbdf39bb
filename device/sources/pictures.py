"""What sources share in finishing a picture: turning it upright, and knowing darkness."""

from typing import Any, cast

import cv2
import numpy as np

from nirscene.device.captured import CapturedPair, Glance
from nirscene.device.frames import Band
from nirscene.device.settings import RigSettings
from nirscene.device.source import Watch
from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.view import compose, inverse

# Without a filter to wear, a pair costs little, so a change too slow or small to be noticed by
# glances need not wait for long.
FREE_IDLE_S = 30.0
_BLACK_LEVEL = 16  # of 255: a picture whose highlights stay below it shows only noise
_HIGHLIGHT_PERCENTILE = 99.5
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def turned(picture: Bytes, clockwise_degrees: int) -> Bytes:
    if not clockwise_degrees:
        return picture
    return cast(Bytes, cv2.rotate(picture, _TURNS[clockwise_degrees]))


def turned_matrix(matrix: Floats, shape: tuple[int, ...], clockwise_degrees: int) -> Floats:
    """The (2, 3) map between two pictures of `shape`, once both have been `turned`."""
    bottom, right = shape[0] - 1, shape[1] - 1
    turns = {
        0: [[1, 0, 0], [0, 1, 0]],
        90: [[0, -1, bottom], [1, 0, 0]],
        180: [[-1, 0, right], [0, -1, bottom]],
        270: [[0, 1, 0], [-1, 0, right]],
    }
    turn = np.array(turns[clockwise_degrees], float)
    return compose(turn, compose(matrix, inverse(turn)))


def colour_pair(rgb: Bytes, **details: Any) -> CapturedPair:
    """The pair of a camera without NIR. `details` are further fields of `CapturedPair`."""
    if np.percentile(rgb[::4, ::4], _HIGHLIGHT_PERCENTILE) < _BLACK_LEVEL:
        return CapturedPair(np.zeros_like(rgb), dark_bands=(Band.VISIBLE,), **details)
    return CapturedPair(rgb, **details)


def colour_watch(reference: Glance | None, settings: RigSettings) -> Watch:
    """How a camera without a filter is watched."""
    assert reference is not None, "watching begins after a pair"
    return Watch(reference, min(settings.pace.idle_s, FREE_IDLE_S))
