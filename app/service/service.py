"""Joins the cameras to what is stored and to training. Safe from any thread."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event as Flag
from threading import RLock, Thread
from typing import Any, Self, TypeVar

from nirscene.live.camera_files import CameraFiles
from nirscene.live.cameras import MAX_CAMERAS, Cameras
from nirscene.live.events import Changed, Health, Reading, StateChange
from nirscene.offline.recordings.catalogue import Recording
from nirscene.pipeline.errors import SettingsError
from nirscene.service.collector import Collector
from nirscene.service.journal import JournalKeeper
from nirscene.service.memory import give_back
from nirscene.service.mqtt_link import MqttLink
from nirscene.service.outlook import Outlook, outlook_of
from nirscene.service.placement import Placement
from nirscene.service.setup import Setup
from nirscene.service.setups import Setups
from nirscene.service.similar import SimilarExamples
from nirscene.service.training import Trainer
from nirscene.service.training_job import Delivery, TrainingJob
from nirscene.service.usual import SelfTeaching
from nirscene.store.disk import DISK_FULL, disk_is_full
from nirscene.store.errors import ConflictError
from nirscene.store.file_names import CAMERAS
from nirscene.store.folder import DataFolder, locked
from nirscene.store.places import label_of
from nirscene.store.recogniser import Recogniser
from nirscene.store.restoring import Restored, check_backup, restore

AGE_TRASH_EVERY_S = 3600
_T = TypeVar("_T")


class Service:
    """Holds the data folder for the length of a `with` block, and makes every change to it.

    It takes charge of `cameras` and their bus. Models that are already on them are served, but
    cannot be taught. `faults` say why any saved camera is missing. `say` takes a line of log.
    Wherever a method takes a recogniser's `name`, its id will do.

    With `recordings` to teach from there is no real camera, so nothing is journalled or collected.
    """

    def __init__(
        self,
        cameras: Cameras,
        data: Path,
        rig_settings: Path,
        say: Callable[[str], None],
        faults: Sequence[str] = (),
        recordings: Sequence[Recording] = (),
    ) -> None:
        self.recordings, self.has_camera = recordings, not recordings
        self.events, self.data, self._cameras = cameras.events, data, cameras
        self.collector = Collector(self.changed, say)
        self.similar = SimilarExamples()
        self._placement, self._lock = Placement(cameras), RLock()
        with ExitStack() as stack:
            stack.enter_context(locked(data))
            self.trainer = Trainer(self.changed, self.events.failures, say)
            self.setups = Setups(cameras, CameraFiles(rig_settings, data / CAMERAS), list(faults))
            given = [name for camera in cameras.snapshots.values() for name in camera.models]
            self.folder = DataFolder(data, reserved=given)
            keeper = JournalKeeper(self.folder, cameras, say, self.has_camera)
            self.journal = stack.enter_context(keeper)
            self.mqtt = MqttLink(data, self.changed, say)
            self.update_cameras()
            self.collector.follow(self.recognisers.values())
            for problem in self.problems:
                if problem != self.journal.problem:  # the journal says its own
                    say(problem)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        enter, events = self._stack.enter_context, self.events
        self._stack.callback(self.trainer.close)
        enter(self._ageing_trash())
        enter(events.listen(lambda _: self.changed(), Reading, StateChange, Health))
        enter(events.follow("Freeing memory", lambda _: give_back(), Reading, capacity=1))
        learn = SelfTeaching(self).offer
        enter(events.follow("Learning the usual view", learn, Reading, capacity=2 * MAX_CAMERAS))
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def recognisers(self) -> dict[str, Recogniser]:
        return self.folder.recognisers

    @property
    def problems(self) -> list[str]:
        """A sentence for each thing that is wrong, but for the faults of running cameras."""
        collecting = DISK_FULL if disk_is_full(self.data) else self.collector.problem
        recognisers = self.recognisers.values()
        return [
            *filter(None, [collecting, self.journal.problem]),
            *self.events.failures.problems,
            *self.setups.faults,
            *self.folder.faults.values(),
            *(problem for each in recognisers for problem in each.problems),
            *(_without_camera(r) for r in recognisers if self._lacks_camera(r)),
        ]

    def outlook(self) -> Outlook:
        """The cameras and their models as they are now."""
        return outlook_of(self._cameras.snapshots, self.recognisers)

    def start_collecting(self) -> None:
        """Fill the inboxes from now on."""
        if not self.has_camera:
            return
        part, capacity = "Collecting pictures for review", 2 * MAX_CAMERAS
        following = self.events.follow(part, self._collect, Reading, capacity=capacity)
        self._stack.enter_context(following)

    def changed(self) -> None:
        """Tell the page and MQTT to read the status again."""
        self.events.publish(Changed())

    def recogniser(self, name: str) -> Recogniser:
        return self.folder.get(name)

    def camera_has_nir(self, recogniser: Recogniser) -> bool:
        camera = self._cameras.snapshots.get(recogniser.camera)
        return camera is not None and camera.has_nir

    def add_camera(self, values: Mapping[str, Any]) -> Setup:
        """Recognisers that were left without a camera of that name go live on it."""
        with self._changing():
            return self.setups.add(values)

    def remove_camera(self, name: str) -> None:
        with self._changing():
            key = self.setups.named(name).key
            stored = [each.name for each in self.recognisers.values() if each.camera == key]
            if names := sorted({*stored, *self._cameras.snapshots[key].models}):
                raise ConflictError(
                    f"This camera still serves {', '.join(map(repr, names))}. First delete each "
                    "recogniser, or give it another camera, under Teach, Options"
                )
            self.setups.remove(key)

    def edit(
        self, name: str, change: Callable[[Recogniser], _T], *, during_training: bool = False
    ) -> _T:
        """Call `change` with the recogniser, while no other thread changes any.

        It is refused while that recogniser trains, since training must not lose a file that it is
        reading. Changes that move no example pass `during_training`.
        """
        with self._editing(name, during_training=during_training) as recogniser:
            return change(recogniser)

    def create(
        self,
        name: str,
        classes: Sequence[str],
        settings: Mapping[str, Any],
        camera: str | None = None,
        fill: Callable[[Recogniser], None] = lambda _: None,
    ) -> Recogniser:
        """A new recogniser on the camera of that name, or else on the first. All or nothing."""

        def prepare(recogniser: Recogniser) -> None:
            recogniser.move_to_camera(self.setups.named(camera).key)
            recogniser.configure(settings)
            for label in classes:
                recogniser.collection.add_class(label)
            fill(recogniser)

        with self._changing():
            return self.folder.create(name, prepare)

    def rename(self, name: str, new_name: str) -> Recogniser:
        return self.edit(name, lambda it: self.folder.rename(it.id, new_name))

    def move_to_camera(self, name: str, camera: str) -> None:
        with self._editing(name, during_training=True) as recogniser:
            recogniser.move_to_camera(self.setups.named(camera).key)

    def delete(self, name: str) -> str:
        """Move a recogniser to the trash. Returns its id."""
        return self.edit(name, lambda it: self.folder.delete(it.id))

    def undelete(self, key: str) -> Recogniser:
        """Bring a recogniser back from the trash."""
        with self._changing():
            return self.folder.restore(key)

    def erase(self, key: str) -> None:
        """Erase a recogniser in the trash for good."""
        with self._changing():
            self.folder.erase(key)
            self.journal.forget(key)

    def move(self, name: str, places: Mapping[str, str], new_class: str = "") -> dict[str, str]:
        """Label, relabel or delete pairs, all or none. Returns the moves that undo it.

        A place may name `new_class`, or a class as the live model knows it. It is added if need be.
        """
        with self._editing(name, during_training=True) as recogniser:
            collection = recogniser.collection
            if any(label_of(collection.get(key).place) for key in places):
                self._refuse_during_training(recogniser)
            meant = {  # the class for each place that may not exist under that name
                place: name_now
                for place in set(places.values())
                if (label := label_of(place))
                and (name_now := label if label == new_class else recogniser.class_meant_by(label))
            }
            with collection.adding_classes(meant.values()) as place_of:
                found = {place: place_of[label] for place, label in meant.items()}
                undo = collection.move({key: found.get(to, to) for key, to in places.items()})
        self.examples_changed(recogniser.id)
        return undo

    def examples_changed(self, name: str) -> None:
        """Call after adding or moving examples: it gets training ready, as Train may follow."""
        with self._editing(name, during_training=True) as recogniser:
            if not recogniser.finds_unusual:
                self.trainer.get_ready()

    def train(self, name: str) -> None:
        """Start training. The model goes live when it is done."""

        def install(delivery: Delivery) -> None:
            with self._editing(recogniser.id, during_training=True):
                recogniser.shelf.install(delivery.model, "the new model", job.lesson(delivery))

        with self._changing():
            self._refuse_during_training(recogniser := self.recogniser(name))
            job = TrainingJob(recogniser, self.camera_has_nir(recogniser), self.recordings)
            self.trainer.start(job, install)

    def go_back(self, name: str) -> None:
        self.edit(name, lambda it: it.shelf.go_back())

    def update_cameras(self) -> None:
        """Put each model, as it is now, on its camera. Every change ends with this anyway."""
        with self._lock:
            self._placement.follow(self.recognisers.values())

    def restore(self, unpacked: Path) -> Restored:
        """Put an unpacked backup in place. What it does not replace runs on undisturbed."""
        self.setups.refuse_if_busy()  # a calibration would be saved over the restored settings
        with self._changing():
            folders = check_backup(unpacked, self.data)
            replaced = [each for each in self.recognisers.values() if each.folder in folders]
            for recogniser in replaced:
                self._refuse_during_training(recogniser)
            for recogniser in replaced:
                recogniser.collection.close()
            try:
                main = self.setups.files.main
                restored = self.journal.while_saved(
                    lambda: restore(unpacked, self.data, main, from_page=True)
                )
            finally:
                self.folder.open_the_rest()
            if restored.mqtt_settings:
                self.mqtt.reload()
            to_reload = self.setups.start_restored(restored.cameras)
        for setup in to_reload:
            try:
                setup.reload()
            except SettingsError as error:  # all else is restored, so this is no refusal
                name = setup.settings.shown_name
                restored.notes.append(
                    f"The backup's settings for {name!r} clash with another camera's. {error}. "
                    "Change one of them under Set up."
                )
        return restored

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """One change at a time. Afterwards the cameras, the inboxes and the page follow it."""
        with self._lock:
            try:
                yield
            finally:
                self.update_cameras()
                self.collector.follow(self.recognisers.values())
                self.changed()

    @contextmanager
    def _editing(self, name: str, *, during_training: bool = False) -> Iterator[Recogniser]:
        with self._changing():
            recogniser = self.recogniser(name)
            if not during_training:
                self._refuse_during_training(recogniser)
            name = recogniser.name  # which the block may change
            yield recogniser
            self.trainer.forget_failure(name)
            self.journal.follow_examples(recogniser.id, recogniser.collection.labels())

    def _refuse_during_training(self, recogniser: Recogniser) -> None:
        if self.trainer.busy_with == recogniser.name:
            raise ConflictError(f"{recogniser.name!r} is training; try again when it is done")

    def _lacks_camera(self, recogniser: Recogniser) -> bool:
        return self.has_camera and recogniser.camera not in self._cameras.loops

    def _collect(self, reading: Reading) -> None:
        keys = [key for key, each in self._cameras.snapshots.items() if each.name == reading.camera]
        self.collector.collect(reading, keys)

    @contextmanager
    def _ageing_trash(self) -> Iterator[None]:
        def age() -> None:
            while not stopping.wait(AGE_TRASH_EVERY_S):
                with self.events.failures.containing("Emptying the trash"), self._changing():
                    for key in self.folder.age_trash(AGE_TRASH_EVERY_S):
                        self.journal.forget(key)

        stopping = Flag()
        (thread := Thread(target=age, name="trash", daemon=True)).start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()


def _without_camera(recogniser: Recogniser) -> str:
    camera = repr(recogniser.camera) if recogniser.camera else "the one without a name"
    return (
        f"Recogniser {recogniser.name!r}: its camera, {camera}, is not running. Start that camera, "
        "or choose another under Teach, Options"
    )
