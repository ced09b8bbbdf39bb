from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nirscene.device.settings import ConfirmSettings
from nirscene.live.confirming import ConfirmedState
from nirscene.pipeline.result import Result

SETTINGS = ConfirmSettings()


def states_after(votes, start="a", apart_s=2):
    confirmed, states = ConfirmedState(start), ""
    for number, vote in enumerate(votes):
        confirmed.count(vote, number * apart_s, SETTINGS)
        states += confirmed.state[0]
    return states


def test_three_agreeing_pairs_in_a_row_change_the_state():
    assert states_after("bbabbb") == "aaaaab"


def test_fast_pairs_must_agree_for_as_long_as_slow_ones():
    assert states_after("b" * 9, apart_s=0.5) == "aaaaaaaab"


def test_a_state_that_is_gone_becomes_unknown_though_the_votes_disagree():
    assert states_after("bcbcbcbc") == "aaaaauuu"


def test_another_class_must_lead_by_the_margin():
    def vote(lead, state="a"):
        scores = {"a": 0.5 - lead / 2, "b": 0.5 + lead / 2}
        return ConfirmedState(state).vote_of(Result("b", "b", scores["b"], scores, True), SETTINGS)

    assert [vote(0.1), vote(0.2), vote(0.1, state="unknown")] == ["a", "b", "b"]


@given(st.text("abc", max_size=30))
def test_a_class_becomes_the_state_exactly_when_its_third_vote_in_a_row_arrives(votes):
    states = "a" + states_after(votes)
    for number, (before, after) in enumerate(pairwise(states)):
        last_three = votes[max(number - 2, 0) : number + 1]
        if after not in (before, "u"):
            assert last_three == after * 3
        if last_three == votes[number] * 3:
            assert after == votes[number]


@pytest.mark.parametrize(
    ("votes", "settled_at"),
    [("b?b", 2), ("?b?b", 3), ("bb?b", 3), ("b??", None), ("???", None), ("b!b", None)],
)
def test_an_unsure_pair_keeps_a_run_going_but_neither_begins_nor_ends_one(votes, settled_at):
    confirmed, states = ConfirmedState("a"), []
    for number, vote in enumerate(votes):
        leaning = {"?": "b", "!": "c"}.get(vote)
        confirmed.count("unknown" if leaning else vote, 2 * number, ConfirmSettings(), leaning)
        states.append(confirmed.state)
    assert (states.index("b") if "b" in states else None) == settled_at
