"""The stages from a pair to its view: register, steady, crop and shrink."""

from dataclasses import dataclass

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.assembly import register_pair
from nirscene.pipeline.describer import enough_px, view_for
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.manifest import Manifest
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration import Alignment
from nirscene.pipeline.steadying import Pose, Reference, Steadier
from nirscene.pipeline.stopwatch import Stopwatch
from nirscene.pipeline.view import View
from nirscene.pipeline.weights import Weights

_AS_GIVEN = Alignment(accepted=True, inliers=0, matrix=None)


@dataclass(frozen=True)
class Framed:
    """A view, and how it was cut from its pair."""

    view: View
    reduction: int  # multiply `view.box` by this for pixels of the image as it arrived
    alignment: Alignment
    pose: Pose | None  # None unless the model is of one view

    def to_source(self, points: Floats) -> Floats:
        """(N, 2) pixels of the view -> pixels of the visible image as it arrived."""
        return (self.view.to_source(points) + 0.5) * self.reduction - 0.5


class Framer:
    """Cuts from each pair the view that one model wants."""

    def __init__(self, manifest: Manifest, weights: Weights) -> None:
        self._settings, self._needs_nir = manifest.settings, manifest.bands == "rgb+nir"
        reference = Reference.read(weights)
        self._steadier = reference and Steadier(reference, self._settings.roi)

    def frame(
        self, pair: Pair, register: bool | Alignment, last_pose: Pose | None, stopwatch: Stopwatch
    ) -> Framed:
        """`register` and `last_pose` are as in `Model.classify`."""
        if not self._needs_nir:
            pair, register = Pair(pair.rgb, None, pair.reduction), False
        elif pair.nir is None:
            raise InputError("this model was trained on RGB+NIR pairs, and the NIR half is missing")
        if not isinstance(register, Alignment):
            if register:  # shrink a large pair once, for both registering and resizing
                pair = pair.reduced(enough_px(self._settings))
            register = register_pair(self._settings, pair) if register else _AS_GIVEN
        stopwatch.lap("register")
        pose = None
        if self._steadier:
            pose = self._steadier.locate(pair, register.matrix, last_pose)
            stopwatch.lap("steady")
        view = view_for(pair, register.matrix, self._settings, pose)
        stopwatch.lap("resize")
        return Framed(view, pair.reduction, register, pose)
