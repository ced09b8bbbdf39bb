"""Time for the journal, on a computer whose clock cannot be trusted.

A Pi has no clock of its own: it wakes at the time of its last shutdown, or in 1970, and jumps when
the network answers. So the journal counts seconds on its own clock, which only goes forward. Order,
durations and ages come from that. Each run, a stretch of time for which the service was on, has one
offset from that clock to the calendar, and correcting the offset dates the whole run afresh.
"""

import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

DAY_S = 86_400
_JUMP_S = 2.0  # the two clocks are read a moment apart; a larger difference is a jump
_SLEEP_S = 60.0  # a computer suspended for longer than this was off
_EARLIEST_S = datetime(2025, 1, 1, tzinfo=UTC).timestamp()  # older than nirscene: an unset clock


@dataclass
class Run:
    """A row of the table `runs`."""

    id: int
    first_s: float
    last_s: float
    offset_s: float  # add it to get Unix time
    clock_behind: bool = False  # by the calendar it starts before the last run ended

    @classmethod
    def after(cls, previous: "Run | None", unix_s: float) -> Self:
        """The run that starts at the calendar time `unix_s`."""
        first_s = 0.0
        if previous:
            # A gap counts for a day at most, or a clock set years ahead would age everything out.
            off_s = unix_s - (previous.last_s + previous.offset_s)
            first_s = previous.last_s + min(max(off_s, 0), DAY_S)
        number = previous.id + 1 if previous else 1
        return cls(number, first_s, first_s, unix_s - first_s, _is_behind(unix_s, previous))


class JournalClock:
    """Keeps `run` up to date. Its `last_s` is the present."""

    def __init__(self, previous: Run | None) -> None:
        self._start(previous)

    def advance(self) -> bool:
        """Read the clocks. False means that the run cannot go on: call `start_next_run`."""
        run = self.run
        if _slept_s() - self._slept_s > _SLEEP_S:
            return False
        run.last_s = run.first_s + time.monotonic() - self._started_s
        offset_s = time.time() - run.last_s
        if abs(offset_s - run.offset_s) > _JUMP_S:
            behind = _is_behind(run.first_s + offset_s, self._previous)
            if behind and not run.clock_behind:  # the old dates were possible, and these are not
                return False
            run.offset_s, run.clock_behind = offset_s, behind
        return True

    def start_next_run(self) -> None:
        self._start(self.run)

    def _start(self, previous: Run | None) -> None:
        self._previous, self._started_s, self._slept_s = previous, time.monotonic(), _slept_s()
        self.run = Run.after(previous, time.time())


def _is_behind(unix_s: float, previous: Run | None) -> bool:
    ended_s = previous.last_s + previous.offset_s if previous else 0
    return unix_s < max(ended_s, _EARLIEST_S) - _JUMP_S


def _slept_s() -> float:
    """How long the computer has been suspended since it booted. Only Linux tells."""
    if not hasattr(time, "CLOCK_BOOTTIME"):
        return 0.0
    return time.clock_gettime(time.CLOCK_BOOTTIME) - time.clock_gettime(time.CLOCK_MONOTONIC)
