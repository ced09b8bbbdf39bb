"""From guesses to one fit that can be trusted, or none.

A fit that matches far better than any other shift is taken at once. Any other may be a coincidence,
such as a facade matched one window along, so it must beat the best guesses of a wider search.
"""

from collections.abc import Iterable
from functools import cached_property
from itertools import product
from typing import cast

import cv2
import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.registration.search import HOPELESS_SUPPORT, MAX_SHIFT, Fit, Guess, Matcher
from nirscene.pipeline.view import compose

# Lengths are at the working size. The limits lie between the right and the wrong fits of the real
# pairs in benchmarks/registration.py.
WORKING_PX = 320  # long side
CHANCE_LIKENESS = 5.4  # the most that unrelated pictures reach
_CLEAR_LIKENESS = 7.0  # from here a fit may be taken without a wider search
_CLEAR_RUNNER_UP = 0.45  # of the likeness
_USUAL_RUNNER_UP = 4.7  # what chance gives in a view that does not repeat
_MIN_SUPPORT = 5.0  # of a sound fit, as in `Fit`
_MAX_ERROR_PX = 0.22  # likewise
_DISTINCT_PX = 4.0  # fits that are nearer than this are one fit
_MAX_RIVAL = 0.75  # of the winner's support
# Degrees and scale. Small turns, as from a knock, are the likeliest and get finer steps.
_SWEEP = (*product((0, -4.3, 4.3, -8.6, 8.6, -13, 13), (1, 0.93, 1.07)), (-2.15, 1), (2.15, 1))
_FINER_SCALES = (0.94, 0.96, 0.98, 1, 1.02, 1.04, 1.06)
_FEWEST_FINALISTS, _MOST_FINALISTS = 2, 8


