"""A trained recogniser, and the path from a pair to its answer.

`framing` cuts a small, aligned view from the pair, and `light` finds which bands are lit. The
`reader` for that light describes the view and gives each class a probability. Last, `gates` decides
whether the top class is the answer, or "unknown" is. A model with regions does all this for each
region, once the pair is registered and steadied.
"""

import copy
import io
import os
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

import numpy as np

from nirscene.pipeline import modelfile
from nirscene.pipeline.arrays import WIDTH, XY
from nirscene.pipeline.assembly import view_size
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.describer import Observation
from nirscene.pipeline.errors import InputError, ModelError, SettingsError
from nirscene.pipeline.framing import Framed, Framer, Located
from nirscene.pipeline.gates import reason_for_unknown
from nirscene.pipeline.graphs import shared_content
from nirscene.pipeline.light import measure_light
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.pair import Pair, as_pair
from nirscene.pipeline.reader import Reader
from nirscene.pipeline.registration import Alignment
from nirscene.pipeline.result import Described, Explanation, Result
from nirscene.pipeline.settings import Region, Settings
from nirscene.pipeline.stages import Decision
from nirscene.pipeline.steadying import Pose, Reference
from nirscene.pipeline.stopwatch import Stopwatch
from nirscene.pipeline.unusual.teaching import Teacher
from nirscene.pipeline.view import View
from nirscene.pipeline.weights import Weights


class Judgement(NamedTuple):
    """One view, as the reader for its light saw and judged it."""

    reader: Reader
    seen: Observation
    decision: Decision


