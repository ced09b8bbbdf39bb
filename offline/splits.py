"""Divide a dataset into training and test examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nirscene.pipeline.arrays import Indices
from nirscene.pipeline.errors import InputError

_BLOCKS = 4  # of each class, in the `blocked` plan
Split = tuple[Indices, Indices]  # training and test examples


@dataclass(frozen=True)
class SplitPlan:
    """How to divide a dataset into training and test examples, several times over.

    `random` draws them with `seed`. `blocked` tests each consecutive quarter of every class in
    turn, so that neighbouring pictures seldom fall on both sides.
    """

    name: Literal["random", "blocked"] = "random"
    splits: int = 10
    test_per_class: int | None = None  # default: a fifth
    train_per_class: int | None = None  # default: the rest
    seed: int = 0

    def split(self, labels: Sequence[int], classes: Sequence[str]) -> list[Split]:
        """The training and test examples of each split. Every class is divided by itself."""
        members = _members(labels, classes)
        for name, indices in zip(classes, members, strict=True):
            needed = (self.train_per_class or 2) + self._test_count(len(indices))
            if len(indices) < needed:
                raise InputError(f"'{name}' has {len(indices)} examples; this split needs {needed}")
        rng, splits = np.random.default_rng(self.seed), []
        for turn in range(self.splits if self.name == "random" else _BLOCKS):
            train, test = [], []
            for indices in members:
                shuffled = rng.permutation(indices)
                if self.name == "random":
                    test.append(shuffled[: self._test_count(len(indices))])
                else:
                    test.append(np.array_split(indices, _BLOCKS)[turn])
                train.append(shuffled[~np.isin(shuffled, test[-1])][: self.train_per_class])
            splits.append((np.sort(np.concatenate(train)), np.sort(np.concatenate(test))))
        return [split for split in splits if len(split[1])]

    def draw(self, labels: Sequence[int], classes: Sequence[str]) -> list[Indices]:
        """The training examples of each split, for a dataset that has its own test part.

        A class with fewer than `train_per_class` examples gives all that it has.
        """
        count, members = self.train_per_class, _members(labels, classes)
        if count is None:  # every split would be the same
            return [np.arange(len(labels))]
        rng = np.random.default_rng(self.seed)
        return [
            np.sort(np.concatenate([rng.permutation(indices)[:count] for indices in members]))
            for _ in range(self.splits)
        ]

    def _test_count(self, size: int) -> int:
        if self.name == "blocked":
            return -(-size // _BLOCKS)
        return self.test_per_class or max(1, round(size / 5))


def _members(labels: Sequence[int], classes: Sequence[str]) -> list[Indices]:
    return [np.flatnonzero(np.equal(labels, label)) for label in range(len(classes))]
