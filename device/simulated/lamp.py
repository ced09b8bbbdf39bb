"""How a view looks at night, lit only by an IR lamp mounted beside the camera.

A picture holds no depth, so a plausible one is made up: the ground recedes towards the top, and
at each outline the side that stands out more from its surroundings is the object in front.
"""

import cv2
import numpy as np

from nirscene.device import gamma
from nirscene.pipeline.arrays import Bytes, Floats

# Lengths are shares of the picture's longer side, unless they say otherwise.
MAP_PX = 160  # the longer side of the maps of depth and light
FARTHEST = 3.0  # the distance of the top row, where the bottom row is at 1
BEAM_CENTRE = (0.54, 0.45)  # x, y as shares of the width and height: no lamp is aimed exactly
BEAM_SIGMA = 0.33  # the sides get a third of the centre's light, as from a 60° lamp and lens
OBJECT_CONTRAST = 0.3  # the step in log brightness that counts as an object's outline
SHADOW_OFFSET = (-0.02, 0.012)  # x, y at distance 1: a lamp 10 cm right of the lens, 4 m away
SHADOW_LIGHT = 0.15  # the share that bounces into a shadow
SUN_SHADING_REMOVED = 0.5  # half of a view's broad shading is taken to be the sun's doing
LAMP_STRENGTH = 2.5  # the brightest part of the beam is then about as bright as the day picture


def under_lamp(nir: Bytes) -> Bytes:
    """Relight a daytime NIR picture, (H, W) gamma-encoded uint8. The result has the same form.

    Light falls off with the square of the distance and towards the edge of the beam, objects
    cast hard shadows down and to the left, and the sun's broad shading fades. Nothing is random.
    """
    height, width = nir.shape
    scale = MAP_PX / max(height, width)
    map_size = max(round(width * scale), 1), max(round(height * scale), 1)
    small = cv2.medianBlur(cv2.resize(nir, map_size, interpolation=cv2.INTER_AREA), 5)
    brightness = np.log(gamma.decode(np.asarray(small, np.uint8)) + 0.01)
    surroundings = cv2.GaussianBlur(brightness, (0, 0), 0.08 * MAP_PX)

    y, x = np.indices(small.shape, np.float32)
    distance = FARTHEST + (1 - FARTHEST) * y / small.shape[0]
    off_axis = np.hypot(x - BEAM_CENTRE[0] * map_size[0], y - BEAM_CENTRE[1] * map_size[1])
    beam = np.exp(-0.5 * (off_axis / (BEAM_SIGMA * MAP_PX)) ** 2)
    shadow = _shadows(brightness, surroundings, distance)
    sun = np.exp(SUN_SHADING_REMOVED * (surroundings - surroundings.mean()))
    light = LAMP_STRENGTH * beam / distance**2 * (1 - (1 - SHADOW_LIGHT) * shadow) / sun
    return gamma.encode(gamma.decode(nir) * cv2.resize(light.astype(np.float32), (width, height)))


def _shadows(brightness: Floats, surroundings: Floats, distance: Floats) -> Floats:
    """0..1: how far each point is hidden from the lamp. Near objects cast wider shadows."""
    y, x = np.indices(brightness.shape)
    reach_px = MAP_PX / np.sqrt(distance)
    caster_x = (x - SHADOW_OFFSET[0] * reach_px).astype(np.float32)
    caster_y = (y - SHADOW_OFFSET[1] * reach_px).astype(np.float32)
    caster = cv2.remap(brightness, caster_x, caster_y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    in_front = np.abs(caster - surroundings) > np.abs(brightness - surroundings)
    outline = np.clip(2 * np.abs(caster - brightness) / OBJECT_CONTRAST - 1, 0, 1)
    return np.asarray(in_front * outline)
