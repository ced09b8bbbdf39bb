"""Time for the journal, on a computer whose clock cannot be trusted.

A Pi has no clock of its own: it wakes at the time of its last shutdown, or in 1970, and jumps when
the network answers. So the journal also counts seconds on a clock of its own, which only goes
forward, and by which rows age. A run, the time for which the service has been on, has one offset
from that clock to the calendar. When the offset is corrected, the whole run is dated afresh.
"""

import time
from dataclasses import dataclass
from datetime import UTC, datetime

from nirscene.device.clock import uptime_s

DAY_S = 86_400
_JUMP_S = 2.0  # the two clocks are read a moment apart; a larger difference is a jump
_EARLIEST_S = datetime(2025, 1, 1, tzinfo=UTC).timestamp()  # older than nirscene: an unset clock


@dataclass(frozen=True)
class SavedRun:
    """How far a run had come when it was last saved."""

    id: int = 0
    last_s: float = 0  # on the journal's clock
    unix_s: float = 0


class Run:
    """The present run, which follows `previous`."""

    def __init__(self, previous: SavedRun) -> None:
        self.id, self._previous_unix_s = previous.id + 1, previous.unix_s
        unix_s, self._started_s = time.time(), uptime_s()
        # A gap counts for a day at most, or a clock set years ahead would age everything out.
        self._first_s = previous.last_s + min(max(unix_s - previous.unix_s, 0), DAY_S)
        self.last_s = self._first_s  # the present, on the journal's clock
        self._offset_s = unix_s - self._first_s

    @property
    def unix_s(self) -> float:
        return self.last_s + self._offset_s

    @property
    def saved(self) -> SavedRun:
        return SavedRun(self.id, self.last_s, self.unix_s)

    @property
    def clock_behind(self) -> bool:
        """Whether, by the calendar, it starts before the previous run ended."""
        return self._is_behind(self._offset_s)

    def unix_at(self, moment_s: float) -> float:
        """The calendar time of a reading of `uptime_s`, kept within this run."""
        return min(self._first_s + max(moment_s - self._started_s, 0), self.last_s) + self._offset_s

    def advance(self) -> float | None:
        """Read the clocks. Returns how far the run's dates have moved, which is mostly 0.

        None means that its dates were possible and now would not be: a new run must begin.
        """
        self.last_s = self._first_s + uptime_s() - self._started_s
        jump_s = time.time() - self.unix_s
        if abs(jump_s) <= _JUMP_S:
            return 0
        if self._is_behind(self._offset_s + jump_s) and not self.clock_behind:
            return None
        self._offset_s += jump_s
        return jump_s

    def _is_behind(self, offset_s: float) -> bool:
        return self._first_s + offset_s < max(self._previous_unix_s, _EARLIEST_S) - _JUMP_S
