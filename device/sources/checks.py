"""`doctor` and `calibrate` for any source, and the USB cameras that there are to choose from."""

from dataclasses import dataclass
from pathlib import Path

from nirscene.device.calibrate import calibrate
from nirscene.device.doctor import Check, run_checks
from nirscene.device.errors import RigError
from nirscene.device.settings import RigSettings
from nirscene.device.source import Source
from nirscene.device.sources.pi_camera import PiSource
from nirscene.pipeline.errors import InputError

USB_LINKS = Path("/dev/v4l/by-id")  # udev's names, which hold when cameras are plugged in anew
_FIRST_NODE = "-video-index0"  # a camera's further nodes carry metadata, not pictures


@dataclass(frozen=True)
class UsbCamera:
    """A camera that is plugged in. `source` is its value for `camera.source`."""

    source: str
    name: str


def usb_cameras() -> list[UsbCamera]:
    return [
        UsbCamera(str(link), link.name[len("usb-") : -len(_FIRST_NODE)].replace("_", " "))
        for link in sorted(USB_LINKS.glob(f"usb-*{_FIRST_NODE}"))
    ]


def check_source(source: Source) -> list[Check]:
    if isinstance(source, PiSource):
        return run_checks(source.rig)
    try:
        pair = source.take(asked=True)
    except RigError as error:
        source.recover(error)
        return [Check(error.layer, "failed", str(error))]
    except InputError as error:
        return [Check("camera", "failed", str(error))]
    height, width = pair.rgb.shape[:2]
    gives = f"{source.settings.camera.shown_source} gives {width}×{height} pictures"
    if pair.too_dark:
        return [Check("camera", "unsure", f"{gives}, but they are black")]
    return [Check("camera", "ok", gives)]


def calibrate_source(source: Source) -> RigSettings:
    if not isinstance(source, PiSource):
        raise InputError("Only a Pi camera has anything to calibrate")
    return calibrate(source.rig)
