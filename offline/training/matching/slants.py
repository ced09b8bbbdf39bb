"""A view as if taken from a little to one side: one picture of an object stands in for several."""

from dataclasses import replace
from typing import NamedTuple, cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import ANGLE, WIDTH, XY, Bytes, Floats
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.view import View

_MARGIN_PX = 4  # nearer to the view's edge, a keypoint may come from the repeated border


class Slant(NamedTuple):
    """One way to distort a view, as a step to the side would."""

    squeeze: float  # foreshortening: 0.75 is a wall seen from 41° to one side
    degrees: float  # the direction of the squeeze
    zoom: float  # varied, so that the scale space samples other sizes too


SLANTS = Slant(0.75, 0, 1.3), Slant(0.75, 90, 1.15), Slant(0.75, 45, 1.0), Slant(0.75, 135, 1.4)


def describe_slanted(
    describer: Describer, view: View, slant: Slant
) -> tuple[Floats, Floats, Floats]:
    """The frames, descriptors and cues of a slanted copy. Frames are mapped back to `view`."""
    squeeze, degrees, zoom = slant
    turn = cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2]
    linear = zoom * turn.T @ np.diag([squeeze, 1]) @ turn
    size = np.ceil(np.abs(linear) @ view.size).astype(int)
    matrix = np.column_stack([linear, (size - linear @ view.size) / 2])

    def warp(image: Bytes) -> Bytes:
        slanted = cv2.warpAffine(image, matrix, size.tolist(), borderMode=cv2.BORDER_REPLICATE)
        return cast(Bytes, slanted)

    nir = None if view.nir is None else warp(view.nir)
    seen = describer.describe(replace(view, rgb=warp(view.rgb), nir=nir))
    back = np.linalg.inv(np.vstack([matrix, [0, 0, 1]]))
    frames = move_frames(seen.features.frames, back)
    inside = (frames[:, XY] > _MARGIN_PX) & (frames[:, XY] < np.subtract(view.size, _MARGIN_PX))
    kept = inside.all(axis=1)
    return frames[kept], seen.features.descriptors[kept], seen.patches.cues[seen.attended][kept]


def move_frames(frames: Floats, matrix: Floats) -> Floats:
    """Move (N, 4) frames by a (3, 3) homography, turning and zooming each as it does there."""
    projected = frames[:, XY] @ matrix[:, :2].T + matrix[:, 2]
    places = projected[:, :2] / projected[:, 2:]
    local = (matrix[:2, :2] - places[:, :, None] * matrix[2, :2]) / projected[:, 2:, None]
    cos, sin = local[:, 0, 0] + local[:, 1, 1], local[:, 1, 0] - local[:, 0, 1]
    widths = frames[:, WIDTH] * np.hypot(cos, sin) / 2
    angles = frames[:, ANGLE] + np.arctan2(sin, cos)
    return np.column_stack([places, widths, angles]).astype(np.float32)
