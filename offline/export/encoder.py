"""The graph from patches to improved Fisher vectors (Perronnin, Sánchez and Mensink, 2010).

With posteriors q of a diagonal mixture (priors w, means μ, deviations σ), Gaussian k contributes

    u = Σ q·(x − μ)/σ / √w        v = Σ q·((x − μ)²/σ² − 1) / √(2w)

Both are linear in S₀ = Σq, S₁ = Σq·x and S₂ = Σq·x², and so are the log posteriors in x and x²:
all the work on patches is matrix products. Each patch's q is multiplied by its attention.
Signed square roots and unit length follow. Before that last step, each Gaussian's part of the
descriptors' vector is scaled to the same length (Arandjelović and Zisserman, 2013), so that a
texture which fills the view does not drown the rest.
"""

from collections.abc import Mapping

import numpy as np

from nirscene.offline.export.builder import GraphBuilder
from nirscene.offline.training.scene.vocabulary import Vocabulary

_SOFTNESS = 3  # divides the log posteriors; softer assignment generalises slightly better
_FAINT_GAUSSIAN = 50.0  # about a tenth of one patch's Σ|u| + Σ|v|: less is not scaled up
_SMALLEST_POSTERIOR = 1e-10  # keeps denormal numbers, which are slow, out of the sums


def encoder_graph(vocabularies: Mapping[str, Vocabulary]) -> bytes:
    """The graph that `FisherEncoder` runs.

    Each vocabulary reads the input of its name and gives the output `NAME_block`. Of the first,
    `words` is the root of each Gaussian's share of the patches, and `reduced` the input after PCA.
    """
    graph = GraphBuilder()
    blocks, counts, reduced = {}, [], []
    for name, vocabulary in vocabularies.items():
        reduced.append(_reduce(graph, name, vocabulary))
        blocks[f"{name}_block"], own_counts = _fisher_vector(
            graph, reduced[-1], vocabulary, level=name == "descriptors"
        )
        counts.append(own_counts)
    words = graph.unit(graph.add("Sqrt", counts[0]))
    return graph.finish(**blocks, words=words, reduced=reduced[0])


def _reduce(graph: GraphBuilder, name: str, vocabulary: Vocabulary) -> str:
    values = graph.input(name, "patches", len(vocabulary.projection))
    x = graph.add("Gemm", graph.input("heights", "patches", 1), vocabulary.lift, vocabulary.offset)
    return graph.add("Gemm", values, graph.half(vocabulary.projection), x)


def _fisher_vector(
    graph: GraphBuilder, x: str, vocabulary: Vocabulary, level: bool
) -> tuple[str, str]:
    add, priors = graph.add, vocabulary.priors[:, None]
    # Only these two large arrays are stored. onnxruntime works out the rest once, on loading.
    means, variances = (add("Identity", part) for part in (vocabulary.means, vocabulary.variances))
    softened = add("Mul", variances, float(_SOFTNESS))
    squares = add("Mul", x, x)

    at_origin = vocabulary.means**2 / vocabulary.variances + np.log(vocabulary.variances)
    bias = (np.log(vocabulary.priors) - at_origin.sum(axis=1) / 2) / _SOFTNESS
    logits = add("Gemm", x, add("Div", means, softened), bias, transB=1)
    logits = add("Gemm", squares, add("Div", -0.5, softened), logits, transB=1)
    posteriors = add("Max", add("Softmax", logits, axis=1), _SMALLEST_POSTERIOR)
    posteriors = add("Mul", posteriors, graph.input("attention", "patches", 1))

    counts = add("Transpose", add("ReduceSum", posteriors, np.array([0])))
    first = add("Gemm", posteriors, x, transA=1)
    second = add("Gemm", posteriors, squares, transA=1)
    centred = add("Sub", first, add("Mul", counts, means))
    # Σq(x − μ)² − σ²·S₀ = S₂ − μ·(S₁ + Σq(x − μ)) − σ²·S₀
    spread = add("Sub", second, add("Mul", add("Add", first, centred), means))
    spread = add("Sub", spread, add("Mul", counts, variances))
    divisors = (
        add("Sqrt", add("Mul", variances, priors)),
        add("Mul", variances, np.sqrt(2 * priors)),
    )
    vector = add("Div", add("Concat", centred, spread, axis=1), add("Concat", *divisors, axis=1))
    sizes = add("Add", add("Abs", vector), 1e-6)
    roots = add("Div", vector, add("Sqrt", sizes))
    if level:
        lengths = add("Sqrt", add("Add", add("ReduceSum", sizes, np.array([1])), _FAINT_GAUSSIAN))
        roots = add("Div", roots, lengths)
    return graph.unit(roots), counts
