"""Every head that the `head` setting can name. To add one, write two functions and a row here.

The functions are named and not imported. So reading settings loads no head, a model loads only
its own, and the run-time path never loads training code.
"""

from dataclasses import dataclass
from typing import Literal

EncoderName = Literal["msift", "tiles", "network"]
_WITHOUT_NETWORK: tuple[EncoderName, ...] = "msift", "tiles"


@dataclass(frozen=True)
class HeadEntry:
    """Where to find the code that runs a head, and the code that trains it."""

    # "module:function" in `pipeline.heads`: (Manifest, Weights, threads) -> Head
    builder: str
    # "module:function" in `offline.training`: (Examples, Progress) -> TrainedHead
    trainer: str
    encoders: tuple[EncoderName, ...] = ()  # that it reads, unless the settings name others
    needs_keypoints: bool = False  # it cannot work with the dense sampler


HEADS = {
    "fisher": HeadEntry("formats:build_head", "scene.recipe:fit_scene", _WITHOUT_NETWORK),
    "fused": HeadEntry(
        "formats:build_head", "scene.recipe:fit_scene", (*_WITHOUT_NETWORK, "network")
    ),
    "nbnn": HeadEntry("nbnn:build_head", "matching.nbnn:fit_nbnn"),
    "votes": HeadEntry("votes:build_head", "matching.votes:fit_votes", needs_keypoints=True),
    "geometry": HeadEntry(
        "geometry:build_head", "matching.geometry:fit_geometry", needs_keypoints=True
    ),
    "unusual": HeadEntry("unusual:UnusualHead", "unusual.recipe:fit_unusual", ("network",)),
}
