"""The same view on another day or under a lamp: what a model must learn to ignore."""

from typing import cast

import cv2
import numpy as np
from cv2.typing import MatLike

from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.pair import as_grey
from nirscene.pipeline.view import View

_GAMMA = 2.2  # about that of sRGB
_MAX_STOPS = 1.3  # the change of exposure, either way
_CAST_STOPS = 0.2  # the spread of each colour's gain
_NIR_STOPS = 0.5  # the spread of NIR's: a rig exposes each band by itself
_METERED_LEVEL = 120  # the mean of an automatically exposed picture
_MAX_CROP = 0.02  # of each side
_MAX_NOISE = 8  # grey levels
_SHADE_STOPS = 0.3  # the spread of soft patches of shade
# A lamp, in stops: the spread of its tilt across the view, and the most that its corners lose.
_LAMP_TILT_STOPS = 2.0
_LAMP_CORNER_STOPS = 4.0
_SHADOWS = 6  # hard-edged triangles
_SHADOW_STOPS = 2.5  # the most that they darken
_PAINT_EDGE_LEVELS = 20  # over this many grey levels, the old colour gives way to the new
_FIELD_PX = 48  # the side of the map on which light is drawn


def relight(view: View, rng: np.random.Generator) -> View:
    """Another exposure, colour cast, NIR focus, shade and noise, and a slightly moved frame."""
    stops = rng.uniform(-_MAX_STOPS, _MAX_STOPS)
    shade = cv2.resize(rng.normal(stops, _SHADE_STOPS, (3, 3)), (_FIELD_PX, _FIELD_PX))
    return _lit(view, cast(Floats, shade), _CAST_STOPS, rng)


def lamplight(view: View, rng: np.random.Generator) -> View:
    """As under a lamp: bright in one place and falling off, with hard shadows here and there."""
    y, x = np.mgrid[-1 : 1 : _FIELD_PX * 1j, -1 : 1 : _FIELD_PX * 1j]
    tilt_x, tilt_y = rng.normal(0, _LAMP_TILT_STOPS / 2, 2)
    stops = tilt_x * x + tilt_y * y - rng.uniform(0, _LAMP_CORNER_STOPS) * (x * x + y * y) / 2
    shadows = np.zeros((_FIELD_PX, _FIELD_PX), np.uint8)
    for _ in range(_SHADOWS):
        corners = rng.uniform(0, _FIELD_PX, 2) + rng.normal(0, _FIELD_PX / 10, (3, 2))
        cv2.fillConvexPoly(shadows, corners.astype(np.int32), 1)
    stops -= np.quantile(stops, 0.8) + rng.uniform(0, _SHADOW_STOPS) * shadows
    return _lit(view, stops + rng.uniform(-_MAX_STOPS, _MAX_STOPS), 0, rng)


def repaint(view: View, rng: np.random.Generator) -> View:
    """With its lighter or its darker half in another hue, as the next car may be."""
    grey = as_grey(view.rgb)[..., None].astype(np.float32)
    lightness = rng.choice((-1, 1)) * (grey - np.median(grey))
    painted = np.clip(lightness / _PAINT_EDGE_LEVELS, 0, 1)
    paint = grey * (hue := rng.uniform(0.1, 1, 3)) / hue.mean()
    rgb = np.clip(view.rgb + painted * (paint - view.rgb), 0, 255).astype(np.uint8)
    return View(rgb, view.nir, view.box)


def metered(view: View) -> View:
    """With NIR as bright as a rig makes it, which exposes each band by itself."""
    if view.nir is None:
        return view
    gain = _METERED_LEVEL / max(float(view.nir.mean()), _METERED_LEVEL / 4)
    return View(view.rgb, cast(Bytes, cv2.convertScaleAbs(view.nir, alpha=gain)), view.box)


def mirror(view: View) -> View:
    """Left and right exchanged."""
    nir = None if view.nir is None else cast(Bytes, cv2.flip(view.nir, 1))
    return View(cast(Bytes, cv2.flip(view.rgb, 1)), nir, view.box)


def _lit(view: View, stops: Floats, cast_stops: float, rng: np.random.Generator) -> View:
    """The view with its light changed by a small map of `stops`, and taken again."""
    width, height = view.size
    left, top, right, bottom = (rng.uniform(0, _MAX_CROP, 4) * (view.size * 2)).round().astype(int)
    gain = cv2.resize((2 ** (stops / _GAMMA)).astype(np.float32), view.size)
    noise = rng.integers(0, rng.integers(1, _MAX_NOISE), gain.shape, np.uint8)

    def taken(plane: MatLike, band_stops: float) -> Bytes:
        moved = cv2.resize(plane[top : height - bottom, left : width - right], view.size)
        lit = cv2.multiply(moved, gain, scale=2 ** (band_stops / _GAMMA), dtype=cv2.CV_8U)
        return cast(Bytes, cv2.add(lit, noise))

    casts = rng.normal(0, cast_stops, 3)
    rgb = cast(Bytes, cv2.merge(list(map(taken, cv2.split(view.rgb), casts))))
    if view.nir is None:
        return View(rgb, None, view.box)
    nir = cv2.GaussianBlur(view.nir, (0, 0), rng.uniform(0.1, 0.9))
    return View(rgb, taken(nir, rng.normal(0, _NIR_STOPS)), view.box)
