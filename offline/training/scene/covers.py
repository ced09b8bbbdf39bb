"""The same view with its telling part hidden: what a model must learn not to name.

Nothing here is a photograph. Overlapping shapes of all sizes (the "dead leaves" of Lee, Mumford
and Huang, 2001) have enough of a photograph's statistics to stand in for whatever is in the way.
"""

from collections.abc import Callable
from typing import cast

import cv2
import numpy as np
from cv2.typing import MatLike

from nirscene.offline.training.scene.relight import relight
from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.tiles import TILES
from nirscene.pipeline.view import Size, View

# From (h, w, bands) grey levels of the part to hide, to what is seen there instead.
Cover = Callable[[Floats, np.random.Generator], Floats]

# A tile is covered if it counts for more than some share of the best, drawn from this range.
_TELLING = 0.1, 0.5
_WHOLE_VIEW = 0.25  # the share of covers that are on the lens, and so hide everything


def covered(view: View, cover: Cover, tile_weights: Floats, rng: np.random.Generator) -> View:
    """The view with `cover` over the tiles that tell, and half the time in other light too.

    `tile_weights` is (TILES, TILES), and 1 at the tile that tells most.
    """
    bands = np.dstack([view.rgb] if view.nir is None else [view.rgb, view.nir])
    telling = np.maximum(tile_weights - rng.uniform(*_TELLING), 0)
    rows = _span(telling.sum(axis=1), view.size[1], rng)
    columns = _span(telling.sum(axis=0), view.size[0], rng)
    if cover is _figure:  # a person does not end where the gate does
        reach = round(rng.uniform(0.7, 1.3) * max(own.stop - own.start for own in (rows, columns)))
        middle = (rows.start + rows.stop) // 2
        rows = slice(max(0, middle - reach), middle + reach)
    elif rng.random() < _WHOLE_VIEW:
        rows = columns = slice(None)
    bands[rows, columns] = np.clip(cover(bands[rows, columns].astype(np.float32), rng), 0, 255)
    nir = None if view.nir is None else np.ascontiguousarray(bands[..., 3])
    result = View(np.ascontiguousarray(bands[..., :3]), nir, view.box)
    return relight(result, rng) if rng.integers(2) else result


def surface(part: Floats, rng: np.random.Generator) -> Floats:
    """A plain surface of any colour, unevenly lit."""
    colour = rng.uniform(10, 245) + rng.normal(0, 30, part.shape[2])
    grain = rng.uniform(0, 3) * rng.standard_normal((*part.shape[:2], 1), np.float32)
    return np.asarray(colour + rng.uniform(0, 15) * clouds(part, 1, rng) + grain)


