"""The two interchangeable stages, and what passes between them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, Protocol, Self

from nirscene.pipeline.arrays import Floats, Indices, Mask
from nirscene.pipeline.tiles import describe_tiles
from nirscene.pipeline.view import View

# Why an answer is "unknown".
Reason = Literal[
    "weak evidence", "hidden", "between states", "unfamiliar", "unfamiliar light", "no signal",
    "different scenes", "moved",
]  # fmt: skip


@dataclass(frozen=True)
class Features:
    """The attended patches of one view."""

    view: View
    frames: Floats  # (N, 4): x, y, width in view pixels, angle in radians
    descriptors: Floats  # (N, D)
    levels: Floats  # (N, L) local band levels; L is 0 if the sampler measures none
    format1_layouts: Callable[[], dict[str, Floats]] = dict  # worked out only if a model asks
    bands: Floats | None = None  # (B, h, w), the view after the colour transform
    attention: Floats | None = None  # (N,) how much each patch counts; None if all count alike

    def only(self, kept: Indices | Mask) -> Self:
        """The same view with just the patches that `kept` selects."""
        return replace(
            self,
            frames=self.frames[kept],
            descriptors=self.descriptors[kept],
            levels=self.levels[kept],
            attention=None if self.attention is None else self.attention[kept],
        )


@dataclass(frozen=True)
class Decision:
    """What a head makes of one view, before the checks in `gates`."""

    probabilities: Floats  # (classes,), summing to one
    doubt: Reason | None = None  # why the head would rather say "unknown"
    outline: Floats | None = None  # (M, 2) polygon (x, y) in view pixels
    # Given two classes, each tile's part in the log odds of the first against the second.
    evidence: Callable[[int, int], Floats] | None = None


class Patches(Protocol):
    """The candidate patches of one view. Only those given to `describe` cost much time."""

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
    """Finds the candidate patches of a view: on a dense grid, or at keypoints."""

    def sample(self, view: View, bands: Floats) -> Patches:
        """`bands` is the view after the colour transform: (B, h, w) float32, about 0..1."""


class Head(Protocol):
    """Turns described patches into class probabilities."""

    def decide(self, features: Features) -> Decision: ...

    def describe(self, features: Features) -> tuple[Floats, Floats]:
        """For `Model.describe`: the (N, D) reduced descriptors, and one vector for the whole view.

        By default the descriptors are reduced already, and the vector is the view's tiles.
        """
        assert features.bands is not None
        return features.descriptors, describe_tiles(features.bands).ravel()
