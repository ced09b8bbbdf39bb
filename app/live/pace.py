"""When to take the next pair: soon enough to follow the view, seldom enough to spare the filter."""

import math

from nirscene.device.bands import Exposures
from nirscene.device.frames import Band
from nirscene.device.rig import Rig
from nirscene.live.watch import Watcher

BURST_SHARE = 0.25  # of an hour's moves may be made at once
MOVES_PER_PAIR = 2  # at most: one more to return to the band that has light


class Pace:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._watcher: Watcher | None = None
        self._due_s = -math.inf
        self._confirmations = 0
        self._spent = 0.0  # moves that time has not yet paid back
        self._counted_moves = rig.moves
        self._counted_s = rig.clock.now()

    def hurry(self) -> None:
        """Take a pair as soon as the budget allows."""
        self._due_s, self._confirmations = -math.inf, 0

    def forgive_moves(self) -> None:
        """Moves that a person asked for do not count against the budget."""
        self._counted_moves = self._rig.moves

    def pair_is_due(self) -> bool:
        rig, pace = self._rig, self._rig.settings.pace
        # A leaky bucket whose size and hourly leak add up to the budget: no hour can exceed it.
        now_s, burst = rig.clock.now(), BURST_SHARE * pace.moves_per_hour
        leaked = (now_s - self._counted_s) * (pace.moves_per_hour - burst) / 3600
        self._spent = min(max(self._spent - leaked, 0) + rig.moves - self._counted_moves, burst)
        self._counted_moves, self._counted_s = rig.moves, now_s
        affordable = pace.mode != "watch" or self._spent + MOVES_PER_PAIR <= burst
        return pace.mode == "continuous" or (now_s >= self._due_s and affordable)

    def glance(self) -> float:
        """Look through the filter where it rests; returns how long to wait afterwards.

        Every mode glances: it keeps the exposure current and notices a stalled camera.
        """
        rig, pace = self._rig, self._rig.settings.pace
        next_s = rig.clock.now() + pace.glance_s
        if rig.band is not None and rig.settings.switcher.kind != "manual":
            frame, watcher = rig.shoot(rig.band), self._watcher
            if pace.mode == "watch" and watcher and watcher.wants_pair(frame, pace.changed_share):
                self.hurry()
        if self._due_s > rig.clock.now() or self.pair_is_due():
            next_s = min(next_s, self._due_s)
        return next_s - rig.clock.now()

    def plan(self, exposures: Exposures, began_s: float, undecided: bool) -> None:
        """Choose when the pair after `exposures` is taken, and which band to watch until then."""
        rig, settings = self._rig, self._rig.settings
        resting = list(exposures)[-1]
        # A label that flickers for ever gets only so many confirming pairs.
        confirming = undecided and self._confirmations < 2 * settings.steady.pairs
        self._confirmations = self._confirmations + 1 if confirming else 0
        if confirming:
            wait_s = settings.steady.apart_s
        elif settings.pace.mode == "interval":
            wait_s = settings.pace.interval_s
        else:
            wait_s = settings.pace.idle_s
            if exposures[resting].dark and (resting is Band.NIR or not exposures[Band.NIR].dark):
                resting = resting.other  # nothing can be seen to change in a dark band
                rig.select(resting)
                wait_s *= MOVES_PER_PAIR
        self._due_s = began_s + wait_s
        self._watcher = self._watcher or Watcher(exposures[resting])
        self._watcher.reset(exposures[resting])