def _static(part: Floats, rng: np.random.Generator) -> Floats:
    """Noise of some coarseness, as from a sensor that has no light to see by."""
    shape = (*(np.array(part.shape[:2]) // rng.uniform(1, 4) + 1).astype(int), part.shape[2])
    noise = rng.uniform(10, 70) * rng.standard_normal(shape, np.float32) + rng.uniform(20, 160)
    return cast(Floats, cv2.resize(noise, _size_of(part)))


def _smear(part: Floats, rng: np.random.Generator) -> Floats:
    """What a wet, dirty or misted lens leaves of it."""
    size = _size_of(part)
    small = cv2.resize(part, (size[0] // 4 + 1, size[1] // 4 + 1), interpolation=cv2.INTER_AREA)
    blurred = cv2.GaussianBlur(small, (0, 0), max(small.shape[:2]) * rng.uniform(0.06, 0.25))
    return cast(Floats, cv2.resize(blurred, size))


def _glare(part: Floats, rng: np.random.Generator) -> Floats:
    """A light that burns out the middle of it, and veils the rest."""
    width, height = _size_of(part)
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    centre_x, centre_y = rng.normal(0, 0.25, 2)
    squared = ((x - centre_x) ** 2 + (y - centre_y) ** 2) / rng.uniform(0.8, 1.6) ** 2
    veil = np.minimum(1, rng.uniform(1.2, 2) * np.exp(-squared))[..., None]
    return np.asarray(part + veil * (255 - part))


def clutter(part: Floats, rng: np.random.Generator) -> Floats:
    """Ellipses, boxes and triangles of one palette, the large ones behind the small."""
    size, bands, count = _size_of(part), part.shape[2], int(10 ** rng.uniform(0.7, 2.3))
    colours = rng.uniform(30, 220) + rng.normal(0, rng.uniform(15, 70), (count + 1, 1))
    tints = rng.normal(0, rng.uniform(0, 22), (count + 2, bands))
    colours = colours + tints[0] + tints[1:]
    radii = np.sort(0.02 / np.sqrt(rng.uniform(0.0016, 1, count)))[::-1]  # no one size prevails
    radii[:3] = rng.uniform(0.2, 0.7, 3)
    stretch = np.exp(rng.normal(0, 0.7) * np.array([1, -1]) + rng.normal(0, 0.5, (count, 2)))
    halves, centres = max(size) * radii[:, None] * stretch, rng.uniform(0, size, (count, 2))
    picture = np.full(part.shape, colours[-1], np.float32)
    for kind, centre, half, colour in zip(
        rng.integers(3, size=count), centres, halves, colours, strict=False
    ):
        outline = (ELLIPSE, BOX, rng.normal(size=(3, 2)))[kind]
        cv2.fillConvexPoly(picture, (centre + half * outline).astype(np.int32), colour.tolist())
    softened = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.3, 1.5))
    return np.asarray(softened + rng.uniform(0, 20) * clouds(part, 6, rng))


def _figure(part: Floats, rng: np.random.Generator) -> Floats:
    """Something upright before it, such as a person, that leaves some of it showing."""
    size, shape = _size_of(part), np.zeros(part.shape[:2], np.uint8)
    half = np.array([rng.uniform(0.3, 0.6), 0.55]) * size
    outline = rng.normal(0.5, 0.08, 2) * size + half * ELLIPSE * rng.uniform(0.8, 1.2, (16, 1))
    cv2.fillPoly(shape, [outline.astype(np.int32)], 1)
    return np.where(shape[..., None], clutter(part, rng), part)


COVERS: tuple[Cover, ...] = (
    surface, _smear, clutter, _figure, surface, _smear, _static,
    surface, _smear, clutter, _figure, surface, _smear, _glare,
)  # fmt: skip
ELLIPSE = np.column_stack([np.cos(np.arange(16) * np.pi / 8), np.sin(np.arange(16) * np.pi / 8)])
BOX = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def _span(weights: Floats, length_px: int, rng: np.random.Generator) -> slice:
    """The pixels along one side that hold nearly all of the (TILES,) weights, give or take."""
    shares = np.cumsum([0, *weights + 1e-9]) / (weights + 1e-9).sum()
    start, stop = np.interp((0.03, 0.97), shares, np.linspace(0, length_px, TILES + 1))
    before, after = rng.uniform(-0.1, 0.3, 2) * (stop - start)
    return slice(max(0, int(start - before)), int(stop + after) + 1)


def clouds(part: Floats, octaves: int, rng: np.random.Generator) -> Floats:
    """Nearly grey noise of the part's shape, from coarse to that many times halved."""
    total: MatLike = np.zeros((1, 1, part.shape[2]), np.float32)
    fading = rng.uniform(0.5, 0.9)
    for octave in range(octaves):
        side = 2 << octave
        noise = rng.normal(size=(side, side, 1)) + rng.normal(0, 0.3, (side, side, part.shape[2]))
        total = cv2.resize(total, (side, side)) + (fading**octave * noise).astype(np.float32)
    return cast(Floats, cv2.resize(total, _size_of(part), interpolation=cv2.INTER_CUBIC))


def _size_of(part: Floats) -> Size:
    return part.shape[1], part.shape[0]
