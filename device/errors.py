"""Faults of the camera or the rig, each naming the layer that failed and its fix."""

from nirscene.pipeline.errors import NirsceneError

_LONGEST_RETRY_S = 30.0
_FIXED_RETRY_S = {
    "filter": 60.0,  # each try is a move, which wears it
    "network": 1.0,  # a try costs nothing
    "keyframe": 1.0,
    "login": 1.0,  # the source itself asks the camera only once a minute
}


class RigError(NirsceneError):
    """A fault that a person can mend, or that may pass.

    `layer` is library, numpy, permissions, camera, busy, stall, pins, filter, network, login or
    keyframe.

    `problem` and `fix` put each setting or command in backticks, as in `switcher.reversed`, so
    that the page can show the name of its own control instead. `unnoticed_s` is how long the
    fault had lasted before it could be told.
    """

    def __init__(self, layer: str, problem: str, fix: str, unnoticed_s: float = 0) -> None:
        super().__init__(f"{problem}. {fix}.")
        self.layer, self.unnoticed_s = layer, unnoticed_s

    def retry_after_s(self, last_wait_s: float) -> float:
        """How long to wait before trying again, given the wait before the try that just failed."""
        return _FIXED_RETRY_S.get(self.layer, min(max(2 * last_wait_s, 1), _LONGEST_RETRY_S))


class VideoEndedError(NirsceneError):
    """A video file has no more pictures."""
