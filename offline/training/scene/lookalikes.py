"""Find the classes that one band cannot tell apart, though the model's main reader can.

A living hedge and a plastic one differ in NIR alone. A reader that sees only colour still finds
some chance difference between ten examples of each, and it must not answer from that.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import bdtrc

from nirscene.pipeline.arrays import Floats, Indices, Mask

# Two classes count as told apart if guessing would do as well less often than this. For ten
# examples of each, that takes 16 right of 20.
_BY_CHANCE = 0.01


@dataclass(frozen=True)
class PairwiseTally:
    """For every two classes: of their held-out examples, how many favoured the right one."""

    right: Indices  # (classes, classes), symmetric
    examples: Indices  # likewise

    @classmethod
    def of(cls, probabilities: Floats, labels: Indices) -> Self:
        """`probabilities` is (N, classes), from the fold that left each example out."""
        classes = probabilities.shape[1]
        wins = np.zeros((classes, classes), int)
        # If a third class took nearly all the probability, the order of the rest means nothing.
        own = np.maximum(probabilities[np.arange(len(labels)), labels, None], 0.5 / classes)
        np.add.at(wins, labels, own > probabilities)
        sizes = np.bincount(labels, minlength=classes)
        return cls(wins + wins.T, sizes[:, None] + sizes)

    def lookalikes(self, main: "PairwiseTally") -> Mask:
        """(classes,): those that may only be guessed from some other, which `main` does better."""
        guesswork = bdtrc(self.right - 1, self.examples, 0.5) > _BY_CHANCE
        worse = self.right * main.examples < main.right * self.examples
        return np.asarray((guesswork & worse).any(axis=1))
