"""From the label of each pair to a state that a passer-by does not change."""

from nirscene.device.settings import ConfirmSettings
from nirscene.pipeline.result import Result
from nirscene.pipeline.states import UNKNOWN


class ConfirmedState:
    """Each pair casts a vote. The state changes when enough votes in a row agree on another."""

    def __init__(self, state: str = UNKNOWN) -> None:
        self.state = state
        self._candidate = state
        self._agreeing = 0
        self._since_s = 0.0
        self._doubts = 0  # pairs in a row that did not show the state
        self._doubted_since_s = 0.0

    @property
    def undecided(self) -> bool:
        """Whether more pairs could soon change the state."""
        return self._doubts > 0

    def forget(self) -> None:
        self.state, self._doubts = UNKNOWN, 0

    def vote_of(self, result: Result, settings: ConfirmSettings) -> str:
        """Hysteresis: another class must lead the current one by a margin to count against it."""
        if result.label is None:
            return UNKNOWN
        lead = result.scores[result.label] - result.scores.get(self.state, -1)
        return result.label if lead >= settings.margin else self.state

    def count(
        self, vote: str, time_s: float, settings: ConfirmSettings, leaning: str | None = None
    ) -> None:
        """`leaning` is the top class of a pair whose evidence was too weak for an answer.

        Such a pair keeps a run of votes for that class going, but cannot begin or end one.
        """
        unsure = self.undecided and leaning == self._candidate
        if unsure:
            vote = self._candidate
        if vote == self.state:
            self._doubts = 0
            return
        if not self._doubts:
            self._doubted_since_s = time_s
        if vote != self._candidate or not self._doubts:
            self._candidate, self._agreeing, self._since_s = vote, 0, time_s
        self._agreeing += 1
        self._doubts += 1
        # Both counted and timed, so that fast pairs are no easier to convince than slow ones.
        span_s = (settings.pairs - 1) * settings.apart_s - 1e-6  # allowing for rounding
        agreed = self._agreeing >= settings.pairs and time_s - self._since_s >= span_s
        if agreed and not unsure:
            self.state, self._doubts = vote, 0
        elif self._doubts >= 2 * settings.pairs and time_s - self._doubted_since_s >= 2 * span_s:
            self.state = UNKNOWN  # the votes disagree, but the old state is clearly gone
