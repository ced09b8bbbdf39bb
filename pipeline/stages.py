"""The two interchangeable stages, and what passes between them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.view import View

# Why an answer is "unknown".
Reason = Literal[
    "weak evidence", "unfamiliar", "unfamiliar light", "no signal", "different scenes", "moved"
]


@dataclass(frozen=True)
class Features:
    """The attended patches of one view."""

    view: View
    frames: Floats  # (N, 4): x, y, width in view pixels, angle in radians
    descriptors: Floats  # (N, D)
    levels: Floats  # (N, L) local band levels; L is 0 if the sampler measures none
    whole: Mapping[str, Floats]  # vectors that describe the whole view, if the sampler has any


@dataclass(frozen=True)
class Decision:
    """A head's reading of one view."""

    probabilities: Floats  # (classes,), summing to one
    doubt: Reason | None = None
    outline: Floats | None = None  # (M, 2) polygon (x, y) in view pixels


class Patches(Protocol):
    """The candidates in one view. The costly work waits for `describe`."""

    def __len__(self) -> int: ...

    @property
    def frames(self) -> Floats:
        """(N, 4), as in `Features`."""

    @property
    def cues(self) -> Floats:
        """(N, C) what the attention tree reads."""

    def attend(self, entropy_bits: Floats) -> Indices:
        """Which patches are worth describing, given each one's predicted entropy."""

    def describe(self, chosen: Indices) -> Features: ...


class Sampler(Protocol):
    """Says where to look."""

    def sample(self, view: View, bands: Floats) -> Patches:
        """`bands` is the view after the colour transform: (B, h, w) float32, about 0..1."""


class Head(Protocol):
    """Turns described patches into class probabilities."""

    def decide(self, features: Features) -> Decision: ...
