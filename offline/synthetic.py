"""Synthetic RGB+NIR scenes for the demo and the tests. Accuracy on them says nothing.

Each scene is painted from materials with plausible reflectance in red, green, blue and NIR. The
living hedge and the green-painted one differ in NIR alone.
"""

from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from nirscene.offline.images import encode_image
from nirscene.offline.work import in_parallel
from nirscene.pipeline.arrays import Bytes, Floats, Mask

Reflectance = tuple[float, float, float, float]

_SKY = (0.25, 0.42, 0.75, 0.10)
_CLOUD = (0.80, 0.80, 0.82, 0.70)
_LEAF = (0.06, 0.17, 0.04, 0.55)
_PLASTIC_LEAF = (0.06, 0.17, 0.04, 0.06)
_GRASS = (0.12, 0.24, 0.05, 0.48)
_WATER = (0.05, 0.13, 0.22, 0.015)
_ROCK = (0.22, 0.21, 0.21, 0.26)
_BARK = (0.09, 0.06, 0.04, 0.22)
_BRICK = (0.36, 0.14, 0.09, 0.38)
_CONCRETE = (0.42, 0.40, 0.37, 0.40)
_GLASS = (0.04, 0.06, 0.09, 0.03)
_ASPHALT = (0.08, 0.08, 0.09, 0.10)


class _Canvas:
    """Linear light, (H, W, 4), addressed in fractions of the frame."""

    def __init__(self, size: tuple[int, int], rng: np.random.Generator) -> None:
        self.size, self.rng = size, rng
        self.x = np.linspace(0, 1, size[0], dtype=np.float32)[None, :]
        self.y = np.linspace(0, 1, size[1], dtype=np.float32)[:, None]
        self.light = np.empty((size[1], size[0], 4), np.float32)
        cover = np.clip(self.noise(5, 9) + self.noise(20, 30) / 3, 0, 1)[..., None]
        self.light[:] = cover * np.subtract(_CLOUD, _SKY, dtype=np.float32) + _SKY

    def noise(self, columns: int, rows: int) -> Floats:
        coarse = self.rng.standard_normal((rows, columns), np.float32)
        return cv2.resize(coarse, self.size, interpolation=cv2.INTER_CUBIC) / 2

    def ridge(self, height: float, roughness: float, bumps: int) -> Mask:
        """A mask of everything below a wavy line."""
        line = self.rng.normal(height, 0.03) + roughness * self.noise(bumps, 1)[:1]
        below: Mask = self.y > line
        return below

    def paint(
        self, mask: Mask, material: Reflectance, grain: tuple[int, int], relief: float
    ) -> None:
        where = np.broadcast_to(mask, self.light.shape[:2])
        shade = np.exp(relief * self.noise(*grain)[where])
        self.light[where] = shade[:, None] * np.float32(material * self.rng.uniform(0.92, 1.08, 4))


def _forest(canvas: _Canvas) -> None:
    canvas.paint(canvas.ridge(0.1, 0.15, 20), _LEAF, (70, 55), 1.2)
    trunks = canvas.noise(40, 2) > 0.35
    canvas.paint(trunks & canvas.ridge(0.35, 0.2, 12), _BARK, (160, 20), 0.6)
    canvas.paint(canvas.ridge(0.85, 0.04, 8), _GRASS, (120, 50), 0.6)


def _lake(canvas: _Canvas) -> None:
    canvas.paint(canvas.ridge(0.33, 0.16, 7), _ROCK, (30, 24), 0.7)
    canvas.paint(canvas.ridge(0.47, 0.05, 40), _LEAF, (110, 80), 0.9)
    canvas.paint(canvas.ridge(0.58, 0.0, 2), _WATER, (18, 130), 0.6)


def _street(canvas: _Canvas) -> None:
    rng, left = canvas.rng, 0.0
    while left < 1:
        right, top = left + rng.uniform(0.18, 0.35), rng.uniform(0.08, 0.4)
        pitch = rng.uniform(12, 18)  # windows in the width of the frame
        house = (canvas.x >= left) & (canvas.x < right) & (canvas.y > top)
        canvas.paint(house, _BRICK if rng.random() < 0.5 else _CONCRETE, (90, 90), 0.2)
        panes = ((canvas.x - left) * pitch % 1 > 0.45) & ((canvas.y - top) * pitch * 0.6 % 1 > 0.45)
        canvas.paint(house & panes, _GLASS, (12, 12), 0.6)
        left = right
    canvas.paint(canvas.ridge(0.8, 0.0, 2), _ASPHALT, (150, 110), 0.3)


def _hedge_of(material: Reflectance) -> Callable[[_Canvas], None]:
    def paint(canvas: _Canvas) -> None:
        canvas.paint(canvas.ridge(0.27, 0.03, 30), material, (90, 70), 1.1)
        canvas.paint(canvas.ridge(0.8, 0.0, 2), _CONCRETE, (40, 60), 0.3)

    return paint


SCENES: dict[str, Callable[[_Canvas], None]] = {
    "forest": _forest,
    "lake": _lake,
    "living hedge": _hedge_of(_LEAF),
    "plastic hedge": _hedge_of(_PLASTIC_LEAF),
    "street": _street,
}


def render_scene(name: str, seed: int, size: tuple[int, int] = (480, 360)) -> tuple[Bytes, Bytes]:
    """An aligned, gamma-encoded `(rgb, nir)` of `size` (width, height)."""
    rng = np.random.default_rng([seed, list(SCENES).index(name)])
    canvas = _Canvas(size, rng)
    SCENES[name](canvas)
    daylight = np.float32(rng.uniform(0.7, 1.25) * rng.uniform(0.92, 1.08, 4))
    lit = cv2.GaussianBlur(canvas.light, (0, 0), 0.7) * daylight
    encoded = cv2.convertScaleAbs(cv2.pow(lit, 1 / 2.2), alpha=255)
    return np.ascontiguousarray(encoded[..., :3]), np.ascontiguousarray(encoded[..., 3])


def write_dataset(root: Path, seeds: Iterable[int], names: Iterable[str] = SCENES) -> Path:
    """Write a pair of each named scene for each seed, in the dataset layout."""

    def write(job: tuple[str, int]) -> None:
        name, seed = job
        (root / name).mkdir(parents=True, exist_ok=True)
        for band, image in zip(("rgb", "nir"), render_scene(name, seed), strict=True):
            (root / name / f"synthetic{seed:04}_{band}.jpg").write_bytes(
                encode_image(image, ".jpg")
            )

    list(in_parallel(write, list(product(names, seeds))))
    return root
