"""A fixed camera's test sets, made by editing real pairs. None of this is footage from a rig."""

import cv2
import numpy as np

from nirscene.device.simulated.sensors import FACTORY_TONE_CURVE
from nirscene.offline.images import encode_image

REGION_SHARE = 0.05
# A real camera's tone curve: an IMX219's, with steep shadows and compressed highlights. Training
# relights its examples by a power law, so a test with that law would only repeat the lesson.
_LIGHT, _CODE = np.reshape(FACTORY_TONE_CURVE, (-1, 2)).T / 65535
_LIGHT_OF_CODE = np.interp(np.arange(256) / 255, _CODE, _LIGHT).astype(np.float32)
_CODE_OF_LIGHT = np.rint(255 * np.interp(np.arange(65536) / 65535, _LIGHT, _CODE)).astype(np.uint8)


def lit(pair, gains, nir_gain):
    """Scale linear light by a number, a colour or a map, and clip as a sensor does."""

    def scaled(band, gain):
        light = np.minimum(cv2.LUT(band, _LIGHT_OF_CODE) * np.float32(gain), 1)
        return _CODE_OF_LIGHT[(65535 * light + 0.5).astype(np.uint16)]

    return scaled(pair[0], gains), scaled(pair[1], nir_gain)


def exposed(pair, stops):
    return lit(pair, 2.0**stops, 2.0**stops)


def noisy(pair, rng, sigma):
    grain = (band + sigma * rng.standard_normal(band.shape, np.float32) for band in pair)
    return tuple(np.clip(band + 0.5, 0, 255).astype(np.uint8) for band in grain)


def shifted(image, rng, shift_px):
    matrix = np.hstack([np.eye(2), rng.uniform(-shift_px, shift_px, (2, 1))])
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def same_moment(pair, rng):
    """The same moment again: a trembling mount and fresh sensor noise."""
    return noisy([shifted(band, rng, 1.5) for band in pair], rng, 2)


def another_hour(pair, rng):
    """±1 stop, a colour cast, more or less NIR, and soft patches of shade."""
    shade = 2 ** cv2.resize(rng.normal(0, 0.25, (3, 4)).astype(np.float32), pair[1].shape[::-1])
    level = 2 ** rng.uniform(-1, 1) * shade
    cast = np.float32(2 ** rng.normal(0, 0.15, 3))
    return same_moment(lit(pair, level[..., None] * cast, level * 2 ** rng.normal(0, 0.3)), rng)


def region(shape, rng):
    height, width = (round(side * REGION_SHARE**0.5) for side in shape[:2])
    top, left = rng.integers(shape[0] - height), rng.integers(shape[1] - width)
    return np.s_[top : top + height, left : left + width]


def with_object(pair, donor, where):
    """The middle of another pair, pasted into both bands."""
    edited = [band.copy() for band in pair]
    for band, source in zip(edited, donor, strict=True):
        middle = source[len(source) // 3 : -len(source) // 3, source.shape[1] // 3 :]
        band[where] = cv2.resize(middle, band[where].shape[1::-1], interpolation=cv2.INTER_AREA)
    return tuple(edited)


def with_nir_change(pair, where):
    """The region reflects a third as much NIR (three times, if it was dark), as a leaf turned to
    plastic would. The visible image is untouched."""
    nir = pair[1].copy()
    nir[where] = lit(pair, 1, 1 / 3 if nir[where].mean() > 90 else 3)[1][where]
    return pair[0], nir


def with_passer_by(pair, donor, rng):
    """Something covers a twentieth of the frame in the NIR exposure alone."""
    return pair[0], with_object(pair, donor, region(pair[1].shape, rng))[1]


def in_the_dark(band, rng):
    return noisy([np.full_like(band, 4)], rng, 2)[0]


CONDITIONS = {
    "as taken": lambda pair, donor, rng: pair,
    "−2 stops": lambda pair, donor, rng: exposed(pair, -2),
    "+2 stops": lambda pair, donor, rng: exposed(pair, 2),
    "warm cast": lambda pair, donor, rng: lit(pair, (1.3, 1, 0.7), 1),
    "cool cast": lambda pair, donor, rng: lit(pair, (0.7, 1, 1.3), 1),
    "noise, σ 10": lambda pair, donor, rng: noisy(pair, rng, 10),
    "NIR blurred, σ 3 px": lambda pair, donor, rng: (pair[0], cv2.GaussianBlur(pair[1], (0, 0), 3)),
    "movement between exposures": with_passer_by,
    "dark visible, lit NIR": lambda pair, donor, rng: (in_the_dark(pair[0], rng), pair[1]),
    "lit visible, dark NIR": lambda pair, donor, rng: (pair[0], in_the_dark(pair[1], rng)),
    "another scene": lambda pair, donor, rng: donor,
}


def write_examples(root, examples):
    """`examples` maps each class to its pairs."""
    for name, pairs in examples.items():
        (root / name).mkdir(parents=True)
        for number, pair in enumerate(pairs):
            for band, image in zip(("rgb", "nir"), pair, strict=True):
                (root / name / f"{number:03}_{band}.bmp").write_bytes(encode_image(image, ".bmp"))
    return root
