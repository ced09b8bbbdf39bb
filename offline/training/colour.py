"""Choose or learn the matrix of a colour space (MSIFT paper, colour spaces)."""

import numpy as np

from nirscene.offline.training.examples import Examples
from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.colour import LUMINANCE, ColourMatrix, unit_range
from nirscene.pipeline.errors import SettingsError
from nirscene.pipeline.light import measure_light
from nirscene.pipeline.weights import Weights

_IMAGES = 200  # at most, whose pixels the PCA is fitted to
_RED, _GREEN, _BLUE, _NIR = np.eye(4)
_OPPONENT = [_RED + _GREEN + _BLUE, _RED - _GREEN, _RED + _GREEN - 2 * _BLUE]
# The band nearest to grey comes first: the dense sampler describes it in most detail.
_FIXED_SPACES = {
    "l": [LUMINANCE],
    "li": [LUMINANCE, _NIR],
    "rgb": [_GREEN, _RED, _BLUE],
    "rgbi": [_GREEN, _RED, _BLUE, _NIR],
    "opp": _OPPONENT,
    "nopp": _OPPONENT,
    "lrg": [LUMINANCE, _RED, _GREEN],
}


def fit_colour(examples: Examples, rng: np.random.Generator) -> Weights:
    """The `ColourMatrix` of the space that the settings name. PCA spaces are learned."""
    space, bands = examples.settings.colour.space, 4 if examples.has_nir else 3
    if examples.settings.keypoints.band == "nir" and not examples.has_nir:
        raise SettingsError("the keypoint band 'nir' needs NIR, and this data has none")
    if space in _FIXED_SPACES:
        rows = np.array(_FIXED_SPACES[space])
        if rows[:, bands:].any():
            raise SettingsError(f"the colour space '{space}' needs NIR, and this data has none")
    elif space == "rnd":
        rows = rng.normal(size=(bands, bands))
    else:
        rows = principal_axes(sample_pixels(examples, rng))[0][: int(space[-1])]
    return ColourMatrix(unit_range(np.pad(rows, ((0, 0), (0, 4 - rows.shape[1]))))).as_weights()


def sample_pixels(examples: Examples, rng: np.random.Generator) -> Floats:
    """(N, 3 or 4) from 0 to about 1, as the colour transform will meet them."""
    samples = []
    for index in rng.permutation(len(examples))[:_IMAGES]:
        view = examples.view(index)
        planes = [plane[4::8, 4::8] for plane in (view.rgb, view.nir) if plane is not None]
        stack = np.dstack(planes)
        gains = measure_light(view).gains(examples.settings.colour)[: stack.shape[2]]
        samples.append(stack.reshape(-1, len(gains)) * gains / 255)
    return np.concatenate(samples)


def principal_axes(samples: Floats) -> tuple[Floats, Floats]:
    """Eigenvectors of the covariance as rows, strongest first, and their variances."""
    variances, vectors = np.linalg.eigh(np.cov(samples, rowvar=False))
    axes = vectors.T[::-1]
    largest = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
    return axes * np.sign(largest)[:, None], np.maximum(variances[::-1], 0)
