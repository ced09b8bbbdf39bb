"""Train attention, vocabularies and the linear head: the `scene` recipe."""

from collections.abc import Callable

import numpy as np

from nirscene.offline.export.classifier import classifier_graph
from nirscene.offline.export.encoder import encoder_graph
from nirscene.offline.training import entropy
from nirscene.offline.training.calibration import confidence_threshold
from nirscene.offline.training.colour import fit_colour
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.fitted import Fitted, HeldOut
from nirscene.offline.training.linear import Recipe, Rows, fit_linear
from nirscene.offline.training.novelty import fit_novelty
from nirscene.offline.training.relight import flip, relight
from nirscene.offline.training.vocabulary import Vocabulary, fit_vocabulary, reduce_by_pca
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.graphs import Graph
from nirscene.pipeline.heads.fisher import encoder_inputs
from nirscene.pipeline.view import View
from nirscene.pipeline.weights import Weights

_SAMPLED_VIEWS = 400
_TREE_PATCHES = 6000
_TREE_DEPTH = 5
_VOCABULARY_PATCHES = 20000
_AUGMENTED_EXAMPLES = 1000  # a larger set has variety of its own
_ROWS_WANTED = 400  # small sets are filled up towards this with relit copies
_MAX_COPIES = 12
_SIGNATURES = ("words", "gist_block")  # a view must be familiar in its materials and its layout
# Kinds of scene differ in what they are made of; states of one view, in what is where.
_KINDS = {"descriptors_block": 1.0, "levels_block": 0.5, "gist_block": 0.15}
_RECIPES = (
    Recipe(_KINDS, mirror=True),
    Recipe(_KINDS | {"layout_block": 1.0}, mirror=False),
    Recipe(_KINDS | {"layout_block": 30.0}, mirror=False),
)


def fit_fisher(examples: Examples, folds: Indices, progress: Progress) -> Fitted:
    _check_enough(examples)
    rng = np.random.default_rng(examples.settings.seed)
    weights = fit_colour(examples, rng)
    weights |= _fit_attention(examples, Describer(examples.settings, weights), rng, progress)
    describer = Describer(examples.settings, weights)
    weights |= Weights(graphs={"encoder": _fit_encoder(examples, describer, rng, progress)})
    encoder = Graph(weights.graph("encoder"))

    def encode(view: View) -> dict[str, Floats]:
        return encoder.run(encoder_inputs(describer.describe(view).features))

    rows = _encode_examples(examples, folds, encode, progress)
    recipes = [
        Recipe({name: r.shares[name] for name in r.shares if name in rows.blocks}, r.mirror)
        for r in _RECIPES
    ]
    linear = fit_linear(rows, recipes, progress)
    strangers = [encode(flip(examples.view(i), -1)) for i in _spread(examples, 20, rng)]
    novelties = {
        name: fit_novelty(block, rows, np.vstack([stranger[name] for stranger in strangers]))
        for name, block in rows.blocks.items()
        if name in _SIGNATURES
    }
    min_confidence = confidence_threshold(linear.held_out, examples.labels)
    weights |= Weights(
        {"min_confidence": np.array(min_confidence)},
        {"classifier": classifier_graph(linear, novelties)},
    )
    familiar = np.all([novelty.familiar for novelty in novelties.values()], axis=0)
    answered = familiar & (linear.held_out.max(axis=1) >= min_confidence)
    held_out = HeldOut(np.arange(len(examples)), linear.held_out.argmax(axis=1), answered)
    return Fitted(weights, held_out)


def _check_enough(examples: Examples) -> None:
    if len(examples.classes) < 2:
        raise InputError(f"'{examples.classes[0]}' is the only class; add another to tell it from")
    sizes = np.bincount(examples.labels, minlength=len(examples.classes))
    if few := [repr(name) for name, size in zip(examples.classes, sizes, strict=True) if size < 2]:
        raise InputError(f"too few examples of {', '.join(few)}: add some, 3 or more is best")


