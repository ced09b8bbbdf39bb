"""Whether the filter does what its settings say, as far as one pair of frames shows."""

from enum import StrEnum

from nirscene.device.comparison import FrameComparison
from nirscene.device.errors import RigError
from nirscene.device.frames import Band, Exposures
from nirscene.device.settings import RigSettings

UNCONFIRMED_MESSAGE = (
    "The filter is unconfirmed: both positions give the same picture. Either it is stuck, or the "
    "light has no deep red and no NIR, as from fluorescent tubes. Daylight will show which."
)


class Verdict(StrEnum):
    """What a pair of frames shows of the filter."""

    WORKS = "works"
    STUCK = "stuck"
    REVERSED = "reversed"
    WRONG_KIND = "wrong kind"  # the `filter` setting names the other kind of rig
    UNCONFIRMED = "unconfirmed"  # it changed nothing, in light that may hold nothing to change
    CANNOT_TELL = "cannot tell"  # too dark, or the view's own colours are like NIR's

    def fault(self, settings: RigSettings) -> RigError | None:
        """What is wrong with a rig of these settings, and how to mend it."""
        if self is Verdict.WRONG_KIND:
            return RigError("filter", *_WRONG_KIND[settings.filter])
        faults = _FAULTS_BY_HAND if settings.switcher.kind == "manual" else _FAULTS
        return RigError("filter", *faults[self]) if self in faults else None


_FAULTS = {
    Verdict.STUCK: (
        "The filter is stuck: both positions give the same picture",
        "Check its plug, its power and `switcher.pins`, or lengthen `switcher.pulse_s`",
    ),
    Verdict.REVERSED: (
        "The filter is reversed: its two positions are swapped",
        "Run `nirscene calibrate`, or change `switcher.reversed`",
    ),
}
_FAULTS_BY_HAND = {
    Verdict.STUCK: ("Both shots look the same", "Try again, and change the filter at each prompt"),
    Verdict.REVERSED: (
        "The two filters were swapped",
        "Try again: the IR-cut filter looks clear, and the long-pass one black or deep red",
    ),
}
_WRONG_KIND = {  # by the `filter` that was set
    "ir-cut": (
        "The filter's second position blocks visible light, which an IR-cut module does not",
        "Set `filter` to `nir-pass`",
    ),
    "nir-pass": (
        "The filter's second position passes visible light, which a NIR-pass filter does not",
        "Set `filter` to `ir-cut`",
    ),
}


def compare(exposures: Exposures) -> FrameComparison:
    return FrameComparison(exposures[Band.VISIBLE], exposures[Band.NIR])


def judge_filter(exposures: Exposures, settings: RigSettings) -> Verdict:
    """A fault stops recognition, so it takes plain evidence. `doctor` also weighs the rest."""
    seen = compare(exposures)
    if seen.moved is False:
        # Daylight always holds NIR, and a NIR-pass filter changes the picture in any light.
        daylight = exposures[Band.VISIBLE].lux >= settings.daylight_lux
        return Verdict.STUCK if daylight or settings.filter == "nir-pass" else Verdict.UNCONFIRMED
    if seen.swapped is None:
        return Verdict.CANNOT_TELL
    if seen.swapped:
        return Verdict.REVERSED
    if settings.filter == "ir-cut" and seen.dimmer and seen.kind == "nir-pass":
        return Verdict.WRONG_KIND
    return Verdict.WORKS
