"""The picamera2 adapter: frames taken with the controls asked for, or a `RigError` in time."""

import gc
import math
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from nirscene.device import gamma
from nirscene.device.clock import Clock
from nirscene.device.errors import RigError
from nirscene.device.frames import Controls, Frame
from nirscene.device.settings import CameraSettings

FRAME_US = 33_333
STALL_S, STALL_FRAMES = 2.0, 10  # a wait for one frame ends after the longer of these
MAX_WRONG_FRAMES = 40  # controls take 3 to 12 frames to apply
LENS_FRAMES = 4  # libcamera reports a new lens position this long before frames show it
RAW_FORMAT = re.compile(r"S(RGGB|GRBG|GBRG|BGGR)(1[0246])")  # unpacked, two bytes a site
RESEAT = "Power off and reseat the ribbon cable, then try `rpicam-hello --list-cameras`"


def import_picamera2() -> Any:
    """The `Picamera2` class, which can be imported only on a Pi."""
    try:
        from picamera2 import Picamera2
    except (ImportError, ValueError) as error:
        if "numpy" in str(error).lower():
            problem = f"picamera2 was built for another numpy than {np.__version__} ({error})"
            fix = "Run `pip uninstall numpy` in this environment, so that the system's is used"
            raise RigError("numpy", problem, fix) from error
        fix = (
            "On a Pi, run `sudo apt install python3-picamera2` and make the environment with "
            "`--system-site-packages`; elsewhere, set `camera.source` to a USB or network camera, "
            "or use `--simulate DATASET`"
        )
        raise RigError("library", f"picamera2 cannot be imported ({error})", fix) from error
    return Picamera2


@dataclass(frozen=True)
class ImageSensor:
    """The camera's sensor, and the mode in which it is read."""

    model: str
    mode: dict[str, Any]  # one of picamera2's `sensor_modes`


