"""Find the lowest layer of a rig that fails."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from nirscene.device.bands import Verdict, judge_filter
from nirscene.device.errors import RigError
from nirscene.device.frames import Band
from nirscene.device.rig import Rig

NEEDS_DAYLIGHT = (
    "This light does not show whether the filter moves: it is too dark, or holds no NIR, as under "
    "LEDs. Try again in daylight or under a halogen lamp"
)


@dataclass(frozen=True)
class Check:
    layer: str
    outcome: Literal["ok", "failed", "unsure"]
    message: str


def run_checks(rig: Rig) -> list[Check]:
    """Every check whose foundations passed."""
    permissions = _attempt(_permissions, rig)
    library = _attempt(_library, rig)
    checks = [library, permissions]
    if library.outcome == permissions.outcome == "ok":
        checks.append(_attempt(_camera, rig))
    checks.append(_attempt(_pins, rig))
    if all(check.outcome == "ok" for check in checks):
        checks.append(check_filter(rig))
    return checks


def check_filter(rig: Rig) -> Check:
    """Tell from pictures whether the filter works, is stuck or is reversed."""
    return _attempt(_filter, rig)


def filter_verdict(rig: Rig) -> Verdict:
    """Moves the filter both ways. A filter that goes only one way fails the later pair."""
    first, second = (judge_filter(rig.expose(), rig.settings) for _ in range(2))
    return first if first.fault and not second.fault else second


def _attempt(check: Callable[[Rig], Check], rig: Rig) -> Check:
    try:
        return check(rig)
    except RigError as error:
        return Check(error.layer, "failed", str(error))


def _library(rig: Rig) -> Check:
    rig.hardware.picamera2()
    return Check("library", "ok", "picamera2 imports")


def _permissions(rig: Rig) -> Check:
    """Checked first because, to libcamera, a camera that may not be opened is no camera."""
    patterns = {"media*": "video", "dma_heap/*": "video"}
    if rig.settings.switcher.pins or rig.settings.lamp_pin is not None:
        patterns["gpiochip*"] = "gpio"
    nodes = rig.hardware.device_nodes
    for pattern, group in patterns.items():
        for node in sorted(nodes.glob(pattern)) if nodes else ():
            if not os.access(node, os.R_OK | os.W_OK):
                fix = f"Run `sudo usermod -aG {group} $USER` and log in again"
                raise RigError("permissions", f"{node} may not be opened", fix)
    return Check("permissions", "ok", "no device is closed to this user")


def _camera(rig: Rig) -> Check:
    camera = rig.camera
    frame = camera.grab(rig.controls(rig.band or Band.VISIBLE), rig.clock.now())
    assert camera.sensor is not None
    size = f"{frame.rgb.shape[1]}×{frame.rgb.shape[0]}"
    return Check("camera", "ok", f"{camera.sensor.model} gives {size} pictures")


def _pins(rig: Rig) -> Check:
    pins = ", ".join(f"GPIO{pin}" for pin in rig.switcher.pins) or "no pins"
    return Check("pins", "ok", f"the {rig.settings.switcher.kind} switcher holds {pins}")


def _filter(rig: Rig) -> Check:
    verdict = filter_verdict(rig)
    if verdict.fault:
        raise verdict.fault
    if verdict is Verdict.CANNOT_TELL:
        return Check("filter", "unsure", f"{NEEDS_DAYLIGHT}.")
    return Check("filter", "ok", "it moves both ways, and the right way round")