class Fitting:
    """One attempt to fit a picture to a reference. It remembers what has been tried.

    Each `try_` method returns True once it has found a fit that is beyond doubt.
    """

    def __init__(self, matcher: Matcher) -> None:
        self.matcher = matcher
        self.fits: list[Fit] = []
        self._unturned: Guess | None = None  # the best shift without a turn, once it is known

    def try_exactly(self, matrix: Floats) -> bool:
        """Try a matrix that should be right to within a pixel or two."""
        fit = self.matcher.refine(matrix, quickly=True)  # most pictures have detail to spare
        if fit.support >= HOPELESS_SUPPORT and not self.is_sound(fit, leniency=0.5):
            fit = self.matcher.refine(fit.matrix if fit.settled else matrix)
        self.fits.append(fit)
        return self.is_sound(fit) and self._stands_alone(fit)

    def try_near(self, matrix: Floats, *, quickly: bool = False) -> bool:
        """Try a matrix that should be right to within several pixels."""
        matrix = self.matcher.search_near(matrix, quickly=quickly)
        if any(fit.settled and self.matcher.apart_px(matrix, fit.matrix) < 1 for fit in self.fits):
            return False
        return self.try_exactly(matrix)

    def try_shifts(self) -> bool:
        """Try every shift with little turn, which is the usual case."""
        self._unturned = guess = self.matcher.search_shifts(unmoved := np.eye(2, 3))
        start = guess.matrix if guess.likeness > CHANCE_LIKENESS else unmoved
        return self.try_near(start, quickly=guess.likeness > 3 * CHANCE_LIKENESS)

    def try_turns(self) -> bool:
        """Try turns of up to 15° and scales within 10%."""
        if self._try_likeliest(self.sweep, _FEWEST_FINALISTS):
            return True
        best = max(self.fits, key=lambda fit: fit.support)
        if not self.is_sound(best):
            return False
        if self.matcher.search_shifts(best.matrix).runner_up <= CHANCE_LIKENESS:
            return False
        # The view repeats itself. Seen at a slant, the next repeat also differs a little in scale.
        nearby = (compose(best.matrix, self._turned(0, scale)) for scale in _FINER_SCALES)
        return self._try_likeliest(self._search_each(nearby), 1)

    @cached_property
    def sweep(self) -> list[Guess]:
        """The best shift for each of a grid of turns and scales, the likeliest first."""
        return self._search_each(self._turned(degrees, scale) for degrees, scale in _SWEEP)

    def winner(self) -> Fit | None:
        """The best supported fit so far, if it is sound and no different one comes near it."""
        sound = [fit for fit in self.fits if self.is_sound(fit)]
        if not sound:
            return None
        best = max(sound, key=lambda fit: fit.support)
        contested = any(
            fit.support > (_MAX_RIVAL if self.is_sound(fit) else 1) * best.support
            and self.matcher.apart_px(fit.matrix, best.matrix) > _DISTINCT_PX
            for fit in self.fits
        )
        return None if contested else best

    def rough_winner(self) -> Fit | None:
        """The best supported fit so far, if it is half as good as a sound one and stands alone."""
        best = max(self.fits, key=lambda fit: fit.support)
        return best if self.is_sound(best, leniency=2) and self._stands_alone(best) else None

    def rough_fit_near(self, expected: Floats) -> Fit | None:
        """The best supported fit so far, if it is nearly sound, and close to the `expected` map.

        Other shifts may match almost as well. A view that repeats itself is far likelier to have
        stayed put than to have moved by exactly one repeat.
        """
        best = max(self.fits, key=lambda fit: fit.support)
        stayed = self.matcher.apart_px(best.matrix, expected) < 2 * _DISTINCT_PX
        near = stayed and self.is_sound(best, leniency=2)
        return best if near and self._stands_alone(best, may_repeat=True) else None

    def is_sound(self, fit: Fit, leniency: float = 1) -> bool:
        """Whether the fit is well supported, exact and within reach, taken by itself."""
        if not fit.settled or fit.support < _MIN_SUPPORT / leniency:
            return False
        (dx, dy, _, _), (width, height) = self.matcher.as_motion(fit.matrix), self.matcher.size
        shift = max(abs(dx) / width, abs(dy) / height)
        return bool(fit.error_px <= _MAX_ERROR_PX * leniency and shift <= MAX_SHIFT * leniency)

    def _stands_alone(self, fit: Fit, *, may_repeat: bool = False) -> bool:
        """Whether the frame as a whole matches at the fit's shift, and at no other.

        Another shift may match somewhat. The fewer blocks agree with the fit, the less it may.
        """
        allowed = 1 if may_repeat else min(_CLEAR_RUNNER_UP, fit.inliers / fit.blocks)

        def confirms(guess: Guess, within_px: float) -> bool:
            return (
                guess.likeness >= _CLEAR_LIKENESS
                and guess.runner_up <= max(_USUAL_RUNNER_UP, allowed * guess.likeness)
                and self.matcher.apart_px(guess.matrix, fit.matrix) < within_px
            )

        # A guess with neither turn nor scale is allowed to be further from the fit.
        if self._unturned is not None and confirms(self._unturned, 2 * _DISTINCT_PX):
            return True
        return confirms(self.matcher.search_shifts(fit.matrix), _DISTINCT_PX)

    def _try_likeliest(self, guesses: list[Guess], fewest: int) -> bool:
        least = max(CHANCE_LIKENESS, guesses[0].likeness / 2)
        finalists = sum(guess.likeness > least for guess in guesses[:_MOST_FINALISTS])
        return any(self.try_near(guess.matrix) for guess in guesses[: max(finalists, fewest)])

    def _search_each(self, matrices: Iterable[Floats]) -> list[Guess]:
        return sorted(map(self.matcher.search_shifts, matrices), key=lambda guess: -guess.likeness)

    def _turned(self, degrees: float, scale: float) -> Floats:
        return cast(Floats, cv2.getRotationMatrix2D(self.matcher.centre, degrees, scale))
