"""Build the head of `scene` or `fused` from whichever format its model file has."""

from nirscene.pipeline.heads.encoders import build_encoders
from nirscene.pipeline.heads.fisher import FisherEncoder
from nirscene.pipeline.heads.format1 import Format1Head
from nirscene.pipeline.heads.format2 import build_format2_head
from nirscene.pipeline.heads.scene import DecisionRule, SceneHead
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.stages import Head
from nirscene.pipeline.weights import Weights


def build_head(manifest: Manifest, weights: Weights, threads: int) -> Head:
    if manifest.format_version == 1:
        return Format1Head(manifest.settings, weights, threads)
    if manifest.format_version == 2:
        return build_format2_head(manifest.settings, weights, threads)
    rule = DecisionRule.read(weights)
    names = rule.needed_of(manifest.settings.encoder_names)
    encoders = build_encoders(names, manifest.settings, weights, threads)
    return SceneHead(encoders, rule, FisherEncoder(weights, threads))
