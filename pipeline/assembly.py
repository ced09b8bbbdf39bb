"""Build the stages that a model's settings name."""

from nirscene.pipeline.dense import sampler as dense
from nirscene.pipeline.heads.fisher import FisherHead
from nirscene.pipeline.heads.fused import FusedHead
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.stages import Head, Sampler
from nirscene.pipeline.view import Size
from nirscene.pipeline.weights import Weights


def view_size(settings: Settings, width: int, height: int) -> Size:
    """The size at which the sampler wants to see a region of `width` × `height`."""
    if settings.sampler == "keypoints":
        from nirscene.pipeline.keypoints import sampler as keypoints

        return keypoints.view_size(width, height, settings.keypoints)
    return dense.view_size(width, height, settings.dense)


def build_sampler(settings: Settings, weights: Weights) -> Sampler:
    if settings.sampler == "keypoints":
        from nirscene.pipeline.keypoints.sampler import KeypointSampler

        return KeypointSampler(settings, weights)
    return dense.DenseSampler(settings.dense)


def build_head(settings: Settings, weights: Weights, classes: int, threads: int) -> Head:
    if settings.head == "fused":
        return FusedHead(settings.network, weights, threads)
    return FisherHead(weights, threads)
