"""A stand-in for the part of picamera2 that the adapter uses, with its signatures and its faults.

A frame's exposure and readout both lie within its duration, and it is delivered at the end.
The picture is made as a Pi makes it: white balance, colour matrix, then the tuning's tone curve.
"""

import os
from collections import deque
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import cv2
import numpy as np

from nirscene.device import gamma
from nirscene.device.simulated.optics import Shot
from nirscene.device.simulated.sensors import COLOUR_MATRIX, FACTORY_TONE_CURVE
from nirscene.pipeline.arrays import Bytes, Floats
from nirscene.pipeline.view import shrink

if TYPE_CHECKING:
    from nirscene.device.simulated.world import World

Values = dict[str, Any]

LINE_US = 18.904  # exposure comes in whole lines
READOUT_US = 3000
LENS_LAG_FRAMES = 3  # libcamera stamps a lens position on frames exposed before the lens moved


class Picamera2:
    """Each `World` makes a subclass of this, whose `world` is itself."""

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
        self._lens_stamps = deque([0.0], LENS_LAG_FRAMES + 1)  # of the latest frames

    @staticmethod
    def load_tuning_file(tuning_file: str) -> Values:
        contrast = {"ce_enable": 1, "gamma_curve": list(FACTORY_TONE_CURVE)}
        return {"file": tuning_file, "version": 2.0, "algorithms": [{"rpi.contrast": contrast}]}

    @staticmethod
    def find_tuning_algo(tuning: Values, name: str) -> Values:
        return next(entry[name] for entry in tuning["algorithms"] if name in entry)  # type: ignore[no-any-return]

    @property
    def camera_properties(self) -> Values:
        return {"Model": self.world.optics.sensor.model}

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
        (width, height), bits = self.world.optics.size, self.world.optics.sensor.bits
        return [
            {
                "unpacked": f"SRGGB{bits}",
                "bit_depth": bits,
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
        self._config, self._configured_cells = camera_config, self.world.optics.size[0]
        self.set_controls(camera_config["controls"])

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
            began_ns, metadata, dioptres = self._began_ns, self._metadata(), self._lens_stamps[0]
            if began_ns + self._duration_ns() > deadline_ns:
                break
            self._finish_frame()
            world.clock.sleep((self._began_ns - self._now_ns()) / 1e9)
            if began_ns >= flush and world.random.random() >= world.drop_share:
                return CompletedRequest(self, self._granted(), metadata, began_ns / 1e9, dioptres)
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

    def _granted(self) -> Values:
        """Unlike a real sensor, this one takes each scene's shape, so as not to distort it."""
        scale = np.divide(self.world.optics.size, self._configured_cells)
        main, raw = (
            stream | {"size": tuple(round(stream["size"][0] * side) for side in scale.tolist())}
            for stream in (self._config["main"], self._config["raw"])
        )
        return self._config | {"main": main, "raw": raw | {"format": self.world.raw_format}}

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
        if self.world.optics.sensor.drives_lens:
            self._lens_stamps += [self._controls.get("LensPosition", 0)] * min(
                count, LENS_LAG_FRAMES + 1
            )

    def _catch_up(self) -> None:
        while (missed := (self._now_ns() - self._began_ns) // self._duration_ns()) > 0:
            self._finish_frame(1 if self._pending else missed)

    def _metadata(self) -> Values:
        exposure_us = self._exposure_us()
        sensor = self.world.optics.sensor
        reported = ["ColourGains", "LensPosition"] if sensor.drives_lens else ["ColourGains"]
        shown = {name: value for name, value in self._controls.items() if name in reported}
        return shown | {
            "ExposureTime": exposure_us,
            "AnalogueGain": 256 / round(256 / self._controls["AnalogueGain"]),
            "DigitalGain": 1.0,
            "FrameDuration": self._duration_ns() // 1000,
            "SensorTimestamp": self._began_ns + 1000 * exposure_us,
            "SensorBlackLevels": (sensor.black_level,) * 4,
        }


class CompletedRequest:
    """Renders its frame only if asked for pixels."""

    def __init__(
        self, camera: Picamera2, config: Values, metadata: Values, began_s: float, dioptres: float
    ) -> None:
        self.config = config
        self._camera = camera
        self._metadata = metadata
        self._released = False
        camera.held_requests += 1
        mechanism, exposure_s = camera.world.mechanism, metadata["ExposureTime"] / 1e6
        self._shot = Shot(
            (mechanism.position(began_s) + mechanism.position(began_s + exposure_s)) / 2,
            mechanism.wiring.filter == "ir-cut",
            mechanism.lamp_on,
            dioptres,
            began_s,
            exposure_s,
            metadata["AnalogueGain"],
        )
        metadata["Lux"] = camera.world.optics.lux(self._shot)
        # No real camera knows this; it lets a test check which band a frame truly shows.
        metadata["SimulatedPosition"] = self._shot.position

    def get_metadata(self) -> Values:
        return self._metadata

    def make_array(self, name: str) -> Bytes:
        return self._streams[name]

    def release(self) -> None:
        if self._released:
            raise RuntimeError("CompletedRequest: lock now has negative ref_count")
        self._released = True
        self._camera.held_requests -= 1

    def _tone_table(self) -> Bytes:
        """Turns each sRGB code into the code that the tuning's tone curve gives the same light."""
        tuning = self._camera.tuning or Picamera2.load_tuning_file("default")
        curve = Picamera2.find_tuning_algo(tuning, "rpi.contrast")["gamma_curve"]
        light = gamma.decode(np.arange(256, dtype=np.uint8)).ravel() * 65535
        return np.asarray(np.interp(light, curve[::2], curve[1::2]) / 257).round().astype(np.uint8)

    @cached_property
    def _streams(self) -> dict[str, Bytes]:
        world, config = self._camera.world, self.config
        world.frames_rendered += 1
        width, height = world.optics.size
        raw_format, sensor = config["raw"]["format"], world.optics.sensor
        white, black = 2**sensor.bits - 1, sensor.black_level >> (16 - sensor.bits)
        red_gain, blue_gain = self._metadata["ColourGains"]
        balance = np.diag([red_gain * sensor.red_shading, 1.0, blue_gain])
        rgb: Bytes = np.empty((height, width, 3), np.uint8)
        mosaic = np.zeros((2 * height, 2 * width + 32), np.uint16)  # rows are padded
        for rows, levels in world.optics.expose(self._shot):
            rgb[rows] = gamma.encode(cast(Floats, cv2.transform(levels, COLOUR_MATRIX @ balance)))
            counts = (levels * np.float32(white - black) + (black + 0.5)).astype(np.uint16)
            counts <<= int(raw_format[5:]) - sensor.bits
            for site, colour in enumerate(raw_format[1:5]):
                sites = mosaic[site // 2 :: 2, site % 2 : 2 * width : 2]
                sites[rows] = counts[..., "RGB".index(colour)]
        rgb = cast(Bytes, cv2.LUT(shrink(rgb, config["main"]["size"]), self._tone_table()))
        main = rgb if config["main"]["format"] == "BGR888" else rgb[..., ::-1].copy()
        return {"main": main, "raw": mosaic[: config["raw"]["size"][1]].view(np.uint8)}
