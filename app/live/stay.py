"""Someone who walks past is not news: a thing is reported only once it has stayed."""

import math

from nirscene.pipeline.states import UNUSUAL


class Stay:
    """Holds back the votes for "unusual" until they have gone on for `stay_s`."""

    def __init__(self, stay_s: float) -> None:
        self._stay_s = stay_s
        self._ends_s = math.inf
        self.due_s = math.inf  # when a pair is needed to see whether the thing is still there

    def vote(self, vote: str, state: str, time_s: float) -> str:
        """The vote to count, for a recogniser that is now in `state`."""
        self._ends_s = min(self._ends_s, time_s + self._stay_s) if vote == UNUSUAL else math.inf
        waiting = vote == UNUSUAL != state and time_s < self._ends_s
        self.due_s = self._ends_s if waiting else math.inf
        return state if waiting else vote
