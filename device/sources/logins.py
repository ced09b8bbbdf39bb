"""Refused logins, remembered for the whole process: cameras lock out those who keep guessing."""

import time

from nirscene.device.errors import RigError
from nirscene.device.settings import CameraSettings

LOGIN_PAUSE_S = 60.0

# By the whole address, so that each camera has its own pause and a mended password need not wait.
_refused_s: dict[str, float] = {}


def note_refusal(camera: CameraSettings) -> RigError:
    """Begin the camera's pause. Returns the fault to raise."""
    _refused_s[camera.source] = time.monotonic()
    return _refusal(camera)


def refuse_during_pause(camera: CameraSettings) -> None:
    """Repeat a recent refusal without asking the camera."""
    refused_s = _refused_s.get(camera.source)
    if refused_s is not None and time.monotonic() - refused_s < LOGIN_PAUSE_S:
        raise _refusal(camera)


def _refusal(camera: CameraSettings) -> RigError:
    scheme = camera.source.partition(":")[0]
    return RigError(
        "login",
        f"The camera at {camera.shown_source} refused the login, which is tried once a minute",
        f"Give the user and password in `camera.source`, as in {scheme}://USER:PASSWORD@HOST/PATH",
    )
