"""What a model answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cv2

from nirscene.pipeline.arrays import Bytes, Floats, Indices
from nirscene.pipeline.stages import Reason
from nirscene.pipeline.steadying import Pose
from nirscene.pipeline.view import View


@dataclass(frozen=True)
class Result:
    label: str | None  # None: unknown
    best: str  # the top class, even when the answer is unknown
    confidence: float  # its probability
    scores: dict[str, float]
    registered: bool  # a fit was accepted, or the caller said that none is needed
    reason: Reason | None = None  # why the answer is unknown
    outline: tuple[tuple[float, float], ...] | None = None  # (x, y) in the visible image's pixels
    timings_ms: dict[str, float] = field(default_factory=dict, compare=False)
    # Where the camera points, for a model of one view. Pass it back as the next `last_pose`.
    pose: Pose | None = field(default=None, compare=False, repr=False)

    def as_dict(self) -> dict[str, Any]:
        """The answer as JSON values, without the timings and the pose."""
        return {k: value for k, value in vars(self).items() if k not in ("timings_ms", "pose")}


@dataclass(frozen=True)
class Explanation:
    """A result with what led to it. Positions are (x, y) in pixels of `view`."""

    result: Result
    view: View  # the pair as the model saw it: cropped, aligned and shrunk
    picture: Bytes  # (h, w, 3) what the answer was read from: the colour view, or NIR at night
    frames: Floats  # (N, 4) x, y, width and angle of every candidate patch
    entropy_bits: Floats  # (N,) how little the tree expected each patch to say about the class
    attended: Indices  # the patches that were described
    outline: Floats | None  # (M, 2)
    runner_up: str | None  # the second class; None if the model has only one
    _tile_evidence: Callable[[], Floats] = field(repr=False, compare=False)

    @cached_property
    def evidence(self) -> Floats:
        """(h, w) over the view: above 0 for `result.best`, below 0 for `runner_up`.

        A value is the log odds that a tile there, a twelfth of each side, adds. It is worked out
        when first read, which takes some thirty times as long as the answer.
        """
        return cv2.resize(self._tile_evidence(), self.view.size, interpolation=cv2.INTER_CUBIC)


@dataclass(frozen=True)
class Described:
    """A pair's features, for use with other tools."""

    frames: Floats  # (N, 4) x, y and width in the visible image's pixels, and angle in radians
    descriptors: Floats  # (N, D) float32, the attended patches' MSIFT after PCA
    vector: Floats  # (L,) the whole view; compare two by their Euclidean distance
