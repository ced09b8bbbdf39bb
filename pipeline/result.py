"""What a model answers."""

from dataclasses import dataclass, field
from typing import Any

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.stages import Reason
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

    def as_dict(self) -> dict[str, Any]:
        """The answer as JSON values, without the timings."""
        return {name: value for name, value in vars(self).items() if name != "timings_ms"}


@dataclass(frozen=True)
class Explanation:
    """A result with what led to it. Positions are in pixels of `view`."""

    result: Result
    view: View
    frames: Floats  # (N, 4) x, y, width and angle of every candidate patch
    entropy_bits: Floats  # (N,)
    attended: Indices  # the patches that were described
    outline: Floats | None  # (M, 2)
