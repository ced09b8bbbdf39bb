"""The stages before the head, shared by training and recognition."""

from dataclasses import dataclass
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
from nirscene.pipeline.tree import EntropyTree
from nirscene.pipeline.view import View, make_view
from nirscene.pipeline.weights import Weights


@dataclass(frozen=True)
class Description:
    light: Light
    patches: Patches
    entropy_bits: Floats  # (N,) predicted for every candidate; zero without a tree
    attended: Indices
    features: Features


def view_for(
    pair: Pair, matrix: Floats | None, settings: Settings, pose: Pose | None = None
) -> View:
    knock = None if pose is None else pose.matrix_for(*pair.rgb.shape[1::-1])
    return make_view(pair, matrix, settings.roi, partial(view_size, settings), knock)


def enough_px(settings: Settings) -> int:
    """The short side beyond which a larger picture tells these settings nothing more."""
    roi = settings.roi
    share = 1.0 if roi is None else min(roi.right - roi.left, roi.bottom - roi.top)
    return round(max(320, 1.5 * min(view_size(settings, 4000, 3000)) / max(share, 1e-3)))


class Describer:
    """Colour transform → sample → attend → describe. Without a tree every patch is attended."""

    def __init__(self, settings: Settings, weights: Weights) -> None:
        self._colour = ColourTransform(settings.colour, weights)
        self._sampler = build_sampler(settings, weights)
        self._tree = EntropyTree(weights) if "tree_leaf_bits" in weights.arrays else None

    def describe(self, view: View, stopwatch: Stopwatch | None = None) -> Description:
        stopwatch = stopwatch or Stopwatch()
        light = measure_light(view)
        bands = self._colour.apply(view, light)
        stopwatch.lap("colour")
        patches = self._sampler.sample(view, bands)
        stopwatch.lap("sample")
        if self._tree is None:
            attended = np.arange(len(patches))
            entropy_bits = np.zeros(len(patches), np.float32)
        else:
            entropy_bits = self._tree.predict(patches.cues)
            attended = patches.attend(entropy_bits)
        stopwatch.lap("attend")
        features = patches.describe(attended)
        stopwatch.lap("describe")
        return Description(light, patches, entropy_bits, attended, features)

    def sample(self, view: View) -> Patches:
        """The candidates alone, for training to choose from."""
        return self._sampler.sample(view, self._colour.apply(view, measure_light(view)))
