"""Check a rig layer by layer, from the library up to the filter, and say how to mend what fails."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from nirscene.device.errors import RigError
from nirscene.device.frames import Band
from nirscene.device.rig import Rig
from nirscene.device.verdict import UNCONFIRMED_MESSAGE, Verdict, compare, judge_filter

NEEDS_DAYLIGHT = (
    "Try again in daylight, on a still view with several colours, such as sky and grass"
)


@dataclass(frozen=True)
class Check:
    """One line of `doctor`'s report. `layer` is as in `RigError`."""

    layer: str
    outcome: Literal["ok", "failed", "unsure"]
    message: str


def run_checks(rig: Rig) -> list[Check]:
    """Run each check, unless one that it depends on has failed."""
    permissions = _attempt(_permissions, rig)
    library = _attempt(_library, rig)
    checks = [library, permissions]
    if library.outcome == permissions.outcome == "ok":
        checks.append(_attempt(_camera, rig))
    if rig.settings.has_filter:
        checks.append(_attempt(_pins, rig))
        if all(check.outcome == "ok" for check in checks):
            checks.append(check_filter(rig))
    return checks


def check_filter(rig: Rig) -> Check:
    """Tell from pictures whether the filter moves, which way round, and of which kind it is."""
    return _attempt(_filter, rig)


def filter_verdict(rig: Rig) -> Verdict:
    """Move the filter both ways. It `WORKS` only if both pairs confirm the `filter` setting too.

    A fault must show in both pairs, since a person walking by can spoil one. A filter that goes
    only one way gets there in the first move, so that move is not judged.
    """
    rig.expose()
    first, second = _strict_verdict(rig), _strict_verdict(rig)
    return first if first is second else Verdict.CANNOT_TELL


def _strict_verdict(rig: Rig) -> Verdict:
    exposures = rig.expose()
    verdict = judge_filter(exposures, rig.settings)
    if verdict is not Verdict.WORKS:
        return verdict
    kind = compare(exposures).kind
    if kind is None:
        return Verdict.CANNOT_TELL
    return Verdict.WORKS if kind == rig.settings.filter else Verdict.WRONG_KIND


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
    if fault := verdict.fault(rig.settings):
        raise fault
    if verdict is Verdict.UNCONFIRMED:
        return Check("filter", "unsure", UNCONFIRMED_MESSAGE)
    if verdict is Verdict.CANNOT_TELL:
        doubt = "This view and light do not show whether the filter is wired and set rightly"
        return Check("filter", "unsure", f"{doubt}. {NEEDS_DAYLIGHT}.")
    return Check("filter", "ok", "it moves both ways, the right way round, and is of the kind set")
