"""Draw a recogniser's regions, and label them, on a frame that is held still meanwhile."""

import secrets
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from threading import Lock

from nirscene.device.captured import CapturedPair
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.result import Result
from nirscene.pipeline.settings import Region
from nirscene.pipeline.steadying import Pose
from nirscene.service.cut_outs import cut_out, steadied
from nirscene.service.service import Service
from nirscene.store.errors import ConflictError, MissingError
from nirscene.store.places import TRASH
from nirscene.store.recogniser import Recogniser
from nirscene.store.region_frames import keep_frame
from nirscene.store.saving import encode_halves
from nirscene.store.stored import fingerprint_of

_HELD_FRAMES = 3  # for all viewers together; one may take 25 MB


@dataclass(eq=False)
class HeldFrame:
    """A pair that someone is drawing or labelling on."""

    recogniser: Recogniser
    pair: CapturedPair
    result: Result | None  # the live model's
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    is_kept: bool = False  # in the recogniser's folder

    @property
    def is_new_view(self) -> bool:
        """Whether the camera has moved too far for the live model to follow."""
        return bool(self.result and self.result.pose and self.result.pose.moved)

    @property
    def pose(self) -> Pose | None:
        return self.result.pose if self.result and not self.is_new_view else None

    @property
    def steadied(self) -> Pair:
        return steadied(self.pair, self.pose)


class RegionEditor:
    """Makes every change to regions. Safe from any thread."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._held: OrderedDict[str, HeldFrame] = OrderedDict()  # by id; the last used is last
        self._lock = Lock()

    def hold(self, name: str, *, fresh: bool) -> HeldFrame:
        """Hold the latest pair of the recogniser's camera, or a `fresh` one."""
        recogniser = self._service.recogniser(name)
        key = recogniser.camera
        camera = self._service.outlook().cameras.get(key)
        reading = camera.reading if camera and camera.health.ok and not fresh else None
        reading = reading or self._service.setups[key].take_pair()
        frame = HeldFrame(recogniser, reading.pair, reading.results.get(recogniser.name))
        with self._lock:
            self._held[frame.id] = frame
            if len(self._held) > _HELD_FRAMES:
                self._held.popitem(last=False)
        return frame

    def held(self, name: str, frame_id: str) -> HeldFrame:
        if frame := self._find(name, frame_id):
            return frame
        raise MissingError("That picture is no longer held. Take a new picture")

    def put(self, name: str, region: str, box: Region, frame_id: str = "") -> None:
        """Add a region, or move it. The live model looks there at once."""

        def change(recogniser: Recogniser) -> None:
            recogniser.set_regions(recogniser.settings.regions | {region: box})
            if frame := self._find(name, frame_id):
                _keep(recogniser, frame)

        self._service.edit(name, change, during_training=True)

    def rename(self, name: str, region: str, new_name: str) -> None:
        """Its journal goes with it."""

        def change(recogniser: Recogniser) -> None:
            regions = _regions_with(recogniser, region)
            if new_name != region and new_name in regions:
                raise ConflictError(f"There is already a region called {new_name!r}")
            place = list(regions).index(region)
            recogniser.set_regions({new_name if n == region else n: regions[n] for n in regions})
            self._service.update_cameras()
            if (stored := list(recogniser.settings.regions)[place]) != region:
                self._service.journal.rename_region(recogniser.id, region, stored)

        self._service.edit(name, change, during_training=True)

    def remove(self, name: str, region: str) -> None:
        """Its examples and its journal stay."""

        def change(recogniser: Recogniser) -> None:
            regions = _regions_with(recogniser, region)
            recogniser.set_regions({n: box for n, box in regions.items() if n != region})

        self._service.edit(name, change, during_training=True)

    def label(self, name: str, frame_id: str, labels: Mapping[str, str]) -> dict[str, str]:
        """Make an example of each labelled region. Returns the moves that undo it.

        A region of this frame that is an example already is relabelled, and not added twice.
        """
        frame = self.held(name, frame_id)
        frame.pair.require_light()

        def file_cut_outs(recogniser: Recogniser) -> dict[str, str]:
            collection, moves, added = recogniser.collection, dict[str, str](), {}
            places = {region: collection.place_of(label) for region, label in labels.items()}
            boxes = {region: _regions_with(recogniser, region)[region] for region in labels}
            for region, place in places.items():
                example = cut_out(frame.pair, boxes[region], frame.pose)
                if same := collection.find(fingerprint_of(encode_halves(example.rgb, example.nir))):
                    moves |= {same.id: place} if same.place != place else {}
                else:
                    notes = {"captured": True, "region": region} | frame.pair.notes
                    added[collection.add(example, place, notes).id] = TRASH
                    self._service.collector.settle(recogniser, example)
            _keep(recogniser, frame)
            return self._service.move(name, moves) | added

        return self._service.edit(name, file_cut_outs, during_training=True)

    def _find(self, name: str, frame_id: str) -> HeldFrame | None:
        with self._lock:
            frame = self._held.get(frame_id)
            if frame is None or frame.recogniser is not self._service.recogniser(name):
                return None
            self._held.move_to_end(frame_id)
            return frame


def _regions_with(recogniser: Recogniser, region: str) -> dict[str, Region]:
    """The recogniser's regions, which must include that one."""
    if not recogniser.has_regions:
        raise InputError(f"{recogniser.name!r} was not made for many regions")
    if region not in recogniser.settings.regions:
        raise MissingError(f"There is no region called {region!r}")
    return recogniser.settings.regions


def _keep(recogniser: Recogniser, frame: HeldFrame) -> None:
    """Someone has seen that the regions fit this frame, so the next model is steadied by it."""
    if not frame.is_kept and not frame.pair.too_dark:
        keep_frame(recogniser.folder, frame.steadied, alone=frame.is_new_view)
        frame.is_kept = True
