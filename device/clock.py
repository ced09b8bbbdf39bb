"""Time, real or virtual."""

import time
from threading import Event
from typing import Protocol


def uptime_s() -> float:
    """Seconds on a clock that is never set, and that runs on while the computer sleeps."""
    if hasattr(time, "CLOCK_BOOTTIME"):  # Linux, whose monotonic clock sleeps too
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.monotonic()


class Clock(Protocol):
    """All waiting goes through one of these, so that a simulation need not really wait."""

    def now(self) -> float:
        """Seconds on the monotonic clock that stamps the camera's frames."""

    def sleep(self, seconds: float, wake: Event | None = None) -> None:
        """Wait, at most until `wake` is set. A negative wait is no wait."""


class RealClock:
    """The machine's own monotonic clock."""

    _interrupted = False

    def interrupt(self) -> None:
        """Be Ctrl-C for a thread that gets no signals: the next `sleep` to end raises it."""
        self._interrupted = True

    def now(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float, wake: Event | None = None) -> None:
        (wake or Event()).wait(max(seconds, 0))
        if self._interrupted:
            self._interrupted = False  # tidying up may need to sleep too
            raise KeyboardInterrupt


class VirtualClock:
    """Advances only when slept on, so a simulated hour takes seconds and repeats exactly."""

    def __init__(self) -> None:
        self._ns = 0

    def now(self) -> float:
        return self._ns / 1e9

    def sleep(self, seconds: float, wake: Event | None = None) -> None:
        if seconds > 0 and not (wake and wake.is_set()):
            self._ns += max(1, round(seconds * 1e9))
