"""How much NIR says that R, G and B do not (MSIFT paper, band statistics)."""

from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from nirscene.offline.studies.findings import Cell, Findings
from nirscene.offline.studies.lab import Lab
from nirscene.offline.training.colour import principal_axes
from nirscene.pipeline.arrays import Bytes, Floats, entropy_bits
from nirscene.pipeline.colour import mix_bands, unit_range
from nirscene.pipeline.view import View

_NAMES = ("R", "G", "B", "NIR")
_PAIRS = list(combinations(range(4), 2))
_PUBLISHED_BITS = (4.13, 4.60, 5.29, 4.26, 5.30, 5.44)  # in the order of _PAIRS
_PUBLISHED_ENERGY = 98.0  # percent, in the first two components
_IMAGES, _PIXELS = 100, 10_000  # in each draw
_BINS = 8  # for each band


def study_bands(lab: Lab) -> Findings:
    """Measure joint entropies and principal components on several random draws of pixels."""
    rng, examples = np.random.default_rng(lab.effort.seed), lab.examples
    draws = []
    for done in range(lab.effort.splits):
        lab.progress("Sampling pixels", done, lab.effort.splits)
        chosen = rng.permutation(len(examples))[:_IMAGES]
        stacks = (_pixels(examples.view(index)) for index in chosen)
        draws.append(np.vstack([rng.choice(stack, _PIXELS // len(chosen)) for stack in stacks]))
    variances = np.array([principal_axes(pixels)[1] for pixels in draws])
    energies = 100 * variances / np.maximum(variances.sum(axis=1, keepdims=True), 1e-12)
    measures: list[tuple[str, Floats, float | None]] = [
        (
            f"joint entropy of {_NAMES[a]} and {_NAMES[b]}, bits",
            np.array([joint_entropy_bits(pixels[:, a], pixels[:, b]) for pixels in draws]),
            published,
        )
        for (a, b), published in zip(_PAIRS, _PUBLISHED_BITS, strict=True)
    ]
    measures += [(f"energy of component {n + 1}, %", energies[:, n], None) for n in range(4)]
    measures.append(("energy of components 1 and 2, %", energies[:, :2].sum(1), _PUBLISHED_ENERGY))
    rows: list[list[Cell]] = [[n, float(v.mean()), float(v.std()), p] for n, v, p in measures]
    components = principal_axes(np.vstack(draws))[0]
    return Findings(
        "Band statistics",
        "NIR is less like R, G and B than they are like each other. The first colour component "
        "is nearly grey, and the second is roughly NIR minus blue.",
        f"{len(draws)} draws of {len(draws[0]):,} pixels from {len(chosen)} pairs, in {_BINS} "
        "bins a band.",
        ("measure", "mean", "std", "published"),
        rows,
        {"scatter": _scatter(draws[0]), "components": _components(components, examples.view(0))},
        [
            f"Component {number}: " + ", ".join(map("{:+.2f} {}".format, weights, _NAMES))
            for number, weights in enumerate(components, 1)
        ],
    )


def joint_entropy_bits(first: Bytes, second: Bytes) -> float:
    counts = np.histogram2d(first, second, _BINS, [(0, 256), (0, 256)])[0]
    return float(entropy_bits(counts.ravel() / counts.sum()))


def _pixels(view: View) -> Bytes:
    assert view.nir is not None
    return np.dstack([view.rgb, view.nir]).reshape(-1, 4)


def _scatter(pixels: Bytes) -> Figure:
    figure = Figure((10, 6.5), layout="constrained")
    for axes, (a, b) in zip(figure.subplots(2, 3).flat, _PAIRS, strict=True):
        axes.plot(pixels[:, a], pixels[:, b], ".", markersize=1, alpha=0.4)
        axes.set(xlabel=_NAMES[a], ylabel=_NAMES[b], xlim=(0, 255), ylim=(0, 255), aspect=1)
    return figure


def _components(components: Floats, view: View) -> Figure:
    figure = Figure((12, 5), layout="constrained")
    bands = mix_bands(view, unit_range(components))
    for number, (bars, picture) in enumerate(figure.subplots(2, 4).T):
        bars.bar(_NAMES, components[number], color=("#d33", "#3a3", "#36d", "#555"))
        bars.set(title=f"Component {number + 1}", ylim=(-1, 1))
        picture.imshow(bands[number], cmap="gray")
        picture.set_axis_off()
    return figure
