"""A model's stages for one kind of light.

What is lit changes between day and night, so a model keeps up to three readers. One sees all the
bands; the others see a single picture, and answer when the rest is dark.
"""

import numpy as np

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.assembly import build_head
from nirscene.pipeline.describer import Describer, Observation
from nirscene.pipeline.errors import ModelError
from nirscene.pipeline.evidence import patch_evidence
from nirscene.pipeline.heads.network import Network
from nirscene.pipeline.light import Light, measure_light
from nirscene.pipeline.manifest import LightKind, Manifest, ReaderName
from nirscene.pipeline.pair import as_grey, as_rgb
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.stages import Decision, Features
from nirscene.pipeline.stopwatch import Stopwatch
from nirscene.pipeline.view import View
from nirscene.pipeline.weights import Weights


def reader_for(light: LightKind, has_nir: bool) -> ReaderName:
    """The reader that is made for a kind of light, in a model of pairs or of colour pictures."""
    if light in ("nir", "grey"):
        return "mono"
    return "visible" if has_nir and light == "visible" else "all"


def shown_to(reader: ReaderName, view: View) -> View:
    """The part of a view that a reader sees. A single band is shown as a grey colour picture."""
    if reader == "all":
        return view
    if reader == "visible":
        return View(view.rgb, None, view.box)
    return View(as_rgb(as_grey(view.rgb) if view.nir is None else view.nir), None, view.box)


def settings_of(reader: ReaderName, settings: Settings) -> Settings:
    """The model's settings, with a colour space and keypoint band that the reader's bands allow."""
    if reader == "all":
        return settings
    space = "l" if reader == "mono" else {"li": "l", "rgbi": "rgb"}.get(settings.colour.space)
    colour = settings.colour.model_copy(update={"space": space or settings.colour.space})
    keypoints = settings.keypoints.model_copy(update={"band": "luminance"})
    return settings.model_copy(update={"colour": colour, "keypoints": keypoints})


def stored_as(reader: ReaderName, own: Weights) -> Weights:
    """A reader's weights under the names that they have in the model file."""
    return own if reader == "all" else own.as_part(reader)


def weights_of(reader: ReaderName, settings: Settings, weights: Weights) -> Weights:
    """The inverse of `stored_as`, plus the network, which is all that readers share."""
    if reader == "all":
        return weights
    has_network = "network" in settings.encoder_names
    shared = Network.read(weights).as_weights() if has_network else Weights()
    return weights.part(reader) | shared


class Reader:
    """A describer and a head, trained on the bands that are lit in one kind of light."""

    def __init__(
        self, name: ReaderName, manifest: Manifest, weights: Weights, threads: int
    ) -> None:
        self._name, self._classes = name, len(manifest.classes)
        own = weights_of(name, manifest.settings, weights)
        self._describer = Describer(settings_of(name, manifest.settings), own)
        self._head = build_head(manifest, own, threads)

    def look(self, view: View, light: Light, stopwatch: Stopwatch | None = None) -> Observation:
        """Describe this reader's part of a view, whose `light` as a whole is already measured."""
        shown = shown_to(self._name, view)
        return self._describer.describe(shown, stopwatch, light if shown is view else None)

    def check(self, view: View) -> None:
        """Run every stage once, so that a `ModelError` comes on loading and not in use."""
        features = self.look(view, measure_light(view)).features
        self.decide(features)
        self.describe(features)

    def decide(self, features: Features) -> Decision:
        decision = self._head.decide(features)
        probabilities = decision.probabilities
        if probabilities.shape != (self._classes,) or not np.isfinite(probabilities).all():
            raise ModelError("the model does not give one probability for each of its classes")
        return decision

    def evidence(
        self, features: Features, decision: Decision, answer: int, runner_up: int
    ) -> Floats:
        """(TILES, TILES): what each tile adds to the log odds of `answer` over `runner_up`.

        If the head cannot say, the view is judged again with each part's patches left out.
        """
        if decision.evidence:
            return decision.evidence(answer, runner_up)

        def log_odds(some: Features) -> float:
            logs = np.log(np.maximum(self.decide(some).probabilities, 1e-300))
            return float(logs[answer] - logs[runner_up])

        return patch_evidence(features, log_odds)

    def describe(self, features: Features) -> tuple[Floats, Floats]:
        """The (N, D) reduced descriptors, and one vector for the whole view."""
        return self._head.describe(features)
