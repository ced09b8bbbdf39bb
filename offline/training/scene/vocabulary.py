"""The unsupervised half of a Fisher vector: a projection and a Gaussian mixture."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from nirscene.offline.training.colour import principal_axes
from nirscene.pipeline.arrays import Floats

_HEIGHT_WEIGHT = 0.5  # of a patch's height in the frame, beside values of total variance one
_VARIANCE_FLOOR = 0.01  # of each dimension's variance over all patches
_EM_STEPS = 12

# EM is stopped early on purpose: more steps do not classify better.
warnings.filterwarnings("ignore", category=ConvergenceWarning, module="sklearn.mixture")


@dataclass(frozen=True)
class Vocabulary:
    """A patch becomes x = values · projection + height · lift + offset, of unit total variance."""

    projection: Floats  # (D, d)
    lift: Floats  # (1, d)
    offset: Floats  # (d,)
    priors: Floats  # (K,)
    means: Floats  # (K, d)
    variances: Floats  # (K, d)


def reduce_by_pca(values: Floats, dimensions: int) -> tuple[Floats, Floats]:
    """The projection (D, d) and offset (d,) to the leading components, of total variance one."""
    axes, variances = principal_axes(values)
    projection = axes[:dimensions].T / np.sqrt(variances[:dimensions].sum() + 1e-6)
    projection = projection.astype(np.float16).astype(np.float32)  # as it will be stored
    return projection, -values.mean(axis=0) @ projection


def fit_vocabulary(
    values: Floats, heights: Floats, dimensions: int, gaussians: int, seed: int
) -> Vocabulary:
    """`values` (N, D) are reduced to `dimensions` − 1, and `heights` (N, 1) make the last."""
    projection, offset = reduce_by_pca(values, dimensions - 1)
    projection, offset = np.pad(projection, ((0, 0), (0, 1))), np.pad(offset, (0, 1))
    lift = np.zeros((1, len(offset)), np.float32)
    lift[0, -1] = _HEIGHT_WEIGHT
    points = values @ projection + heights @ lift + offset
    # scikit-learn has one floor for all dimensions, so it is given them at one scale.
    spread = np.sqrt(points.var(axis=0) + 1e-5)
    count = min(gaussians, len(points))
    starts = points[np.random.default_rng(seed).choice(len(points), count, replace=False)]
    mixture = GaussianMixture(
        count,
        covariance_type="diag",
        reg_covar=_VARIANCE_FLOOR,
        max_iter=_EM_STEPS,
        init_params="random_from_data",
        weights_init=np.full(count, 1 / count),
        means_init=starts / spread,
        precisions_init=np.tile(spread**2 * len(spread) * 2, (count, 1)),
        random_state=seed,
    ).fit(points / spread)
    priors = np.maximum(mixture.weights_, 0.05 / count)
    means, variances = mixture.means_ * spread, mixture.covariances_ * spread**2
    return Vocabulary(projection, lift, offset, priors, means, variances)
