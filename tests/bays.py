"""A made-up yard with four bays, for the tests of regions."""

import cv2
import numpy as np

from nirscene.offline.images import encode_image
from nirscene.offline.synthetic import render_scene

SIZE = 480, 360
YARD = render_scene("lake", 0)
BAYS = {
    name: {"left": left, "top": 0.6, "right": left + 0.15, "bottom": 0.8}
    for name, left in {"A": 0.05, "B": 0.3, "C": 0.55, "D": 0.8}.items()
}
TAUGHT = "A", "B", "C"


def yard(taken, seed=0, shift_px=0):
    """The yard with a striped box in each bay that is taken."""
    rng, bands = np.random.default_rng(seed), []
    for band in YARD:
        band = band.copy()
        for name in taken:
            left = round(BAYS[name]["left"] * SIZE[0]) + 10
            band[226:278, left : left + 52] = 235
            band[226:278, left : left + 52][np.arange(52) // 6 % 2 == 0] = 20
        aim = np.array([[1.0, 0, shift_px], [0, 1, 0]])
        band = cv2.warpAffine(band, aim, SIZE, borderMode=cv2.BORDER_REFLECT)
        noise = rng.standard_normal(band.shape, np.float32)
        bands.append(cv2.convertScaleAbs(band * np.float32(rng.uniform(0.85, 1.05)) + noise))
    return bands


def write_pair(stem, bands):
    stem.parent.mkdir(parents=True, exist_ok=True)
    for suffix, band in zip(("rgb", "nir"), bands, strict=True):
        stem.with_name(f"{stem.name}_{suffix}.png").write_bytes(encode_image(band))


def expected(taken, names=TAUGHT):
    return {name: "taken" if name in taken else "free" for name in names}
