"""Made-up copies of a usual view: in other weather, which is not news, and with a thing in it."""

from typing import cast

import cv2
import numpy as np

from nirscene.offline.training.scene.covers import BOX, ELLIPSE, clouds, clutter, surface
from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.pair import as_grey, as_rgb
from nirscene.pipeline.view import View

_GAMMA = 2.2  # about that of sRGB
_SKY_TINT = np.array([1, 0, -1], np.float32)  # shade is lit by the sky, so it loses most red


def in_other_weather(view: View, rng: np.random.Generator, *, sunny: bool) -> View:
    """Its colour half with another exposure, cast, focus and contrast; if `sunny`, hard shadows."""
    picture: Floats = view.rgb.astype(np.float32)
    size = view.size
    shake = np.eye(2, 3) + rng.normal(0, (0.008, 0.008, 0.008 * min(size)), (2, 3))
    moved = cast(Floats, cv2.warpAffine(picture, shake, size, borderMode=cv2.BORDER_REFLECT))
    detail = moved - cast(Floats, cv2.GaussianBlur(moved, (0, 0), rng.uniform(1, 4)))
    picture = moved + rng.uniform(-0.5, 0.8) * detail
    shade = rng.normal(rng.uniform(-1.2, 0.8), 0.4, (3, 3, 1)) + rng.normal(0, 0.2, 3)
    stops = cast(Floats, cv2.resize(shade.astype(np.float32), size))
    if sunny:
        shadows = _shadows(picture, rng)
        depth = rng.uniform(1, 4.5) * (1 + rng.uniform(0, 0.25) * _SKY_TINT)
        stops -= (shadows - shadows.mean())[..., None] * depth
    picture = picture * np.exp2(stops / _GAMMA)
    picture += (picture - picture.mean()) * rng.uniform(-0.3, 0.2)
    picture += rng.uniform(0, 3) * rng.standard_normal((*picture.shape[:2], 1), np.float32)
    return _like(view, picture)


def with_a_thing(view: View, rng: np.random.Generator) -> tuple[View, Floats]:
    """Its colour half with a box or a lump somewhere, and (h, w) that is 1 there and else 0."""
    corners = ELLIPSE * rng.uniform(0.8, 1.2, (len(ELLIPSE), 1)) if rng.integers(2) else BOX
    half = rng.uniform(0.07, 0.3) * np.exp(rng.normal(0, 0.3, 2))
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 180), 1)[:, :2]
    outline = (rng.uniform(0.2, 0.8, 2) + (half * corners) @ turn) * view.size
    shape = np.zeros(view.size[::-1], np.uint8)
    left, top, width, height = cv2.boundingRect(cv2.fillPoly(shape, [outline.astype(np.int32)], 1))
    picture, box = view.rgb.astype(np.float32), np.s_[top : top + height, left : left + width]
    thing = (clutter if rng.random() < 0.75 else surface)(picture[box], rng)
    lit = thing * min(1, picture.mean() / 100)  # a thing is dim in a dim view
    picture[box] = np.where(shape[box][..., None], lit, picture[box])
    return _like(view, picture), shape.astype(np.float32)


def _shadows(picture: Floats, rng: np.random.Generator) -> Floats:
    """(h, w) from 0 in the sun to 1 in the shade: blots, dapples, or the streaks of a low sun."""
    field, size = clouds(picture, int(rng.integers(2, 6)), rng)[..., 0], picture.shape[1::-1]
    if rng.integers(2):
        streak = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(0, 180), 1)
        streak[0] /= rng.uniform(1, 6)
        inverse = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        drawn = cv2.warpAffine(field, streak, size, flags=inverse, borderMode=cv2.BORDER_REFLECT)
        field = cast(Floats, drawn)
    shaded = field > np.quantile(field[::4, ::4], rng.uniform(0.1, 0.9))
    return cast(Floats, cv2.GaussianBlur(shaded.astype(np.float32), (0, 0), rng.uniform(0.7, 4)))


def _like(view: View, picture: Floats) -> View:
    """The picture as a view, without colour if `view` has none."""
    rgb: Bytes = np.clip(picture, 0, 255).astype(np.uint8)
    is_grey = np.array_equal(view.rgb[..., 0], view.rgb[..., 2])
    return View(as_rgb(as_grey(rgb)) if is_grey else rgb, None, view.box)
