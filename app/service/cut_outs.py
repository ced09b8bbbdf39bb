"""Pictures of a camera's pair as it would be with the camera aimed as its regions were drawn."""

import numpy as np

from nirscene.device.captured import CapturedPair
from nirscene.pipeline.model import Model
from nirscene.pipeline.pair import MIN_SIDE_PX, Pair
from nirscene.pipeline.settings import Region
from nirscene.pipeline.steadying import Pose
from nirscene.pipeline.view import Size, compose, fit_within, make_view, warp

_CUT_OUT_PX = 320  # the long side, at most; a model of regions looks at less


def cut_out(pair: CapturedPair, region: Region | None, pose: Pose | None) -> Pair:
    """One region, with its halves aligned: what is kept as an example, or in the journal."""

    def size_for(width: int, height: int) -> Size:
        width, height = fit_within(width, height, min(_CUT_OUT_PX, max(width, height)))
        return max(width, MIN_SIDE_PX), max(height, MIN_SIDE_PX)

    knock = pose.matrix_for(*pair.rgb.shape[1::-1]) if pose else None
    view = make_view(pair.pixels, pair.matrix, region, size_for, knock)
    return Pair(view.rgb, view.nir)


def for_examples(model: Model) -> Model:
    """The model that judges what its recogniser keeps: for one with regions, cut-outs."""
    return model.with_regions({}) if model.settings.regions else model


def steadied(pair: CapturedPair, pose: Pose | None) -> Pair:
    """The whole frame, with its halves aligned. Regions lie on it where they were drawn."""
    height, width = pair.rgb.shape[:2]
    whole, size = (0, 0, width, height), (width, height)
    knock = pose.matrix_for(*size) if pose else None
    rgb = pair.rgb if knock is None else warp(pair.rgb, knock, whole, size)
    if pair.nir is None:
        return Pair(rgb, None)
    to_nir = pair.pixels.nominal_matrix() if pair.matrix is None else pair.matrix
    to_nir = compose(to_nir, np.eye(2, 3) if knock is None else knock)
    return Pair(rgb, warp(pair.nir, to_nir, whole, size))
