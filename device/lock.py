"""Lets only one nirscene use a Pi camera. A second is refused before it can drive a pin."""

import errno
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from nirscene.device.errors import RigError

LOCK_NAME = "nirscene-camera"


@contextmanager
def holding_camera(number: int) -> Iterator[None]:
    """The lock is an abstract socket name: every user sees it, and a crash leaves nothing stale."""
    if sys.platform != "linux":  # no Pi camera to hold
        yield
        return
    with socket.socket(socket.AF_UNIX) as lock:
        try:
            lock.bind(f"\0{LOCK_NAME}-{number}")
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            fix = (
                "Its web page offers the checks, calibration and capture; to work in a terminal "
                "instead, first run `sudo systemctl stop nirscene`"
            )
            problem = "The nirscene service (or another nirscene command) holds the camera"
            raise RigError("busy", problem, fix) from None
        yield