class Camera:
    """Open it, `send` controls as early as they are known, and `grab` frames."""

    def __init__(self, settings: CameraSettings, clock: Clock, library: Callable[[], Any]) -> None:
        self.settings = settings
        self.sensor: ImageSensor | None = None
        self._clock = clock
        self._library = library
        self._device: Any = None
        self._limits: dict[str, Any] = {}
        self._sent: dict[str, Any] = {}
        self._frame_s = FRAME_US / 1e6
        self._lens_dioptres: float | None = None  # as last reported
        self._lens_still_ns = 0  # frames stamped from then on show that position

    @property
    def has_lens(self) -> bool:
        """Whether the focus can be set. Known once a frame has been grabbed.

        libcamera offers the control for any lens motor, but only moves the lens, and reports its
        position, for sensors whose tuning has autofocus.
        """
        return "LensPosition" in self._limits and self._lens_dioptres is not None

    def open(self) -> None:
        picamera2 = self._library()
        try:
            self.sensor = self.sensor or self._identify(picamera2)
            tuning = _load_tuning(picamera2, self.sensor.model)
            self._device = _construct(picamera2, self.settings.number, tuning)
            self._start(self.sensor.mode)
        except (RuntimeError, IndexError, OSError) as error:
            self.close()
            raise _explain(error) from error

    def close(self) -> None:
        device, self._device, self._sent = self._device, None, {}
        self._lens_dioptres = None
        if device is not None:
            device.cancel_all_and_flush()  # a timed-out wait stays queued and would block close
            with suppress(RuntimeError, OSError):  # an unplugged camera cannot be stopped
                device.close()

    def send(self, controls: Controls) -> None:
        """Ask for `controls`, within what the sensor can do. They apply some frames later."""
        wanted = {
            "ExposureTime": controls.exposure_us,
            "AnalogueGain": controls.gain,
            "LensPosition": controls.focus_dioptres,
        }
        values = {
            name: min(max(value, self._limits[name][0]), self._limits[name][1])
            for name, value in wanted.items()
            if name in self._limits
        } | {"ColourGains": controls.colour_gains}
        if values != self._sent:
            self._device.set_controls(values)
            self._sent = values

    def grab(self, controls: Controls, not_before_s: float) -> Frame:
        """The first frame that shows `controls` and was exposed after `not_before_s`."""
        self.send(controls)
        self._clock.sleep(not_before_s - self._clock.now())
        for wrong_frames in range(MAX_WRONG_FRAMES):
            if wrong_frames == MAX_WRONG_FRAMES // 2:
                # picamera2 can lose controls set just as its own thread recycles a request.
                self._device.set_controls(self._sent)
            request = self._next_request(not_before_s)
            try:
                metadata = request.get_metadata()
                self._frame_s = metadata["FrameDuration"] / 1e6
                if self._lens_is_still(metadata) and _shows(metadata, self._sent):
                    return self._read(request, metadata)
            finally:
                request.release()
        shown = {name: metadata.get(name) for name in self._sent}
        problem = f"The camera was asked for {self._sent} but keeps giving {shown}"
        raise RigError("camera", problem, "Lower `camera.max_exposure_us` or `camera.max_gain`")

    def _lens_is_still(self, metadata: dict[str, Any]) -> bool:
        if (dioptres := metadata.get("LensPosition")) != self._lens_dioptres:
            moving_ns = (LENS_FRAMES - 0.5) * 1000 * metadata["FrameDuration"]
            self._lens_dioptres = dioptres
            self._lens_still_ns = metadata["SensorTimestamp"] + moving_ns
        return bool(metadata["SensorTimestamp"] >= self._lens_still_ns)

    def _identify(self, picamera2: Any) -> ImageSensor:
        """Tuning is fixed when libcamera starts, so the sensor's name takes a first opening."""
        self._device = _construct(picamera2, self.settings.number, None)
        model = self._device.camera_properties["Model"]
        modes = [
            m for m in self._device.sensor_modes if RAW_FORMAT.fullmatch(m.get("unpacked", ""))
        ]
        self.close()
        gc.collect()  # or an opening that failed earlier would keep libcamera and its tuning alive
        if not modes:
            raise RigError(
                "camera",
                f"{model} gives no raw colour pictures of 10 bits or more",
                "Check `camera.number`",
            )
        return ImageSensor(model, _full_field_mode(modes, self.settings.width_px))

    def _start(self, mode: dict[str, Any]) -> None:
        width, height = mode["size"]
        scale = min(self.settings.width_px / width, 0.5)
        controls = {
            "AeEnable": False,
            "AwbEnable": False,
            "NoiseReductionMode": 0,  # off: a Pi 5's temporal filter would blend the two bands
            "FrameDurationLimits": (FRAME_US, self.settings.max_exposure_us + FRAME_US),
        }
        if "AfMode" in self._device.camera_controls:
            controls["AfMode"] = 0  # manual: autofocus hunts in NIR
        configuration = self._device.create_still_configuration(
            # "BGR888" is R, G, B in memory.
            main={"format": "BGR888", "size": (round(width * scale), round(height * scale))},
            raw={"format": mode["unpacked"], "size": mode["size"]},
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            buffer_count=4,
            queue=False,
            controls=controls,
        )
        self._device.configure(configuration)
        self._limits = self._device.camera_controls
        self._device.start()

    def _next_request(self, not_before_s: float) -> Any:
        frame_s = max(self._frame_s, self._sent["ExposureTime"] / 1e6)
        wait_s = max(STALL_S, STALL_FRAMES * frame_s)
        try:
            return self._device.capture_request(wait=wait_s, flush=round(not_before_s * 1e9))
        except TimeoutError as error:
            problem = f"The camera sent no frame for {wait_s:.0f} s"
            raise RigError("stall", problem, RESEAT) from error
        except (RuntimeError, OSError) as error:
            raise _explain(error) from error

    def _read(self, request: Any, metadata: dict[str, Any]) -> Frame:
        # Raw rows come as padded bytes. The format is the one granted, such as "SBGGR10" on a
        # Pi 4 or "SBGGR16" on a Pi 5, and its order may differ from the one asked for.
        name, (width, _) = request.config["raw"]["format"], request.config["raw"]["size"]
        raw_format = RAW_FORMAT.fullmatch(name)
        if not raw_format:
            problem = f"The camera gives its raw pictures as {name}, which nirscene cannot read"
            fix = "Update picamera2 and libcamera with `sudo apt update && sudo apt full-upgrade`"
            raise RigError("camera", problem, fix)
        assert self.sensor is not None
        order, bits = raw_format[1], int(raw_format[2])
        mosaic = request.make_array("raw").view(np.uint16)[:, :width]
        return Frame(request.make_array("main"), mosaic, order, bits, metadata, self.sensor.model)


