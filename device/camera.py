"""The picamera2 adapter: frames taken with the controls asked for, or a `RigError` in time."""

import gc
import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from nirscene.device.clock import Clock
from nirscene.device.errors import RigError
from nirscene.device.frames import Controls, Frame
from nirscene.device.settings import CameraSettings

FRAME_US = 33_333
STALL_S, STALL_FRAMES = 2.0, 10  # a wait for one frame ends after the longer of these
MAX_WRONG_FRAMES = 40  # controls take 3 to 12 frames to apply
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
            "`--system-site-packages`; elsewhere, use `--simulate DATASET`"
        )
        raise RigError("library", f"picamera2 cannot be imported ({error})", fix) from error
    return Picamera2


@dataclass(frozen=True)
class Sensor:
    model: str
    mode: dict[str, Any]  # one of picamera2's `sensor_modes`


class Camera:
    """Open it, `send` controls as early as they are known, and `grab` frames."""

    def __init__(self, settings: CameraSettings, clock: Clock, library: Callable[[], Any]) -> None:
        self.settings = settings
        self.sensor: Sensor | None = None
        self._clock = clock
        self._library = library
        self._device: Any = None
        self._limits: dict[str, Any] = {}
        self._sent: dict[str, Any] = {}
        self._frame_s = FRAME_US / 1e6

    @property
    def has_lens(self) -> bool:
        return "LensPosition" in self._limits

    def open(self) -> None:
        picamera2 = self._library()
        try:
            self.sensor = self.sensor or self._identify(picamera2)
            try:
                tuning = picamera2.load_tuning_file(f"{self.sensor.model}_noir.json")
            except RuntimeError:  # some sensors have no NoIR tuning
                tuning = None
            self._device = _construct(picamera2, self.settings.number, tuning)
            self._start(self.sensor.mode)
        except (RuntimeError, IndexError, OSError) as error:
            self.close()
            raise _explain(error) from error

    def close(self) -> None:
        device, self._device, self._sent = self._device, None, {}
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
        """The first frame that shows `controls` and whose exposure began at `not_before_s`+."""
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
                if _shows(metadata, self._sent):
                    return self._read(request, metadata)
            finally:
                request.release()
        shown = {name: metadata.get(name) for name in self._sent}
        problem = f"The camera was asked for {self._sent} but keeps giving {shown}"
        raise RigError("camera", problem, "Lower camera.max_exposure_us or camera.max_gain")

    def _identify(self, picamera2: Any) -> Sensor:
        """Tuning is fixed when libcamera starts, so the sensor's name takes a first opening."""
        self._device = _construct(picamera2, self.settings.number, None)
        model = self._device.camera_properties["Model"]
        modes = [m for m in self._device.sensor_modes if m.get("unpacked", "").startswith("S")]
        self.close()
        gc.collect()  # a failed opening, left in a reference cycle, would keep libcamera running
        if not modes:
            raise RigError("camera", f"{model} is no colour Pi camera", "Check camera.number")
        return Sensor(model, _full_field_mode(modes, self.settings.width_px))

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
        mosaic = request.make_array("raw").view(np.uint16)[:, :width]
        return Frame(request.make_array("main"), mosaic, name[1:5], int(name[5:]), metadata)


def _construct(picamera2: Any, number: int, tuning: Any) -> Any:
    """`Picamera2(...)`, less the pipe it leaks on failure, which retrying would pile up."""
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
    modes = [mode for mode in modes if mode["bit_depth"] >= 10]  # 8-bit rows are laid out otherwise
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
            "LensPosition" not in sent
            or abs(metadata.get("LensPosition", math.inf) - sent["LensPosition"]) < 0.1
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
