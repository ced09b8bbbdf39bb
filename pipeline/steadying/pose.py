"""Where a camera points now, compared with where it pointed when its model was taught."""

from dataclasses import dataclass

import cv2
import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.settings import Region
from nirscene.pipeline.view import Size, compose, inverse, scaling, transform_points


@dataclass(frozen=True, eq=False)
class Pose:
    """A camera's aim. It holds at any resolution, but only for the model that gave it."""

    size: Size  # of the model's reference
    matrix: Floats | None = None  # (2, 3) taught pixel -> pixel now, at `size`; None: as taught
    moved: bool = False  # turned too far to be steadied

    def matrix_for(self, width: int, height: int) -> Floats | None:
        """`matrix` for pictures of that size."""
        if self.matrix is None:
            return None
        enlarge = scaling(self.size, (0, 0, width, height))
        return compose(enlarge, compose(self.matrix, inverse(enlarge)))

    def region_now(self, taught: Region | None) -> Region:
        """The rectangle of today's picture that holds a taught region (None: the whole view)."""
        taught = taught or Region()
        corners = np.clip(self._corners_now(taught), 0, 1)
        (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
        if self.matrix is None or left >= right or top >= bottom:
            return taught
        return Region(left=left, top=top, right=right, bottom=bottom)

    def share_in_sight(self, taught: Region | None) -> float:
        """How much of a taught region (None: the whole view) today's picture still shows."""
        outline = self._corners_now(taught or Region()).astype(np.float32)
        return cv2.contourArea(np.clip(outline, 0, 1)) / max(cv2.contourArea(outline), 1e-12)

    def _corners_now(self, region: Region) -> Floats:
        """(4, 2) in fractions of the frame."""
        xs = region.left, region.right, region.right, region.left
        ys = region.top, region.top, region.bottom, region.bottom
        corners: Floats = np.column_stack([xs, ys])
        if self.matrix is not None:
            corners = (transform_points(self.matrix, corners * self.size - 0.5) + 0.5) / self.size
        return corners
