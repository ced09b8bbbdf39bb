"""Everything a test or demo can arrange around the simulated rig."""

from contextlib import nullcontext
from typing import Literal

import numpy as np

from nirscene.device.clock import Clock
from nirscene.device.rig import Hardware
from nirscene.device.settings import RigSettings
from nirscene.device.simulated.camera import Picamera2
from nirscene.device.simulated.mechanism import Mechanism
from nirscene.device.simulated.optics import Optics
from nirscene.device.simulated.sensors import SENSORS, SimulatedSensor


class World:
    """A rig built as `wiring` describes. Change its attributes, or its parts', at any time."""

    def __init__(
        self,
        wiring: RigSettings,
        clock: Clock,
        size: tuple[int, int] = (640, 480),
        seed: int = 0,
        sensor: SimulatedSensor = SENSORS["imx219"],
    ) -> None:
        self.clock = clock
        self.random = np.random.default_rng(seed)
        self.optics = Optics(size, sensor, self.random)
        self.mechanism = Mechanism(wiring, clock, self.random)
        self.fault: Literal["stall", "unplugged", "busy"] | None = None
        self.delay_frames = 7  # until a control takes effect
        self.drop_share = 0.0  # of frames, lost at random
        self.raw_format = f"SBGGR{sensor.bits}"  # as on a Pi 4; a Pi 5 gives 16 bits
        self.camera: Picamera2 | None = None  # while one is open
        self.frames_rendered = 0
        stand_in = type("Picamera2", (Picamera2,), {"world": self})
        pins, by_hand = self.mechanism.pin_factory, self.mechanism.move_by_hand
        self.hardware = Hardware(
            clock, lambda: stand_in, pins, by_hand, device_nodes=None, camera_lock=nullcontext
        )
