"""Readiness, status and watchdog messages for systemd, as in sd_notify(3)."""

import os
import socket
from contextlib import suppress


class Notifier:
    """Does nothing unless systemd started this process."""

    def __init__(self) -> None:
        # Taken out of the environment, so that no child process speaks for this one.
        address = os.environ.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address

    def send(self, message: str) -> None:
        if self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
                channel.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)

    def beat(self) -> None:
        """Call while every camera's loop goes round: if one hangs, systemd restarts the service."""
        self.send("WATCHDOG=1")
