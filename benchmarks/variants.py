"""Ablations that are no setting of the product."""

from contextlib import contextmanager
from unittest import mock

from nirscene.offline.training.scene import linear
from nirscene.pipeline.heads.blocks import Block


@contextmanager
def network_alone():
    """Yields the settings of a `fused` whose classifier gives MSIFT and the tiles no share."""
    with (
        mock.patch.dict(linear._SHARES, {Block.DESCRIPTORS: 1e-9, Block.LEVELS: 1e-9}),
        mock.patch.object(linear, "_TILES_TO_OTHERS", 1e-9),
    ):
        yield {"preset": "fused", "network": {"cascade": False}}
