"""Keep each recogniser's live model on its camera."""

from collections.abc import Iterable

from nirscene.live.cameras import Cameras
from nirscene.store.recogniser import Recogniser


class Placement:
    """For one thread at a time. Models that others put on a camera are left there."""

    def __init__(self, cameras: Cameras) -> None:
        self._cameras = cameras
        self._placed: set[tuple[str, str]] = set()  # a camera's key and a recogniser's name

    def follow(self, recognisers: Iterable[Recogniser]) -> None:
        """Make the cameras run just these. One whose model is unchanged is not disturbed."""
        loops = self._cameras.loops
        wanted = {
            (each.camera, each.name): model
            for each in recognisers
            if each.camera in loops and (model := each.live_model)
        }
        for key, name in self._placed - wanted.keys():
            if key in loops:
                loops[key].set_model(name, None)
        for (key, name), model in wanted.items():
            if loops[key].snapshot.models.get(name) is not model:
                loops[key].set_model(name, model)
        self._placed = set(wanted)
