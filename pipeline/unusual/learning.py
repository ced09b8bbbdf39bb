"""Which views of a live camera an `unusual` model may learn by itself: those that came gradually.

Light moves a view in small steps, and a thing arrives in one. From then on nothing is learned
until the thing has gone, even while the model calls the view usual: dusk may have hidden the
thing, and dawn would bring it back gradually. Darkness counts as an arrival, for the same reason.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.manifest import LightKind
from nirscene.pipeline.unusual.memory import Memory, overall
from nirscene.pipeline.unusual.teaching import Sight, Teacher

# Novelties, as shares of the limit.
_KNOWN = 0.5  # a view with less has nothing to teach
_ON_ITS_WAY = 0.2  # what an earlier view must have had: the change is not just passing through
_SUDDEN = 1.0  # a step from an earlier view: one that would be reported by itself
_SAME_VIEW = 1.0  # the median tile's, when a new kind of light is compared with the old
_STEP_S = 30.0  # a step spans at least this, or a slow thing would enter in many small ones
_DIMMER_STOPS = 1.0  # light that is this much dimmer than when a thing came may hide it


class _Arrival(NamedTuple):
    """The light in which something new showed, or would show."""

    light: LightKind
    level_stops: float

    def may_be_hidden_in(self, sight: Sight) -> bool:
        dimmer = float(sight.look.level_stops) < self.level_stops - _DIMMER_STOPS
        return dimmer or sight.light != self.light


class Gradual:
    """Follows one camera's views in order, for one model and those that are made from it."""

    def __init__(self) -> None:
        self._calm: deque[tuple[float, Sight]] = deque(maxlen=2)  # views with nothing new; timed
        self._arrival: _Arrival | None = None  # until what came has gone
        self._last: Sight | None = None  # None after darkness
        self._last_novelty = 0.0

    def see_nothing(self) -> None:
        """Call for a pair that is too dark to judge."""
        self._last = None

    def worth_learning(self, teacher: Teacher, sight: Sight, time_s: float) -> bool:
        """Whether the teacher's model should be taught the next view, which came at `time_s`."""
        memory = teacher.head_for(sight.light).memory
        tiles = memory.novelty(sight.look)
        last, novelty = self._last, overall(tiles)
        went = last and last.light == sight.light and self._last_novelty - novelty > _KNOWN
        self._last, self._last_novelty = sight, novelty
        if sight.light not in teacher.model.manifest.readers:
            # A lamp comes on in one step, so the view has only to be the same one, and at rest.
            at_rest = overall(_step(memory, last, sight)) < _KNOWN
            was_calm = self._calm and not self._arrival
            return bool(was_calm and at_rest and np.median(tiles) < _SAME_VIEW)
        if last is None and self._calm and not self._arrival:
            self._arrival = _Arrival(sight.light, float(memory.looks.level_stops.max()))
        earlier = self._calm_before(time_s)
        step = _step(memory, earlier, sight)
        # A thing counts even if it is too faint to report: learned, it would hide plainer ones.
        least_step = _KNOWN if self._arrival else _SUDDEN
        if overall(np.minimum(tiles / _KNOWN, step / least_step)) >= 1:
            self._arrival = self._arrival or _Arrival(sight.light, float(sight.look.level_stops))
            return False
        if self._arrival and not went and self._arrival.may_be_hidden_in(sight):
            return False
        self._arrival = None
        if not self._calm or time_s - self._calm[-1][0] >= _STEP_S:
            self._calm.append((time_s, sight))
        if novelty < _KNOWN or earlier is None or earlier.light != sight.light:
            return False
        return overall(memory.novelty(earlier.look)) >= _ON_ITS_WAY

    def _calm_before(self, time_s: float) -> Sight | None:
        earlier = [sight for then_s, sight in self._calm if time_s - then_s >= _STEP_S]
        return earlier[-1] if earlier else None


def _step(memory: Memory, earlier: Sight | None, sight: Sight) -> Floats:
    """Each tile's novelty beside one earlier view alone; infinite if they cannot be compared."""
    if earlier is None or earlier.light != sight.light:
        return np.full_like(sight.look.nir_stops, np.inf)
    return memory.holding([earlier.look]).novelty(sight.look)
