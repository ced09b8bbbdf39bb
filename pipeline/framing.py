"""The stages from a pair to its views: register and steady it once, then crop and shrink."""

from dataclasses import dataclass

from nirscene.pipeline.arrays import Floats
from nirscene.pipeline.assembly import register_pair
from nirscene.pipeline.describer import enough_px, view_for
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration import Alignment
from nirscene.pipeline.settings import Settings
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


@dataclass(frozen=True)
class Located:
    """A pair, registered and steadied: all that its regions share."""

    pair: Pair
    alignment: Alignment
    pose: Pose | None


def narrowed(settings: Settings, region: str | None) -> Settings:
    """The settings with the region of that name as their `roi`; unchanged for None."""
    if region is None:
        return settings
    return settings.model_copy(update={"roi": settings.regions[region], "regions": {}})


class Framer:
    """Cuts from each pair the views that one model wants."""

    def __init__(self, settings: Settings, uses_nir: bool, weights: Weights) -> None:
        self._settings, self._uses_nir = settings, uses_nir
        reference = Reference.read(weights)
        self._steadier = reference and Steadier(reference, self._settings.watched)

    def locate(
        self, pair: Pair, register: bool | Alignment, last_pose: Pose | None, stopwatch: Stopwatch
    ) -> Located:
        """`register` and `last_pose` are as in `Model.classify`."""
        if pair.nir is None or not self._uses_nir:
            pair, register = Pair(pair.rgb, None, pair.reduction), False
        if not isinstance(register, Alignment):
            if register or self._steadier:  # shrink a large pair once, for these and for the view
                pair = pair.reduced(enough_px(self._settings))
            register = register_pair(self._settings, pair) if register else _AS_GIVEN
        stopwatch.lap("register")
        pose = None
        if self._steadier:
            pose = self._steadier.locate(pair, register.matrix, last_pose)
            stopwatch.lap("steady")
        return Located(pair, register, pose)

    def cut(self, located: Located, region: str | None, stopwatch: Stopwatch) -> Framed:
        """The view of the region of that name, or (None) the only view of a model without any."""
        self._check(region)
        settings, pose = narrowed(self._settings, region), located.pose
        if region and pose and self._steadier:
            pose = self._steadier.pose_for(self._settings.regions[region], pose)
        try:
            view = view_for(located.pair, located.alignment.matrix, settings, pose)
        except InputError as error:
            raise InputError(f"region {region!r}: {error}") if region else error from None
        stopwatch.lap("resize")
        return Framed(view, located.pair.reduction, located.alignment, pose)

    def _check(self, region: str | None) -> None:
        regions = self._settings.regions
        if region not in (regions or [None]):
            choice = f"choose from {', '.join(regions)}" if regions else "this model has none"
            cause = "name a region" if region is None else f"there is no region {region!r}"
            raise InputError(f"{cause}; {choice}")
