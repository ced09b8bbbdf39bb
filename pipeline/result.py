"""What a model answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Self, cast

import cv2

from nirscene.pipeline.arrays import Bytes, Floats, Indices
from nirscene.pipeline.settings import Region
from nirscene.pipeline.stages import Reason
from nirscene.pipeline.steadying import Pose
from nirscene.pipeline.view import View


@dataclass(frozen=True)
class Result:
    """A model's answer for one pair, from `Model.classify`.

    Attributes:
        label: the class, or None if the answer is "unknown".
        best: the most probable class, even when the answer is unknown.
        confidence: the probability of `best`.
        scores: every class's probability, in the order of `Model.classes`. They sum to one.
        registered: whether the halves were aligned, or needed no aligning.
        reason: why the answer is unknown, such as "unfamiliar"; None if there is a label.
        outline: the polygon around what `place` found or `unusual` finds new, as (x, y) in pixels
            of the visible image. Otherwise None.
        timings_ms: how long each stage took. Comparing two results ignores it, and `pose`.
        pose: where the camera points, for a model of one fixed view; otherwise None. Pass it to
            the next call as `last_pose`.
        regions: each region's own `Result`, by name; empty unless the model has regions. If it
            has, `scores` is the mean of theirs, and there is a `label` only when all have that one.
        box: in the result of one region, that region as it is in `Model.settings`.

    Example:
        >>> result = model.classify(rgb, nir)
        >>> result.label, result.best, result.reason
        ('shut', 'shut', None)
    """

    label: str | None
    best: str
    confidence: float
    scores: dict[str, float]
    registered: bool
    reason: Reason | Literal["regions differ"] | None = None
    outline: tuple[tuple[float, float], ...] | None = None
    timings_ms: dict[str, float] = field(default_factory=dict, compare=False)
    pose: Pose | None = field(default=None, compare=False, repr=False)
    regions: Mapping[str, "Result"] = field(default_factory=dict)
    box: Region | None = field(default=None, compare=False, repr=False)

    @classmethod
    def of_regions(
        cls, regions: Mapping[str, "Result"], pose: Pose | None, timings_ms: dict[str, float]
    ) -> Self:
        """The answer for a whole frame, from those for its regions."""
        first, *_ = answers = list(regions.values())
        scores = {c: sum(one.scores[c] for one in answers) / len(answers) for c in first.scores}
        best = max(scores, key=scores.__getitem__)
        alike = all((one.label, one.reason) == (first.label, first.reason) for one in answers)
        return cls(
            label=first.label if alike else None,
            best=best,
            confidence=scores[best],
            scores=scores,
            registered=first.registered,
            reason=first.reason if alike else "regions differ",
            timings_ms=timings_ms,
            pose=pose,
            regions=regions,
        )

    @property
    def counts(self) -> dict[str, int]:
        """How many of `regions` have each class as their label. Unknown ones count for none."""
        labels = [answer.label for answer in self.regions.values()]
        return {name: labels.count(name) for name in self.scores}

    def as_dict(self) -> dict[str, Any]:
        """The answer as JSON values, without the timings, the pose and the box."""
        left_out = "timings_ms", "pose", "regions", "box"
        values = {key: value for key, value in vars(self).items() if key not in left_out}
        if self.regions:
            regions = {name: answer.as_dict() for name, answer in self.regions.items()}
            values |= {"counts": self.counts, "regions": regions}
        return values


@dataclass(frozen=True)
class Explanation:
    """A result with what led to it, from `Model.explain`. Positions are (x, y) in `view`.

    Attributes:
        result: what `Model.classify` gives for the same pair, or for the region that was named.
        view: the pair as the model saw it: `view.rgb` and `view.nir`, cropped, aligned and shrunk.
        picture: (h, w, 3) uint8, what the answer was read from: the colour view, or NIR at night.
        frames: (N, 4) x, y, width and angle in radians of every candidate patch.
        entropy_bits: (N,) how much doubt about the class each patch was expected to leave.
        attended: the indices of the patches that were described.
        outline: (M, 2) the polygon around what `place` found or `unusual` finds new, or None.
        runner_up: the second most probable class; None if the model has only one.

    Example:
        >>> explanation = model.explain(rgb, nir)
        >>> looked_at = explanation.frames[explanation.attended, :2]
        >>> for_the_answer = explanation.evidence > 0
    """

    result: Result
    view: View
    picture: Bytes
    frames: Floats
    entropy_bits: Floats
    attended: Indices
    outline: Floats | None
    runner_up: str | None
    _tile_evidence: Callable[[], Floats] = field(repr=False, compare=False)

    @cached_property
    def evidence(self) -> Floats:
        """(h, w) over the view: above 0 for `result.best`, below 0 for `runner_up`.

        The view is divided into 12×12 tiles, and a value is what the tile there adds to the log
        odds. It is worked out when first read, which takes some thirty times as long as the answer.
        """
        tiles = self._tile_evidence()
        return cast(Floats, cv2.resize(tiles, self.view.size, interpolation=cv2.INTER_CUBIC))


@dataclass(frozen=True)
class Described:
    """A pair's features for use with other tools, from `Model.describe`.

    Compare only features that one model gave.

    Attributes:
        frames: (N, 4) x, y and width of each attended patch in pixels of the visible image, and
            its angle in radians.
        descriptors: (N, D) float32, those patches' MSIFT descriptors after PCA.
        vector: (L,) the whole view. Similar views are a short Euclidean distance apart.

    Example:
        >>> first, second = model.describe(*monday), model.describe(*tuesday)
        >>> distance = np.linalg.norm(first.vector - second.vector)
    """

    frames: Floats
    descriptors: Floats
    vector: Floats
