"""When to take the next pair: soon enough to follow the view, and no more often than that."""

import math
from dataclasses import dataclass

from nirscene.device.frames import Band
from nirscene.device.source import Source
from nirscene.live.watch import Watcher
from nirscene.pipeline.settings import Region

LINGER_S = 3.0  # after a pair that a person asked for, because they often ask for another


@dataclass(frozen=True)
class Interest:
    """What the models need to have watched."""

    regions: dict[str, Region]  # by model name
    bands: frozenset[Band]
    undecided: bool  # more pairs could soon change a state
    due_s: float = math.inf  # when a pair is needed, even if nothing changes


class Pace:
    """Tells the loop when a pair is due, and glances at the view in between."""

    def __init__(self, source: Source) -> None:
        self._source, self._clock = source, source.hardware.clock
        self._watcher = Watcher()
        self._interest = Interest({}, frozenset(), undecided=False)
        self._last_pair_s = self._due_s = -math.inf
        self._rest_at_s = math.inf  # when the source may move to the band that is best to watch
        self._confirmations = 0  # pairs in a row that were taken to settle a state

    def hurry(self) -> None:
        """Take a pair as soon as the source allows."""
        self._due_s, self._confirmations = -math.inf, 0

    def pair_is_due(self) -> bool:
        continuous = self._source.settings.pace.mode == "continuous"
        return continuous or (self._clock.now() >= self._due_s and self._source.may_take())

    def plan(self, began_s: float, interest: Interest, *, asked: bool) -> None:
        """After a pair that began at `began_s`, choose when to take the next."""
        settings = self._source.settings
        self._interest, self._last_pair_s, self._rest_at_s = interest, began_s, math.inf
        # A label that flickers for ever gets only so many confirming pairs.
        confirming = interest.undecided and self._confirmations < 2 * settings.steady.pairs
        self._confirmations = self._confirmations + 1 if confirming else 0
        self._watch(stay=True)
        if confirming:
            self._due_s = began_s + settings.steady.apart_s
        elif settings.pace.mode == "interval":
            self._due_s = began_s + settings.pace.interval_s
        else:
            self._rest_at_s = self._clock.now() + (LINGER_S if asked else 0)
        self._due_s = min(self._due_s, interest.due_s)

    def glance(self) -> float:
        """Look for a change; returns how long to wait afterwards.

        Every mode glances, which keeps the exposure current and finds a stalled camera.
        """
        source, pace = self._source, self._source.settings.pace
        next_s = self._clock.now() + pace.glance_s
        if self._rest_at_s <= self._clock.now() < self._due_s:
            self._rest_at_s = math.inf
            self._watch(stay=False)
        glance = source.glance()
        # A move of the filter is not spent on a view that is still changing.
        if (
            glance
            and pace.mode == "watch"
            and self._watcher.wants_pair(glance, pace.changed_share, once_still=source.has_nir)
        ):
            if self._confirmations:  # a pair is coming anyway, but the count starts again
                self._confirmations = 1
            else:
                self.hurry()
        if self._due_s > self._clock.now() or self.pair_is_due():
            next_s = min(next_s, self._due_s)
        return next_s - self._clock.now()

    def _watch(self, *, stay: bool) -> None:
        watch = self._source.watch(self._interest.bands, stay=stay)
        self._watcher.reset(watch.reference, self._interest.regions or {"": Region()})
        self._due_s = min(self._last_pair_s + watch.longest_s, self._interest.due_s)
