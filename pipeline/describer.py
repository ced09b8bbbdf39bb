"""The stages before the head, shared by training and recognition."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.assembly import build_sampler, view_size
from nirscene.pipeline.colour import ColourTransform
from nirscene.pipeline.light import Light, measure_light
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.stages import Features, Patches
from nirscene.pipeline.steadying import Pose
from nirscene.pipeline.stopwatch import Stopwatch
from nirscene.pipeline.tree import EntropyTree, attention_weight, information
from nirscene.pipeline.view import View, make_view
from nirscene.pipeline.weights import Weights

_LEAST_ATTENTION = 0.02  # a patch that counts for less than this of the best is not described


@dataclass(frozen=True)
class Observation:
    """All that a `Describer` found in one view."""

    light: Light
    patches: Patches  # every candidate
    entropy_bits: Floats  # (N,) predicted for every candidate; zero without a tree
    attended: Indices  # the candidates that were described
    features: Features  # of those


def view_for(
    pair: Pair, matrix: Floats | None, settings: Settings, pose: Pose | None = None
) -> View:
    """The view that these settings call for. `matrix` maps visible to NIR pixels, if needed."""
    knock = None if pose is None else pose.matrix_for(*pair.rgb.shape[1::-1])
    return make_view(pair, matrix, settings.roi, partial(view_size, settings), knock)


def enough_px(settings: Settings) -> int:
    """The short side beyond which a larger picture tells these settings nothing more."""
    share = min(min(part.right - part.left, part.bottom - part.top) for part in settings.watched)
    return round(max(320, 1.5 * min(view_size(settings, 4000, 3000)) / max(share, 1e-3)))


class Describer:
    """Colour transform → sample → attend → describe. Without a tree every patch is attended."""

    def __init__(self, settings: Settings, weights: Weights) -> None:
        self._colour = ColourTransform(settings.colour, weights)
        self._sampler = build_sampler(settings, weights)
        self._tree = EntropyTree.read(weights)

    def describe(
        self, view: View, stopwatch: Stopwatch | None = None, light: Light | None = None
    ) -> Observation:
        stopwatch, light = stopwatch or Stopwatch(), light or measure_light(view)
        bands = self._colour.apply(view, light)
        stopwatch.lap("colour")
        patches = self._sampler.sample(view, bands)
        stopwatch.lap("sample")
        entropy_bits, attended, attention = self._attend(patches)
        stopwatch.lap("attend")
        features = replace(patches.describe(attended), bands=bands, attention=attention)
        stopwatch.lap("describe")
        return Observation(light, patches, entropy_bits, attended, features)

    def sample(self, view: View) -> tuple[Floats, Patches]:
        """The colour-transformed bands and the candidates, for training to choose from."""
        bands = self._colour.apply(view, measure_light(view))
        return bands, self._sampler.sample(view, bands)

    def _attend(self, patches: Patches) -> tuple[Floats, Indices, Floats | None]:
        """Every candidate's entropy, the ones to describe, and how much each of those counts."""
        if self._tree is None:
            return np.zeros(len(patches), np.float32), np.arange(len(patches)), None
        if self._tree.is_flat:  # then its cues need not be worked out
            entropy_bits = np.full(len(patches), self._tree.leaf_bits[0])
        else:
            entropy_bits = self._tree.predict(patches.cues)
        attended = patches.attend(entropy_bits)
        if self._tree.chance_bits is None or self._tree.is_flat or not len(attended):
            return entropy_bits, attended, None
        attention = attention_weight(information(entropy_bits[attended], self._tree.chance_bits))
        attention /= attention.max()
        worthwhile = attention >= _LEAST_ATTENTION
        return entropy_bits, attended[worthwhile], attention[worthwhile]
