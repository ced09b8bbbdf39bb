"""A made-up porch, for the tests of the `unusual` preset."""

import cv2
import numpy as np

from nirscene.offline.synthetic import render_scene

SIZE = 320, 240
VIEW = render_scene("street", 0, SIZE)
PARCEL_BOX = 180, 130, 250, 190  # left, top, right, bottom


def porch(seed=0, *, parcel=0.0, gain=1.0):
    """`(rgb, nir)` with fresh noise. `parcel` is how far a taped box has faded in, from 0 to 1."""
    rng, bands = np.random.default_rng(seed), []
    left, top, right, bottom = PARCEL_BOX
    for band, card in zip(VIEW, ((190, 130, 60), 200), strict=True):
        band = band.astype(np.float32)
        place = band[top:bottom, left:right]
        box = np.full_like(place, card)
        box[26:34], box[:, 30:40], box[5:18, 5:24] = 30, 30, 250
        place += parcel * (box - place)
        bands.append(np.clip(gain * band + rng.normal(0, 1, band.shape), 0, 255).astype(np.uint8))
    return tuple(bands)


def show(site, **changes):
    """Put the porch before a running service's rig, and wait until a pair of it is recognised."""
    # On the loop's thread, so that it cannot change between the halves of a pair.
    site.loop.submit(lambda _: site.simulation.world.optics.show(*porch(**changes))).result()
    site.ok("POST", "/live/refresh")


def has_outline(jpeg):
    """Whether the picture has the outline's yellow, and only round the parcel."""
    picture = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
    yellow = np.argwhere(cv2.inRange(picture, (0, 190, 225), (60, 235, 255)).T)
    return len(yellow) > 50 and is_round_the_parcel(yellow * SIZE[0] / picture.shape[1])


def is_round_the_parcel(outline):
    (left, top), (right, bottom) = np.min(outline, axis=0), np.max(outline, axis=0)
    return np.abs(np.subtract((left, top, right, bottom), PARCEL_BOX)).max() < 40
