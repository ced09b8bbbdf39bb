"""What a model answers."""

from dataclasses import dataclass, field
from typing import Any

from nirscene.pipeline.arrays import Floats, Indices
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
    """A result with what led to it. Positions are in pixels of `view`."""

    result: Result
    view: View
    frames: Floats  # (N, 4) x, y, width and angle of every candidate patch
    entropy_bits: Floats  # (N,)
    attended: Indices  # the patches that were described
    outline: Floats | None  # (M, 2)
