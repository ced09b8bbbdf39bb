"""A trained recogniser: pair → register → steady → crop → describe → head → prediction."""

import io
import os
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from nirscene.pipeline import modelfile
from nirscene.pipeline.assembly import build_head, register_pair, view_size
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.describer import Describer, Description, enough_px, view_for
from nirscene.pipeline.errors import InputError, ModelError, SettingsError
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.pair import Pair, as_pair
from nirscene.pipeline.registration import Alignment
from nirscene.pipeline.result import Explanation, Result
from nirscene.pipeline.stages import Decision, Reason
from nirscene.pipeline.steadying import Pose, Reference, Steadier
from nirscene.pipeline.stopwatch import Stopwatch
from nirscene.pipeline.view import View
from nirscene.pipeline.weights import Weights

_AS_GIVEN = Alignment(accepted=True, inliers=0, matrix=None)


class Model:
    """Keeps no state between calls, so threads may share one."""

    def __init__(self, manifest: Manifest, weights: Weights, threads: int = 1) -> None:
        if threads < 1:
            raise SettingsError(f"threads must be at least 1, not {threads}")
        self.manifest, self.weights = manifest, weights
        self.classes, self.settings = manifest.classes, manifest.settings
        self.summary, self.needs_nir = manifest.summary, manifest.bands == "rgb+nir"
        self._describer = Describer(self.settings, weights)
        self._head = build_head(self.settings, weights, len(self.classes), threads)
        reference = Reference.read(weights)
        self._steadier = reference and Steadier(reference, self.settings.roi)

    @classmethod
    def load(cls, path: str | os.PathLike[str], threads: int = 1) -> Self:
        return cls._open(Path(path), str(path), threads)

    @classmethod
    def from_bytes(cls, content: bytes, name: str = "the model", threads: int = 1) -> Self:
        return cls._open(io.BytesIO(content), name, threads)

    def to_bytes(self) -> bytes:
        return modelfile.pack(self.manifest, self.weights)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file; an earlier one stays whole until the new one is."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(Path(path), self.to_bytes())

    def classify(
        self,
        rgb: Any,
        nir: Any = None,
        *,
        register: bool | Alignment = True,
        last_pose: Pose | None = None,
    ) -> Result:
        """Name the scene in `rgb` (H, W, 3), in R G B order, and `nir` (H, W).

        Arrays are gamma-encoded uint8, uint16 or floats from 0 to 1. `register` is False for a
        pair that is already aligned, or the pair's `Alignment` when several models share it.
        `last_pose` is the `pose` of this model's last result from the same camera; it is used when
        this picture is too dark to show where the camera points.
        """
        stopwatch = Stopwatch()
        return self._run(self._pair(rgb, nir), register, last_pose, stopwatch)[0]

    def explain(
        self,
        rgb: Any,
        nir: Any = None,
        *,
        register: bool | Alignment = True,
        last_pose: Pose | None = None,
    ) -> Explanation:
        """`classify`, with every patch's predicted entropy and those that were attended."""
        return self.explain_pair(self._pair(rgb, nir), register=register, last_pose=last_pose)

    def classify_pair(
        self, pair: Pair, *, register: bool | Alignment = True, last_pose: Pose | None = None
    ) -> Result:
        return self._run(pair, register, last_pose, Stopwatch())[0]

    def explain_pair(
        self, pair: Pair, *, register: bool | Alignment = True, last_pose: Pose | None = None
    ) -> Explanation:
        result, seen, decision = self._run(pair, register, last_pose, Stopwatch())
        view, frames = seen.features.view, seen.patches.frames
        return Explanation(result, view, frames, seen.entropy_bits, seen.attended, decision.outline)

    @classmethod
    def _open(cls, source: Path | BinaryIO, name: str, threads: int) -> Self:
        try:
            model = cls(*modelfile.unpack(source), threads)
            # Shows that the parts fit together, and loads the kernels before the first real pair.
            width, height = view_size(model.settings, 640, 480)
            blank = View(np.zeros((height, width, 3), np.uint8), None, (0, 0, 640, 480))
            model._judge(model._describer.describe(blank))
        except ModelError as error:
            raise ModelError(f"{name}: {error}") from None
        return model

    def _pair(self, rgb: Any, nir: Any) -> Pair:
        depths = self.settings.bit_depth, self.settings.nir_bit_depth
        return as_pair(rgb, nir if self.needs_nir else None, *depths)

    def _run(
        self, pair: Pair, register: bool | Alignment, last_pose: Pose | None, stopwatch: Stopwatch
    ) -> tuple[Result, Description, Decision]:
        if not self.needs_nir:
            pair, register = Pair(pair.rgb, None, pair.reduction), False
        elif pair.nir is None:
            raise InputError("this model was trained on RGB+NIR pairs, and the NIR half is missing")
        if not isinstance(register, Alignment):
            if register:  # or registering and resizing would each shrink a large pair
                pair = pair.reduced(enough_px(self.settings))
            register = register_pair(self.settings, pair) if register else _AS_GIVEN
        stopwatch.lap("register")
        pose = None
        if self._steadier:
            pose = self._steadier.locate(pair, register.matrix, last_pose)
            stopwatch.lap("steady")
        view = view_for(pair, register.matrix, self.settings, pose)
        stopwatch.lap("resize")
        seen = self._describer.describe(view, stopwatch)
        decision = self._judge(seen)
        stopwatch.lap("head")

        reason: Reason | None = decision.doubt
        if not seen.light.signals:
            reason = "no signal"
        elif not register.same_scene:
            reason = "different scenes"
        elif pose and pose.moved:
            reason = "moved"
        elif seen.light.lighting not in self.manifest.lightings:
            reason = "unfamiliar light"
        scores = dict(zip(self.classes, decision.probabilities.tolist(), strict=True))
        best = self.classes[int(decision.probabilities.argmax())]
        outline = None
        if decision.outline is not None and reason is None:
            points = (view.to_source(decision.outline) + 0.5) * pair.reduction - 0.5
            outline = tuple((x, y) for x, y in points.round(1).tolist())
        label = None if reason else best
        result = Result(
            label,
            best,
            scores[best],
            scores,
            register.accepted,
            reason,
            outline,
            stopwatch.laps_ms,
            pose,
        )
        return result, seen, decision

    def _judge(self, seen: Description) -> Decision:
        decision = self._head.decide(seen.features)
        probabilities = decision.probabilities
        if probabilities.shape != (len(self.classes),) or not np.isfinite(probabilities).all():
            raise ModelError("the model does not give one probability for each of its classes")
        return decision