class Model:
    """A trained recogniser, from `nirscene.train` or `nirscene.load`.

    It keeps no state between calls, so threads may share one.

    Attributes:
        classes: the names that it can give, in the order of `Result.scores`.
        needs_nir: whether it was trained on pairs, and so must be given both halves. Only on a
            colour camera or a video, which have no NIR to give, does it answer from colour alone.
        settings: every setting that it was trained with. `settings.regions` has its regions.
        summary: how training went: cross-validated accuracy, confusions and advice.
    """

    def __init__(self, manifest: Manifest, weights: Weights, threads: int = 1) -> None:
        if threads < 1:
            raise SettingsError(f"threads must be at least 1, not {threads}")
        self.manifest, self.threads = manifest, threads
        self.classes, self.settings = manifest.classes, manifest.settings
        self.summary, self.needs_nir = manifest.summary, manifest.bands == "rgb+nir"
        self._framer = Framer(self.settings, self.needs_nir, weights)
        names = dict.fromkeys(manifest.readers.values())
        self._readers = {name: Reader(name, manifest, weights, threads) for name in names}
        self._main_reader = next(iter(self._readers.values()))
        graphs = {name: shared_content(graph, threads) for name, graph in weights.graphs.items()}
        self.weights = replace(weights, graphs=graphs)

    @classmethod
    def load(cls, path: str | os.PathLike[str], threads: int = 1) -> Self:
        """Open a model file, as `nirscene.load` does."""
        return cls._open(Path(path), str(path), threads)

    @classmethod
    def from_bytes(cls, content: bytes, name: str = "the model", threads: int = 1) -> Self:
        """Open the content of a model file. Errors call it `name`."""
        return cls._open(io.BytesIO(content), name, threads)

    def to_bytes(self) -> bytes:
        """The content of the model's file."""
        return modelfile.pack(self.manifest, self.weights)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, making any folders. An earlier one stays whole until then."""
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(Path(path), self.to_bytes())

    def with_regions(self, regions: Mapping[str, Region | Mapping[str, float]]) -> Self:
        """The same model, looking at these regions in place of its own. Nothing is retrained.

        Args:
            regions: by name, the `left`, `top`, `right` and `bottom` of each, as fractions of the
                frame. With none, the model takes each picture whole, as a cut-out of one region.

        Raises:
            SettingsError: a name or a box is not valid, or there are more than 64.

        Example:
            >>> halves = model.with_regions({"west": {"right": 0.5}, "east": {"left": 0.5}})
            >>> list(halves.classify(rgb, nir).regions)
            ['west', 'east']
        """
        checked = Settings.parse({"regions": regions}, "with_regions").regions
        other = copy.copy(self)
        other.settings = self.settings.model_copy(update={"regions": checked, "roi": None})
        other.manifest = self.manifest.model_copy(update={"settings": other.settings})
        # The reference shows what the model was taught on: whole frames, or else cut-outs.
        if not (checked and (self.settings.regions or self.settings.roi)):
            other.weights = Reference.left_out_of(self.weights)
        other._framer = Framer(other.settings, other.needs_nir, other.weights)
        return other

    def with_usual(
        self,
        rgb: Any,
        nir: Any = None,
        *,
        register: bool | Alignment = True,
        region: str | None = None,
    ) -> "Model":
        """A copy of an `unusual` model to which this pair is usual too. Nothing is retrained.

        The arguments are those of `explain`. The pair may be in a light that the model has not met.
        A model keeps 48 views for each kind of light; past that, one that is like another goes.
        docs/unusual.md has an example.

        Raises:
            InputError: as in `classify`, or the picture is black, white or noise.
            ModelError: the model is of another preset.
        """
        teacher = Teacher(self)
        view = self.view_of(self._pair(rgb, nir), register=register, region=region)
        return teacher.taught([teacher.sight_of(view)])

    def classify(
        self,
        rgb: Any,
        nir: Any = None,
        *,
        register: bool | Alignment = True,
        last_pose: Pose | None = None,
    ) -> Result:
        """Name the scene in a pair, or say that it is unknown.

        Args:
            rgb: (H, W, 3) in R G B order, which is not OpenCV's, or (H, W) grey. It is
                gamma-encoded uint8, uint16, or floats from 0 to 1, and is never changed.
            nir: (h, w), likewise. A model trained without NIR ignores it.
            register: True aligns the halves first; False says that they are aligned already. The
                result of `nirscene.register` lets several models share one alignment.
            last_pose: the `pose` of this model's last result from the same camera. It is used
                when this picture is too dark to show where the camera points.

        Returns:
            The answer, with every class's probability. That of a model with regions holds an
            answer for each in `regions`, and the number of each class in `counts`.

        Raises:
            InputError: an array has the wrong shape, type or size, or a needed `nir` is missing.

        Example:
            >>> result = model.classify(*nirscene.read_pair("gate_rgb.jpg"))
            >>> result.label or f"unknown: {result.reason}"
            'open'
        """
        stopwatch = Stopwatch()
        return self._classify(self._pair(rgb, nir), register, last_pose, stopwatch)

    def explain(
        self,
        rgb: Any,
        nir: Any = None,
        *,
        register: bool | Alignment = True,
        last_pose: Pose | None = None,
        region: str | None = None,
    ) -> Explanation:
        """Classify a pair, and also say where the model looked and what spoke for its answer.

        The arguments and errors are those of `classify`. A model with regions explains one at a
        time, and must be given its name as `region`. See `Explanation` for an example.
        """
        pair = self._pair(rgb, nir)
        return self.explain_pair(pair, register=register, last_pose=last_pose, region=region)

    def describe(
        self,
        rgb: Any,
        nir: Any = None,
        *,
        register: bool | Alignment = True,
        region: str | None = None,
    ) -> Described:
        """A pair's MSIFT descriptors, and one vector for the whole view, without an answer.

        The arguments are those of `explain`. One model gives descriptors and vectors of the same
        lengths for every picture, so they can go straight to OpenCV's matchers or scikit-learn.
        """
        return self.describe_pair(self._pair(rgb, nir), register=register, region=region)

    def describe_pair(
        self, pair: Pair, *, register: bool | Alignment = True, region: str | None = None
    ) -> Described:
        """`describe` for a pair that is already checked."""
        located = self._locate(pair, register, None, Stopwatch())
        framed = self._framer.cut(located, region, Stopwatch())
        view = framed.view
        features = self._main_reader.look(view, measure_light(view)).features
        frames = features.frames.copy()
        frames[:, XY] = framed.to_source(frames[:, XY])
        frames[:, WIDTH] *= framed.reduction * (view.box[2] - view.box[0]) / view.size[0]
        descriptors, vector = self._main_reader.describe(features)
        return Described(frames, np.ascontiguousarray(descriptors), vector)

    def classify_pair(
        self, pair: Pair, *, register: bool | Alignment = True, last_pose: Pose | None = None
    ) -> Result:
        """`classify` for a pair that is already checked. With no NIR, it answers from colour."""
        return self._classify(pair, register, last_pose, Stopwatch())

    def explain_pair(
        self,
        pair: Pair,
        *,
        register: bool | Alignment = True,
        last_pose: Pose | None = None,
        region: str | None = None,
    ) -> Explanation:
        """`explain` for a pair that is already checked."""
        stopwatch = Stopwatch()
        located = self._locate(pair, register, last_pose, stopwatch)
        result, framed, (reader, seen, decision) = self._answer(located, region, stopwatch)
        best, *others = np.argsort(-decision.probabilities, kind="stable").tolist()
        runner_up = others[0] if others else best
        return Explanation(
            result=result,
            view=framed.view,
            picture=seen.features.view.rgb,
            frames=seen.patches.frames,
            entropy_bits=seen.entropy_bits,
            attended=seen.attended,
            outline=decision.outline,
            runner_up=self.classes[runner_up] if others else None,
            _tile_evidence=partial(reader.evidence, seen.features, decision, best, runner_up),
        )

    def view_of(
        self,
        pair: Pair,
        *,
        register: bool | Alignment = True,
        last_pose: Pose | None = None,
        region: str | None = None,
    ) -> View:
        """The part of a checked pair that the model would judge. The rest is as in `explain`."""
        located = self._locate(pair, register, last_pose, Stopwatch())
        return self._framer.cut(located, region, Stopwatch()).view

    def require_halves(self, pair: Pair) -> Pair:
        """Refuse a pair that lacks NIR which this model uses. Outside a camera, that is a slip."""
        if self.needs_nir and pair.nir is None:
            raise InputError("this model was trained on RGB+NIR pairs, and the NIR half is missing")
        return pair

    def judge_view(self, view: View, stopwatch: Stopwatch | None = None) -> Judgement:
        """Let the reader for the view's light judge it. The checks in `gates` are not applied."""
        light = measure_light(view)
        name = self.manifest.reader_in(light.lighting)
        reader = self._readers[name] if name else self._main_reader
        seen = reader.look(view, light, stopwatch)
        return Judgement(reader, replace(seen, light=light), reader.decide(seen.features))

    @classmethod
    def _open(cls, source: Path | BinaryIO, name: str, threads: int) -> Self:
        try:
            model = cls(*modelfile.unpack(source), threads)
            # Shows that the parts fit together, and loads the kernels before the first real pair.
            width, height = view_size(model.settings, 640, 480)
            blank = View(np.zeros((height, width, 3), np.uint8), None, (0, 0, 640, 480))
            for reader in model._readers.values():
                reader.check(blank)
        except ModelError as error:
            raise ModelError(f"{name}: {error}") from None
        return model

    def _pair(self, rgb: Any, nir: Any) -> Pair:
        depths = self.settings.bit_depth, self.settings.nir_bit_depth
        return self.require_halves(as_pair(rgb, nir if self.needs_nir else None, *depths))

    def _locate(
        self, pair: Pair, register: bool | Alignment, last_pose: Pose | None, stopwatch: Stopwatch
    ) -> Located:
        if pair.nir is None and not self.manifest.answers_without_nir:
            raise InputError(
                "this model needs NIR, which this camera does not give; teach it again without NIR"
            )
        return self._framer.locate(pair, register, last_pose, stopwatch)

    def _classify(
        self, pair: Pair, register: bool | Alignment, last_pose: Pose | None, stopwatch: Stopwatch
    ) -> Result:
        located = self._locate(pair, register, last_pose, stopwatch)
        if not self.settings.regions:
            return self._answer(located, None, stopwatch)[0]
        answers = {
            name: self._answer(located, name, stopwatch)[0] for name in self.settings.regions
        }
        return Result.of_regions(answers, located.pose, stopwatch.laps_ms)

    def _answer(
        self, located: Located, region: str | None, stopwatch: Stopwatch
    ) -> tuple[Result, Framed, Judgement]:
        framed = self._framer.cut(located, region, stopwatch)
        _, seen, decision = judgement = self.judge_view(framed.view, stopwatch)
        stopwatch.lap("head")
        reason = reason_for_unknown(
            self.manifest, seen.light, framed.alignment.same_scene, framed.pose, decision
        )
        scores = dict(zip(self.classes, decision.probabilities.tolist(), strict=True))
        best = self.classes[int(decision.probabilities.argmax())]
        outline = None
        if decision.outline is not None and reason is None:
            outline = tuple((x, y) for x, y in framed.to_source(decision.outline).round(1).tolist())
        result = Result(
            label=None if reason else best,
            best=best,
            confidence=scores[best],
            scores=scores,
            registered=framed.alignment.accepted,
            reason=reason,
            outline=outline,
            timings_ms=stopwatch.laps_ms,
            pose=framed.pose,
            box=self.settings.regions[region] if region else None,
        )
        return result, framed, judgement
