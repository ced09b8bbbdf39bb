"""Small simulated rigs and scenes for the tests of the device and the live loop."""

import cv2
import numpy as np

from nirscene.device.bands import develop
from nirscene.device.clock import VirtualClock
from nirscene.device.rig import Rig
from nirscene.device.simulated.light import LIGHTINGS
from nirscene.device.simulated.sensors import SENSORS
from nirscene.device.simulated.world import World
from nirscene.live.settings_file import load_settings

SIZE = (160, 120)


def scene(seed=0, size=SIZE):
    """Coloured boxes on grey, whose brightness in NIR is unrelated to their colour."""
    random = np.random.default_rng(seed)
    bands = np.full((size[1], size[0], 4), 140, np.uint8)
    for _ in range(60):
        corner = random.uniform(-0.05, 0.95, 2) * size
        other = corner + random.uniform(0.05, 0.2, 2) * size
        colour = random.integers(40, 256, 4).tolist()
        cv2.rectangle(bands, corner.astype(int).tolist(), other.astype(int).tolist(), colour, -1)
    bands = cv2.GaussianBlur(bands, (0, 0), 0.7)
    return bands[..., :3].copy(), bands[..., 3].copy()


def simulated_rig(lighting="day", size=SIZE, clock=None, sensor="imx219", **changes):
    """A rig, and the world wired as its settings say."""
    settings = load_settings(None, simulated=True).changed(**changes)
    world = World(settings, clock or VirtualClock(), size, sensor=SENSORS[sensor])
    world.optics.lighting = LIGHTINGS[lighting]
    world.optics.show(*scene(size=size))
    return Rig(settings, world.hardware), world


def take_pair(rig):
    """A finished pair, or a `RigError` if it shows the filter at fault."""
    pair = develop(rig.expose(), rig.settings)
    if fault := pair.verdict.fault(rig.settings):
        raise fault
    return pair


def correlation(picture, other):
    return np.corrcoef(picture.ravel(), other.ravel())[0, 1]
