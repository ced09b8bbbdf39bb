"""Readiness, status and watchdog messages for systemd, as in sd_notify(3)."""

import os
import socket
import time
from contextlib import suppress

BEAT_S = 1.0


class Notifier:
    """Does nothing unless systemd started this process."""

    def __init__(self) -> None:
        # Taken out of the environment, so that no child process speaks for this one.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._next_beat_s = 0.0

    def send(self, message: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
                channel.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)

    def beat(self) -> None:
        """Call while every camera's loop goes round: if one hangs, systemd restarts the service."""
        if time.monotonic() >= self._next_beat_s:
            self._next_beat_s = time.monotonic() + BEAT_S
            self.send("WATCHDOG=1")
