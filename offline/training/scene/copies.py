"""The views that one reader trains on: its examples, and altered copies of them."""

import numpy as np

from nirscene.offline.training.examples import Examples
from nirscene.offline.training.scene.relight import lamplight, relight
from nirscene.pipeline.arrays import Indices
from nirscene.pipeline.view import View

_LIGHTS = relight, relight, relight, lamplight  # taken in turn


def relit_copies(examples: Examples, index: int, count: int, stream: int) -> list[View]:
    """That many copies of an example in other light. Each `stream` gives different ones."""
    view, rng = examples.view(index), np.random.default_rng([examples.settings.seed, stream, index])
    return [_LIGHTS[(index + copy) % len(_LIGHTS)](view, rng) for copy in range(count)]


def some_of_each_class(examples: Examples, most: int, rng: np.random.Generator) -> Indices:
    """Up to `most` examples, taking from each class in turn."""
    order, labels = rng.permutation(len(examples)), examples.labels
    turn = np.empty(len(order), int)
    for label in range(len(examples.classes)):
        members = np.flatnonzero(labels[order] == label)
        turn[members] = np.arange(len(members))
    return order[np.argsort(turn, kind="stable")[:most]]
