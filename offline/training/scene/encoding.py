"""Learn how to turn a view into vectors, and do so for every example."""

from collections.abc import Callable, Iterable
from itertools import chain

import numpy as np

from nirscene.offline.export.encoder import encoder_graph
from nirscene.offline.training import entropy
from nirscene.offline.training.colour import fit_colour
from nirscene.offline.training.examples import Examples
from nirscene.offline.training.scene.linear import Rows
from nirscene.offline.training.scene.relight import flip, relight
from nirscene.offline.training.scene.vocabulary import Vocabulary, fit_vocabulary, reduce_by_pca
from nirscene.offline.work import Progress, in_parallel
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.describer import Describer
from nirscene.pipeline.heads.fisher import encoder_inputs
from nirscene.pipeline.stages import Features
from nirscene.pipeline.view import View
from nirscene.pipeline.weights import Weights

_SAMPLED_VIEWS = 400
_TREE_PATCHES = 6000
_TREE_DEPTH = 5
_VOCABULARY_PATCHES = 20000
_AUGMENTED_EXAMPLES = 1000  # a larger set has variety of its own
_ROWS_WANTED = 400  # small sets are filled up towards this with relit copies
_MAX_COPIES = 12
_STRANGERS = 20

Encode = Callable[[Features], dict[str, Floats]]


def fit_encoding(examples: Examples, progress: Progress) -> Weights:
    """The colour transform, the attention tree and the `encoder` graph."""
    rng = np.random.default_rng(examples.settings.seed)
    weights = fit_colour(examples, rng)
    weights |= _fit_attention(examples, Describer(examples.settings, weights), rng, progress)
    encoder = _fit_encoder(examples, Describer(examples.settings, weights), rng, progress)
    return weights | Weights(graphs={"encoder": encoder})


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
        view = flip(examples.view(index), 1) if index % 2 else examples.view(index)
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


def encode_examples(
    examples: Examples, folds: Indices, weights: Weights, encode: Encode, progress: Progress
) -> Rows:
    count, seed = len(examples), examples.settings.seed
    copies = min(_MAX_COPIES, max(3 if count <= _AUGMENTED_EXAMPLES else 1, _ROWS_WANTED // count))
    describer = Describer(examples.settings, weights)

    def encode_views(views: list[View]) -> list[dict[str, Floats]]:
        return [encode(describer.describe(view).features) for view in views]

    def encode_copies(index: int) -> list[dict[str, Floats]]:
        view, rng = examples.view(index), np.random.default_rng([seed, index])
        relit = [relight(view, rng) for _ in range(copies - 2)]
        return encode_views([view, flip(view, 1), *relit][:copies])

    encoded = in_parallel(encode_copies, range(count), "Encoding", progress)
    blocks = _stack(chain.from_iterable(encoded), count * copies)
    some = _spread(examples, _STRANGERS, np.random.default_rng(seed))
    strangers = _stack(encode_views([flip(examples.view(i), -1) for i in some]), len(some))
    example, copy = np.divmod(np.arange(count * copies), copies)
    original = np.flatnonzero(copy == 0)
    return Rows(blocks, examples.labels[example], folds[example], copy == 1, original, strangers)


def _stack(encoded: Iterable[dict[str, Floats]], count: int) -> dict[str, Floats]:
    """Filled in place, because joining a list would briefly need the memory twice."""
    blocks: dict[str, Floats] = {}
    for row, parts in enumerate(encoded):
        for name, part in parts.items():
            if name not in blocks:
                blocks[name] = np.empty((count, part.size), np.float32)
            blocks[name][row] = part
    return blocks
