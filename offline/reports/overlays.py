"""Pictures of one view: false colour, evidence and attention. All are (H, W, 3) uint8 R G B."""

from typing import cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import WIDTH, XY, Bytes, Floats, Indices
from nirscene.pipeline.pair import as_grey, as_rgb
from nirscene.pipeline.result import Explanation
from nirscene.pipeline.view import fit_within, scaling, transform_points

_SUBPIXEL_BITS = 3
_OUTLINE = (255, 214, 10)
# Orange and blue, which colour-blind people can tell apart too.
FOR_ANSWER, FOR_RUNNER_UP = (255, 120, 0), (0, 110, 255)
MOST_OPAQUE = 0.65  # so that the picture stays visible under the strongest evidence
_FAINTEST_SCALE = 0.02  # log odds a tile: a map that holds less than this is drawn faint


def false_colour(rgb: Bytes, nir: Bytes) -> Bytes:
    """NIR, red and green shown as red, green and blue: living leaves turn red."""
    return np.dstack([cv2.resize(nir, rgb.shape[1::-1]), rgb[..., 0], rgb[..., 1]])


def evidence_scale(explanation: Explanation) -> float:
    """The log odds a tile that `evidence_picture` draws in full colour."""
    return max(float(np.abs(explanation.evidence).max()), _FAINTEST_SCALE)


def evidence_picture(explanation: Explanation, long_side_px: int = 640) -> Bytes:
    """The view in grey: orange where it spoke for the answer, and blue for the runner-up."""
    grey = _grey_picture(explanation, long_side_px)
    strength = cv2.resize(explanation.evidence / evidence_scale(explanation), grey.shape[1::-1])
    tint = np.where(strength[..., None] > 0, FOR_ANSWER, FOR_RUNNER_UP)
    opacity = MOST_OPAQUE * np.abs(strength)[..., None]
    picture: Bytes = (grey + opacity * (tint - grey)).round().astype(np.uint8)
    return _with_outline(picture, explanation)


def entropy_overlay(explanation: Explanation, long_side_px: int = 640) -> Bytes:
    """Every candidate patch, from blue (says most about the class) to red (says least)."""
    return _draw(explanation, np.arange(len(explanation.frames)), long_side_px)


def attention_overlay(explanation: Explanation, long_side_px: int = 640) -> Bytes:
    """The attended patches alone, coloured the same way, and the object's outline if it has one."""
    return _with_outline(_draw(explanation, explanation.attended, long_side_px), explanation)


def draw_outline(picture: Bytes, polygon: Floats) -> Bytes:
    """Draw (M, 2) points (x, y) on the picture itself, and return it."""
    width_px = max(2, round(max(picture.shape) / 213))
    cv2.polylines(
        picture, [polygon.round().astype(np.int32)], True, _OUTLINE, width_px, cv2.LINE_AA
    )
    return picture


def _grey_picture(explanation: Explanation, long_side_px: int) -> Bytes:
    size = fit_within(*explanation.view.size, long_side_px)
    grey = cv2.resize(as_grey(explanation.picture), size, interpolation=cv2.INTER_CUBIC)
    return as_rgb(cast(Bytes, grey))


def _with_outline(picture: Bytes, explanation: Explanation) -> Bytes:
    if explanation.outline is not None:
        zoom = scaling(explanation.view.size, (0, 0, picture.shape[1], picture.shape[0]))
        draw_outline(picture, transform_points(zoom, explanation.outline))
    return picture


def _draw(explanation: Explanation, shown: Indices, long_side_px: int) -> Bytes:
    view, bits = explanation.view, explanation.entropy_bits
    picture = cast(Bytes, cv2.convertScaleAbs(_grey_picture(explanation, long_side_px), alpha=0.75))
    size = picture.shape[1], picture.shape[0]
    if not len(shown):
        return picture
    shades = 20 + 215 * (bits[shown] - bits.min()) / max(float(np.ptp(bits)), 1e-6)
    colours = cv2.applyColorMap(shades.astype(np.uint8)[None], cv2.COLORMAP_TURBO)[0, :, ::-1]
    frames, fine = explanation.frames[shown], 1 << _SUBPIXEL_BITS
    centres = transform_points(scaling(view.size, (0, 0, *size)), frames[:, XY]) * fine
    radii = np.sqrt(frames[:, WIDTH]) * 0.28 * size[0] / view.size[0] * fine
    for (x, y), radius, colour in zip(centres.tolist(), radii, colours.tolist(), strict=True):
        centre = round(x), round(y)
        cv2.circle(picture, centre, round(radius), colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return picture
