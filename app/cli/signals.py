"""Stopping in good order, whichever signal asks for it."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager

# By default all but SIGINT end the process on the spot, which could leave the filter's coil on.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
TIDYING_S = 5.0


@contextmanager
def stopped_by_signals() -> Iterator[None]:
    """Each of those signals raises `KeyboardInterrupt`, so that every `finally` runs.

    A second interrupt would break into those, so for `TIDYING_S` further signals are ignored.
    """
    interrupted_s: float | None = None

    def interrupt(*_: object) -> None:
        nonlocal interrupted_s
        if interrupted_s is None or time.monotonic() - interrupted_s > TIDYING_S:
            interrupted_s = time.monotonic()
            raise KeyboardInterrupt

    numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    heeded = [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, interrupt) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():  # once interrupted, the process is on its way out
            signal.signal(number, handler if interrupted_s is None else signal.SIG_IGN)
