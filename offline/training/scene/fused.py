"""The `fused` recipe: `scene`, a second classifier that also sees a network, and when to ask it."""

import numpy as np

from nirscene.offline.export.network import network_weights
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.fitted import Fitted, HeldOut
from nirscene.offline.training.scene.encoding import encode_examples, fit_encoding
from nirscene.offline.training.scene.fisher import RECIPES, check_enough, fit_classifier
from nirscene.offline.training.scene.linear import Recipe, Rows
from nirscene.offline.work import Progress
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.heads.fisher import FisherEncoder
from nirscene.pipeline.heads.fused import NetworkEncoder
from nirscene.pipeline.stages import Features
from nirscene.pipeline.weights import Weights

_NETWORK_SHARES = (0.1, 1.0, 2.0)  # against MSIFT's 1; cross-validation picks one
_LEAST_SURE = 0.97
_NEVER = 2.0


def fit_fused(examples: Examples, folds: Indices, progress: Progress) -> Fitted:
    check_enough(examples)
    settings = examples.settings.network
    progress("Preparing the network", 0, 1)
    weights = network_weights(settings)
    network = NetworkEncoder(settings, weights)
    weights |= fit_encoding(examples, progress)
    fisher = FisherEncoder(weights)

    def encode(features: Features) -> dict[str, Floats]:
        return fisher.encode(features) | network.encode(features.view)

    rows = encode_examples(examples, folds, weights, encode, progress)
    alone = fit_classifier("classifier", rows, RECIPES, progress)
    recipes = [_with_network(alone.linear.recipe, rows, share) for share in _NETWORK_SHARES]
    together = fit_classifier("fusion", rows, recipes, progress)

    first, second = (fit.linear.held_out.argmax(axis=1) for fit in (alone, together))
    confidence = alone.linear.held_out.max(axis=1)
    rescued = (first != examples.labels) & (second == examples.labels)
    # The network is skipped only above every confidence at which it was seen to matter.
    sure = confidence[rescued].max(initial=_LEAST_SURE) + 1e-6 if settings.cascade else _NEVER
    skipped = alone.answered & (confidence >= sure)
    held_out = HeldOut(
        np.arange(len(examples)), np.where(skipped, first, second), skipped | together.answered
    )
    cascade = Weights({"cascade_confidence": np.array(sure)})
    return Fitted(weights | alone.weights | together.weights | cascade, held_out)


def _with_network(recipe: Recipe, rows: Rows, share: float) -> Recipe:
    """The network's outputs divide its share by the square root of their lengths."""
    roots = {n: b.shape[1] ** 0.5 for n, b in rows.blocks.items() if n.startswith("network")}
    scale = share * sum(recipe.shares.values()) / sum(roots.values())
    return Recipe(
        {**recipe.shares, **{n: scale * root for n, root in roots.items()}}, recipe.mirror
    )
