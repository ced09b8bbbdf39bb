"""Camera and filter together: a frame of each band, with as few moves and waits as possible."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from nirscene.device.camera import Camera, import_picamera2
from nirscene.device.clock import Clock, RealClock
from nirscene.device.exposure import AutoExposure
from nirscene.device.frames import Band, Controls, Exposures, Frame
from nirscene.device.lock import holding_camera
from nirscene.device.settings import RigSettings
from nirscene.device.switchers import Prompt, Switcher, ask_person

MAX_RETAKES = 5  # enough to go from full sun to the longest exposure


@dataclass(frozen=True)
class Hardware:
    """The clock, libraries and devices that a rig uses. The defaults are the real ones."""

    clock: Clock = field(default_factory=RealClock)
    picamera2: Callable[[], Any] = import_picamera2
    pin_factory: Any = None
    prompt: Prompt = ask_person
    device_nodes: Path | None = Path("/dev")
    camera_lock: Callable[[int], AbstractContextManager[object]] = holding_camera  # by its number


class Rig:
    """Opens its parts when first needed, and again after `close`. For use from one thread."""

    def __init__(self, settings: RigSettings, hardware: Hardware | None = None) -> None:
        self.hardware = hardware or Hardware()
        self.clock = self.hardware.clock
        self.moves = 0
        self.band: Band | None = None  # where the filter was last sent
        self._switcher: Switcher | None = None
        self._settled_s = 0.0
        self._asked: Controls | None = None
        self._night = False
        self._camera = Camera(settings.camera, self.clock, self.hardware.picamera2)
        self._camera_open = False
        self._held: ExitStack | None = None  # the camera's lock
        self.settings = settings
        self._exposure = {band: AutoExposure(band, settings.camera) for band in Band}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def camera(self) -> Camera:
        if not self._camera_open:
            self.hold()
            self._camera.open()
            self._camera_open = True
        return self._camera

    @property
    def switcher(self) -> Switcher:
        if self._switcher is None:
            self.hold()
            hardware = self.hardware
            self._switcher = Switcher(
                self.settings, self.clock, hardware.pin_factory, hardware.prompt
            )
        return self._switcher

    def hold(self) -> None:
        """Keep every other nirscene from the camera and the pins, until `close`."""
        if self._held is None:
            held = ExitStack()
            held.enter_context(self.hardware.camera_lock(self.settings.camera.number))
            self._held = held

    def close(self) -> None:
        """Pins first, because closing a wedged camera can hang."""
        held, self._held = self._held or ExitStack(), None
        with held:
            try:
                self._release_pins()
            finally:
                self.close_camera()

    def close_camera(self) -> None:
        """Leaves the filter alone, so that retrying a broken camera does not wear it."""
        self._camera_open = False
        self._camera.close()

    def configure(self, settings: RigSettings) -> None:
        """Go on with other settings. The camera is reopened only if its own have changed."""
        self._release_pins()
        if settings.camera != self.settings.camera:
            self.close()
            self._camera = Camera(settings.camera, self.clock, self.hardware.picamera2)
        # What was learnt of each band may have been learnt through the wrong filter.
        self._exposure = {band: AutoExposure(band, settings.camera) for band in Band}
        self.settings = settings

    def controls(self, band: Band) -> Controls:
        """What automatic exposure wants for the band's next frame."""
        return self._exposure[band].controls

    def select(
        self, band: Band, controls: Controls | None = None, settle_s: float | None = None
    ) -> None:
        """Send the band's controls, then the filter: the two delays run side by side."""
        self._asked = controls or self.controls(band)
        self.camera.send(self._asked)
        if not self.settings.has_filter:
            self.band = band
            return
        if self.switcher.light(band is Band.NIR):
            self._settled_s = max(self._settled_s, self.clock.now())
        if band is not self.band:
            self.band = None  # unknown, should the move fail
            settle_s = self.settings.switcher.settle_s if settle_s is None else settle_s
            self._settled_s = self.switcher.move(band, settle_s)
            self.band = band
            self.moves += 1

    def shoot(self, band: Band, controls: Controls | None = None, *, retake: bool = True) -> Frame:
        """One frame of `band`, taken again if its exposure or white balance is far off."""
        controls, unfiltered = controls or self.controls(band), not self.settings.has_filter
        exposure = self._exposure[band]
        try:
            for _ in range(1 + MAX_RETAKES):
                self.select(band, controls)
                frame = self.camera.grab(controls, self._settled_s)
                if not retake or exposure.update(frame, controls, unfiltered=unfiltered):
                    break
                controls = self.controls(band)
        finally:
            # At night NIR is watched twice a second: a steady lamp is better than a flashing one.
            if self._switcher and not self._night:
                self._switcher.light(False)
        return frame

    def expose(self) -> Exposures:
        """A frame of each band for one move, starting where the filter rests."""
        return self.finish_pair(self.begin_pair())

    def begin_pair(self) -> Exposures:
        """Take a frame where the filter rests, and start it moving to the other band."""
        first = self.band or Band.VISIBLE
        # The controls in force need no waiting for; better ones go out with the next move.
        begun = {first: self.shoot(first, self._asked if self.band else None)}
        self.select(first.other)
        return begun

    def finish_pair(self, begun: Exposures) -> Exposures:
        """Wait for the filter, and add the other band's frame to what `begin_pair` gave."""
        [first] = begun
        exposures = begun | {first.other: self.shoot(first.other)}
        self._night = exposures[Band.VISIBLE].dark
        return exposures

    def _release_pins(self) -> None:
        switcher, self._switcher, self.band = self._switcher, None, None
        if switcher:
            switcher.close()