def _load_tuning(picamera2: Any, model: str) -> Any:
    """The sensor's tuning, for NoIR if there is one, with sRGB's tone curve. None if it has none.

    The factory curve is steeper and adapts to each picture, so that light could not be
    calculated from a picture, as `gamma.brighten` does.
    """
    for name in (f"{model}_noir.json", f"{model}.json"):
        try:
            tuning = picamera2.load_tuning_file(name)
        except RuntimeError:  # no such file
            continue
        contrast = picamera2.find_tuning_algo(tuning, "rpi.contrast")
        contrast.update(ce_enable=0, gamma_curve=gamma.tone_curve())
        return tuning
    return None


def _construct(picamera2: Any, number: int, tuning: Any) -> Any:
    """`Picamera2(...)`. On failure it closes the pipe that picamera2 would leak at each retry."""
    device = picamera2.__new__(picamera2)
    try:
        device.__init__(number, tuning=tuning)
    except Exception:
        if getattr(device, "is_open", False):  # it failed later, on its buffers
            with suppress(Exception):
                device.close()
        elif hasattr(device, "notifymeread"):
            device.notifymeread.close()
            os.close(device.notifyme_w)
        raise
    return device


def _full_field_mode(modes: list[dict[str, Any]], width_px: int) -> dict[str, Any]:
    """The smallest uncropped mode with a whole Bayer cell for each pixel, or else the largest."""
    fields = [math.prod(mode["crop_limits"][2:]) for mode in modes]
    whole = [mode for mode, field in zip(modes, fields, strict=True) if field > 0.95 * max(fields)]
    enough_px = min(2 * width_px, max(mode["size"][0] for mode in whole))
    large = (mode for mode in whole if mode["size"][0] >= enough_px)
    return min(large, key=lambda mode: (mode["size"][0], mode["bit_depth"]))


def _shows(metadata: dict[str, Any], sent: dict[str, Any]) -> bool:
    """Whether a frame was taken with `sent`, allowing for the sensor's steps."""
    return (
        math.isclose(metadata["ExposureTime"], sent["ExposureTime"], rel_tol=0.02, abs_tol=40)
        and math.isclose(metadata["AnalogueGain"], sent["AnalogueGain"], rel_tol=0.07)
        and math.dist(metadata["ColourGains"], sent["ColourGains"]) < 0.05
        and (
            "LensPosition" not in sent.keys() & metadata.keys()
            or abs(metadata["LensPosition"] - sent["LensPosition"]) < 0.1
        )
    )


def _explain(error: BaseException) -> RigError:
    """picamera2 raises the same type for most failures; the cause is down the chain."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    if "busy" in str(error).lower():
        fix = "Stop the other program; `sudo fuser -v /dev/media*` names it"
        return RigError("busy", "Another program is using the camera", fix)
    if isinstance(error, IndexError) or "no camera" in str(error).lower():
        return RigError("camera", "No camera was found", RESEAT)
    if "permission" in str(error).lower() or "dma" in str(error).lower():
        fix = "Run `sudo usermod -aG video $USER` and log in again"
        return RigError("permissions", f"The camera may not be opened ({error})", fix)
    return RigError("camera", f"The camera failed ({error})", RESEAT)
