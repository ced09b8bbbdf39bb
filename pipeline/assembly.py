"""Build the stages that a model's settings name."""

from nirscene.pipeline.dense import sampler as dense
from nirscene.pipeline.heads.format1 import Format1Head
from nirscene.pipeline.heads.network import Network, NetworkEncoder
from nirscene.pipeline.heads.scene import SceneHead
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration import Alignment, align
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


def register_pair(settings: Settings, pair: Pair) -> Alignment:
    if settings.min_registration_matches is None:
        return align(pair)
    from nirscene.pipeline.registration.paper import align_by_matches

    return align_by_matches(pair, settings.min_registration_matches)


def build_sampler(settings: Settings, weights: Weights) -> Sampler:
    if settings.sampler == "keypoints":
        from nirscene.pipeline.keypoints.sampler import KeypointSampler

        return KeypointSampler(settings, weights)
    return dense.DenseSampler(settings.dense)


def build_head(manifest: Manifest, weights: Weights, threads: int) -> Head:
    settings, classes = manifest.settings, len(manifest.classes)
    if settings.head == "nbnn":
        from nirscene.pipeline.heads.nbnn import NbnnHead

        return NbnnHead(weights, classes, threads)
    if settings.head == "votes":
        from nirscene.pipeline.heads.votes import VotesHead

        return VotesHead(settings.votes, weights, classes)
    if settings.head == "geometry":
        from nirscene.pipeline.heads.geometry import GeometryHead

        return GeometryHead(settings.geometry, weights, classes)
    if manifest.format_version == 1:
        return Format1Head(settings, weights, threads)
    network = None
    if settings.head == "fused":
        network = NetworkEncoder(Network.read(weights), settings.network.side_px, threads)
    return SceneHead(weights, network, threads)
