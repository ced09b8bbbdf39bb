"""A stand-in for the part of picamera2 that the adapter uses, with its signatures and its traps.

A frame's exposure and readout both lie within its duration, and it is delivered at the end.
"""

import os
from collections import deque
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nirscene.device.simulated.optics import processed
from nirscene.pipeline.arrays import Floats

if TYPE_CHECKING:
    from nirscene.device.simulated.world import World

Values = dict[str, Any]

LINE_US = 18.904  # exposure comes in whole lines
READOUT_US = 3000
BLACK_LEVEL = 4096  # on the 16-bit scale
LUX_SECONDS = 145  # lux for each full scale per second


class Picamera2:
    world: "World"

    def __init__(self, camera_num: int = 0, *, tuning: Any = None) -> None:
        reader, self.notifyme_w = os.pipe()  # left open on failure, as by the real one
        self.notifymeread = os.fdopen(reader, "rb")
        if camera_num or self.world.fault == "unplugged":
            raise RuntimeError(f"No camera number {camera_num} found")
        if self.world.camera or self.world.fault == "busy":
            cause = RuntimeError("Failed to acquire camera: Device or resource busy")
            raise RuntimeError("Camera __init__ sequence did not complete.") from cause
        self.world.camera = self
        self.tuning = tuning
        self.held_requests = 0
        self._started = self._timed_out = False
        self._controls: Values = {"ExposureTime": 5000, "AnalogueGain": 1, "ColourGains": (2, 2)}
        self._pending: deque[tuple[int, Values]] = deque()  # by the first frame they apply to
        self._frame = self._began_ns = 0  # of the frame in progress

    @staticmethod
    def load_tuning_file(tuning_file: str) -> Values:
        return {"file": tuning_file}

    @property
    def camera_properties(self) -> Values:
        return {"Model": "simulated"}

    @property
    def camera_controls(self) -> Values:
        """Each control's minimum, maximum and default."""
        fixed = ["AeEnable", "AwbEnable", "ColourGains", "FrameDurationLimits"]
        controls: Values = dict.fromkeys([*fixed, "NoiseReductionMode"], (None, None, None))
        controls |= {"ExposureTime": (75, 11_766_829, None), "AnalogueGain": (1.0, 10.67, None)}
        if self.world.optics.sharp_dioptres:
            controls |= {"AfMode": (0, 2, 0), "LensPosition": (0.0, 15.0, 1.0)}
        return controls

    @property
    def sensor_modes(self) -> list[Values]:
        """A cropped mode and a binned full-field one."""
        width, height = self.world.optics.size
        return [
            {
                "unpacked": "SRGGB10",
                "bit_depth": 10,
                "size": (width * cells, height * cells),
                "crop_limits": (0, 0, width * cells * 2, height * cells * 2),
            }
            for cells in (1, 2)
        ]

    def create_still_configuration(
        self,
        main: Values,
        *,
        raw: Values,
        buffer_count: int,
        controls: Values,
        queue: bool,
        sensor: Values,
    ) -> Values:
        main = main | {"size": tuple(side - side % 2 for side in main["size"])}
        streams = {"main": main, "raw": raw, "sensor": sensor}
        return streams | {"controls": controls, "buffer_count": buffer_count}

    def configure(self, camera_config: Values) -> None:
        if self._started:
            raise RuntimeError("Camera must be stopped before configuring")
        granted = camera_config["raw"] | {"format": self.world.raw_format}
        self._config = camera_config | {"raw": granted}
        self.set_controls(camera_config["controls"])

    def camera_configuration(self) -> Values:
        return self._config

    def start(self) -> None:
        self._started, self._began_ns = True, self._now_ns()

    def set_controls(self, controls: Values) -> None:
        for name in controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        if self._started:
            self._catch_up()
            self._pending.append((self._frame + self.world.delay_frames, dict(controls)))
        else:
            self._controls |= controls

    def capture_request(self, wait: float, *, flush: int) -> "CompletedRequest":
        world = self.world
        self._catch_up()
        deadline_ns = self._now_ns() + round(wait * 1e9)
        starved = self.held_requests >= self._config["buffer_count"]
        while self._started and not starved and world.fault not in ("stall", "unplugged"):
            began_ns, metadata = self._began_ns, self._metadata()
            if began_ns + self._duration_ns() > deadline_ns:
                break
            self._finish_frame()
            world.clock.sleep((self._began_ns - self._now_ns()) / 1e9)
            if began_ns >= flush and world.random.random() >= world.drop_share:
                return CompletedRequest(self, metadata, began_ns / 1e9)
        world.clock.sleep((deadline_ns - self._now_ns()) / 1e9)
        self._timed_out = True
        raise TimeoutError

    def cancel_all_and_flush(self) -> None:
        self._timed_out = False

    def close(self) -> None:
        if self._timed_out:
            raise AssertionError("the real camera would hang here, behind the timed-out job")
        if self.world.camera is self:
            self.world.camera, self._started = None, False
            self.notifymeread.close()
            os.close(self.notifyme_w)

    def _now_ns(self) -> int:
        return round(self.world.clock.now() * 1e9)

    def _exposure_us(self) -> int:
        longest_us = self._controls["FrameDurationLimits"][1] - READOUT_US
        return round(int(min(self._controls["ExposureTime"], longest_us) / LINE_US) * LINE_US)

    def _duration_ns(self) -> int:
        shortest_us: int = self._controls["FrameDurationLimits"][0]
        return 1000 * max(shortest_us, self._exposure_us() + READOUT_US)

    def _finish_frame(self, count: int = 1) -> None:
        self._began_ns += count * self._duration_ns()
        self._frame += count
        while self._pending and self._pending[0][0] <= self._frame:
            self._controls |= self._pending.popleft()[1]

    def _catch_up(self) -> None:
        while (missed := (self._now_ns() - self._began_ns) // self._duration_ns()) > 0:
            self._finish_frame(1 if self._pending else missed)

    def _metadata(self) -> Values:
        exposure_us = self._exposure_us()
        shown = {k: v for k, v in self._controls.items() if k in ("ColourGains", "LensPosition")}
        return shown | {
            "ExposureTime": exposure_us,
            "AnalogueGain": 256 / round(256 / self._controls["AnalogueGain"]),
            "DigitalGain": 1.0,
            "FrameDuration": self._duration_ns() // 1000,
            "SensorTimestamp": self._began_ns + 1000 * exposure_us,
            "SensorBlackLevels": (BLACK_LEVEL,) * 4,
        }


class CompletedRequest:
    """Renders its frame only if asked for pixels."""

    def __init__(self, camera: Picamera2, metadata: Values, began_s: float) -> None:
        self._camera = camera
        self._metadata = metadata
        self._released = False
        camera.held_requests += 1
        ends = (began_s, began_s + metadata["ExposureTime"] / 1e6)
        # No real camera knows this; it lets a test check which band a frame truly shows.
        metadata["SimulatedPosition"] = sum(map(camera.world.mechanism.position, ends)) / 2

    def get_metadata(self) -> Values:
        return self._metadata

    def make_array(self, name: str) -> NDArray[np.uint8]:
        stream = self._camera.camera_configuration()[name]
        if name == "main":
            rgb = processed(self._levels, self._metadata["ColourGains"], stream["size"])
            return rgb if stream["format"] == "BGR888" else rgb[..., ::-1].copy()
        width, height = stream["size"]
        black = BLACK_LEVEL >> 6
        counts = (self._levels * np.float32(1023 - black) + (black + 0.5)).astype(np.uint16)
        counts <<= int(stream["format"][5:]) - 10
        mosaic = np.zeros((height, width + 32), np.uint16)  # rows are padded
        for site, colour in enumerate(stream["format"][1:5]):
            plane = counts[: height // 2, : width // 2, "RGB".index(colour)]
            mosaic[site // 2 :: 2, site % 2 : width : 2] = plane
        return mosaic.view(np.uint8)

    def release(self) -> None:
        if self._released:
            raise RuntimeError("CompletedRequest: lock now has negative ref_count")
        self._released = True
        self._camera.held_requests -= 1

    @cached_property
    def _levels(self) -> Floats:
        world, metadata = self._camera.world, self._metadata
        world.frames_rendered += 1
        light = world.optics.light(
            metadata["SimulatedPosition"],
            world.mechanism.wiring.filter == "ir-cut",
            world.mechanism.lamp_on,
            metadata.get("LensPosition", 0),
        )
        metadata["Lux"] = LUX_SECONDS * float(light[::8, ::8].mean())
        return world.optics.expose(light, metadata["ExposureTime"] / 1e6, metadata["AnalogueGain"])
