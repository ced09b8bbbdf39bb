"""The filter's budget of moves: a leaky bucket.

The bucket's size and its leak in an hour add up to the budget, so no hour can exceed that.
"""

import math

from nirscene.device.clock import Clock

BURST_SHARE = 0.25  # of an hour's moves may be made at once
MOVES_PER_PAIR = 2  # at most: one between its frames, and one back to the band being watched
_SHORT_FOR_S = 300.0  # after a refusal, so that a busy view is reported once, not at each pair


class MoveBudget:
    """Counts the filter's moves, and says whether another pair can be afforded."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._owed = 0.0  # moves that time has not yet paid back
        self._counted_s = clock.now()
        self._refused_s = -math.inf

    @property
    def short(self) -> bool:
        """Whether a pair has lately had to wait."""
        return self._clock.now() - self._refused_s < _SHORT_FOR_S

    def spend(self, moves: int) -> None:
        self._owed += moves

    def allows_pair(self, moves_per_hour: int) -> bool:
        now_s, burst = self._clock.now(), BURST_SHARE * moves_per_hour
        leaked = (now_s - self._counted_s) * (moves_per_hour - burst) / 3600
        self._owed, self._counted_s = min(max(self._owed - leaked, 0), burst), now_s
        if self._owed + MOVES_PER_PAIR <= burst:
            return True
        self._refused_s = now_s
        return False
