"""Build the stages that a model's settings name."""

from pkgutil import resolve_name

from nirscene.pipeline.dense import sampler as dense
from nirscene.pipeline.heads.registry import HEADS
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration import Alignment, align
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.stages import Head, Sampler
from nirscene.pipeline.view import Size
from nirscene.pipeline.weights import Weights
from nirscene.pipeline.whole import WholeSampler


def view_size(settings: Settings, width: int, height: int) -> Size:
    """The size at which the sampler wants to see a region of `width` × `height`."""
    if settings.sampler == "keypoints":
        from nirscene.pipeline.keypoints import sampler as keypoints

        return keypoints.view_size(width, height, settings.keypoints)
    return dense.view_size(width, height, settings.dense)


def register_pair(settings: Settings, pair: Pair) -> Alignment:
    """Align the halves by their edges, or by the MSIFT paper's rule if the settings ask."""
    if settings.min_registration_matches is None:
        return align(pair)
    from nirscene.pipeline.registration.paper import align_by_matches

    return align_by_matches(pair, settings.min_registration_matches)


def build_sampler(settings: Settings, weights: Weights) -> Sampler:
    if settings.sampler == "keypoints":
        from nirscene.pipeline.keypoints.sampler import KeypointSampler

        return KeypointSampler(settings, weights)
    return WholeSampler() if settings.sampler == "whole" else dense.DenseSampler(settings.dense)


def build_head(manifest: Manifest, weights: Weights, threads: int) -> Head:
    """The head that the manifest's settings name. Its module is imported now, and no other."""
    builder = HEADS[manifest.settings.head].builder
    head: Head = resolve_name(f"nirscene.pipeline.heads.{builder}")(manifest, weights, threads)
    return head