def _spread(examples: Examples, most: int, rng: np.random.Generator) -> Indices:
    """Up to `most` examples, taking from each class in turn."""
    order, labels = rng.permutation(len(examples)), examples.labels
    turn = np.empty(len(order), int)
    for label in range(len(examples.classes)):
        members = np.flatnonzero(labels[order] == label)
        turn[members] = np.arange(len(members))
    return order[np.argsort(turn, kind="stable")[:most]]


def _fit_attention(
    examples: Examples, describer: Describer, rng: np.random.Generator, progress: Progress
) -> Weights:
    views = _spread(examples, _SAMPLED_VIEWS, rng)

    def sample(index: int) -> tuple[Floats, Floats]:
        patches = describer.sample(examples.view(index))
        order = np.random.default_rng([examples.settings.seed, index]).permutation(len(patches))
        chosen = np.sort(order[: _TREE_PATCHES // len(views)])
        return patches.cues[chosen], patches.describe(chosen).descriptors

    samples = list(in_parallel(sample, views.tolist(), "Learning where to look", progress))
    cues, descriptors = (np.concatenate(column) for column in zip(*samples, strict=True))
    images = np.repeat(views, [len(part) for part, _ in samples])
    reduced = descriptors @ reduce_by_pca(descriptors, 40)[0]
    radius = entropy.neighbourhood_radius(reduced, rng)
    bits = entropy.parzen_entropy_bits(reduced, examples.labels[images], images, radius, 1.0)
    return entropy.fit_tree(cues, bits, _TREE_DEPTH)


def _fit_encoder(
    examples: Examples, describer: Describer, rng: np.random.Generator, progress: Progress
) -> bytes:
    settings, seed = examples.settings.fisher, examples.settings.seed
    views = _spread(examples, _SAMPLED_VIEWS, rng)

    def sample(index: int) -> dict[str, Floats]:
        own_rng = np.random.default_rng([seed, index])
        view = examples.view(index)
        inputs = encoder_inputs(describer.describe(view).features)
        chosen = own_rng.permutation(len(inputs["heights"]))[: _VOCABULARY_PATCHES // len(views)]
        return {name: part[chosen] if part.ndim == 2 else part for name, part in inputs.items()}

    samples = list(in_parallel(sample, views.tolist(), "Sampling patches", progress))
    heights = np.concatenate([inputs["heights"] for inputs in samples])
    sizes = {"descriptors": settings.gaussians, "levels": settings.level_gaussians}
    names = [name for name in sizes if samples[0][name].shape[1]]

    def fit(name: str) -> Vocabulary:
        values = np.concatenate([inputs[name] for inputs in samples])
        dimensions = settings.dimensions if name == "descriptors" else settings.level_dimensions
        return fit_vocabulary(values, heights, dimensions, sizes[name], seed)

    vocabularies = list(in_parallel(fit, names, "Learning vocabularies", progress))
    whole = {name: len(part) for name, part in samples[0].items() if part.ndim == 1}
    return encoder_graph(dict(zip(names, vocabularies, strict=True)), whole)


def _encode_examples(
    examples: Examples,
    folds: Indices,
    encode: Callable[[View], dict[str, Floats]],
    progress: Progress,
) -> Rows:
    count = len(examples)
    copies = min(_MAX_COPIES, max(3 if count <= _AUGMENTED_EXAMPLES else 1, _ROWS_WANTED // count))

    def encode_copies(index: int) -> list[dict[str, Floats]]:
        view, rng = examples.view(index), np.random.default_rng([examples.settings.seed, index])
        relit = [relight(view, rng) for _ in range(copies - 2)]
        return [encode(copy) for copy in [view, flip(view, 1), *relit][:copies]]

    blocks: dict[str, Floats] = {}
    for index, encoded in enumerate(in_parallel(encode_copies, range(count), "Encoding", progress)):
        for row, parts in enumerate(encoded, index * copies):
            for name, part in parts.items():
                if name not in blocks:
                    blocks[name] = np.empty((count * copies, part.size), np.float32)
                blocks[name][row] = part
    example, copy = np.divmod(np.arange(count * copies), copies)
    original = np.flatnonzero(copy == 0)
    return Rows(blocks, examples.labels[example], folds[example], copy == 1, original)
