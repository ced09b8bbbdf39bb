"""Shows a dataset's pairs to the simulated rig."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from nirscene.device.clock import Clock, VirtualClock
from nirscene.device.rig import Rig
from nirscene.device.settings import RigSettings
from nirscene.device.sources.choice import source_of
from nirscene.live.events import Reading
from nirscene.live.loop import LiveLoop
from nirscene.offline.dataset import refuse
from nirscene.offline.images import read_pair
from nirscene.offline.pairing import PairFiles, Problem, find_pairs
from nirscene.pipeline.model import Model
from nirscene.pipeline.pair import as_grey
from nirscene.pipeline.view import fit_within

HOLD_S = 10.0  # long enough for the confirmed state to follow
SENSOR_CELLS = 640  # along the longer side, at most


class Simulation:
    """A simulated rig in front of `scenes`, which it goes round in order, `hold_s` at each.

    With a `hold_s` of 0 every pair sees the next scene.
    """

    def __init__(
        self, scenes: Sequence[PairFiles], settings: RigSettings, clock: Clock, hold_s: float
    ) -> None:
        # Imported here, because the page names this class even in front of a real camera.
        from nirscene.device.simulated.world import World

        self.scenes = scenes
        self._hold_s = hold_s
        self._next_s: float | None = None
        self._chosen: int | None = None
        self.world = World(settings, clock)
        self.rig = Rig(settings, self.world.hardware)
        self.source = source_of(self.rig)
        self._show(0)

    @classmethod
    def of_folder(cls, folder: Path, settings: RigSettings, clock: Clock, hold_s: float) -> Self:
        found = find_pairs([folder])
        refuse([entry for entry in found if isinstance(entry, Problem)])
        scenes = sorted(entry for entry in found if isinstance(entry, PairFiles))
        return cls(scenes, settings, clock, hold_s)

    def choose(self, index: int | None) -> None:
        """From any thread: stay on `scenes[index]` from the next pair on; None goes round again."""
        self._chosen = None if index is None else range(len(self.scenes))[index]

    def cue(self) -> str:
        """Put up the scene whose turn it is, and return its visible image's path."""
        now_s, index = self.world.clock.now(), self._chosen
        if self._next_s is None:
            self._next_s = now_s + self._hold_s
        elif index is None and now_s >= self._next_s:
            index, self._next_s = (self.index + 1) % len(self.scenes), now_s + self._hold_s
        if index is not None and index != self.index:
            self._show(index)
        return str(self.scenes[self.index].visible)

    def _show(self, index: int) -> None:
        pair = read_pair(self.scenes[index], short_side_px=SENSOR_CELLS)
        nir = as_grey(pair.rgb) if pair.nir is None else pair.nir
        height, width = pair.rgb.shape[:2]
        size = fit_within(width, height, min(SENSOR_CELLS, max(width, height)))
        self.world.optics.size = size[0] - size[0] % 2, size[1] - size[1] % 2
        self.world.optics.show(pair.rgb, nir)
        self.index = index  # of the scene on show


def replay(
    scenes: Sequence[PairFiles], models: Mapping[str, Model], settings: RigSettings
) -> list[Reading]:
    """What `models` make of each scene in turn, seen through a simulated rig."""
    simulation = Simulation(scenes, settings.for_series(len(scenes)), VirtualClock(), hold_s=0)
    loop = LiveLoop(simulation.source, simulation.cue)
    for name, model in models.items():
        loop.set_model(name, model)
    readings: list[Reading] = []
    with loop.events.listen(readings.append, Reading):
        loop.run(pairs=len(scenes))
    return readings
