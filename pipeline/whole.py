"""The sampler for a head that reads the view itself, and so needs no patches."""

from dataclasses import dataclass

import numpy as np

from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.stages import Features
from nirscene.pipeline.view import View


class WholeSampler:
    """Finds no patches, and so takes no time."""

    def sample(self, view: View, bands: Floats) -> "_NoPatches":
        return _NoPatches(view, np.zeros((0, 4), np.float32), np.zeros((0, 0), np.float32))


@dataclass(frozen=True)
class _NoPatches:
    view: View
    frames: Floats
    cues: Floats

    def __len__(self) -> int:
        return 0

    def attend(self, entropy_bits: Floats) -> Indices:
        return np.arange(0)

    def describe(self, chosen: Indices) -> Features:
        return Features(self.view, self.frames, descriptors=self.cues, levels=self.cues)
