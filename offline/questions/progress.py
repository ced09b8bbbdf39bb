"""How teaching by questions is going, from guesses that were made before each answer was known."""

from collections.abc import Sequence
from dataclasses import dataclass

_RECENT = 15  # answers
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Estimate:
    """Questions are about the hardest pictures, so on the rest it does better than this."""

    right: int  # of the recent guesses
    asked: int  # how many those are
    enough: bool  # more answers would add little


def estimate(outcomes: Sequence[tuple[str, str]]) -> Estimate:
    """`outcomes` are (guess, answer), oldest first.

    It is enough when even the hardest pictures are nearly all guessed rightly, or when the guesses
    have not got better over two long stretches.
    """
    hits = [guessed == answer for guessed, answer in outcomes]
    recent, stretch = hits[-_RECENT:], 2 * _RECENT
    is_mastered = sum(recent) >= _NEARLY_ALL * _RECENT
    is_level = len(hits) >= 2 * stretch and sum(hits[-stretch:]) <= sum(
        hits[-2 * stretch : -stretch]
    )
    return Estimate(sum(recent), len(recent), is_mastered or is_level)
