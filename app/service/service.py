"""Joins the cameras to what is stored and to training. Safe from any thread."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event as Flag
from threading import RLock, Thread
from typing import Any, Self, TypeVar

from nirscene.live.camera_files import CameraFiles
from nirscene.live.cameras import MAX_CAMERAS, Cameras
from nirscene.live.events import Changed, Health, Reading, StateChange
from nirscene.offline.recordings.catalogue import Recording
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.service.collector import Collector
from nirscene.service.journal import JournalKeeper
from nirscene.service.memory import give_back
from nirscene.service.model_room import check_room_for_backup
from nirscene.service.mqtt_link import MqttLink
from nirscene.service.outlook import Outlook, outlook_of
from nirscene.service.setup import Setup
from nirscene.service.setups import Setups
from nirscene.service.similar import SimilarExamples
from nirscene.service.training import Trainer
from nirscene.service.training_job import Delivery, TrainingJob
from nirscene.service.usual import SelfTeaching
from nirscene.store.backup import Restored, check_backup, restore
from nirscene.store.collection import MAX_CLASSES, label_of
from nirscene.store.disk import DISK_FULL, disk_is_full
from nirscene.store.errors import ConflictError
from nirscene.store.file_names import CAMERAS
from nirscene.store.folder import DataFolder, locked
from nirscene.store.names import free_recogniser_name, new_class_name
from nirscene.store.recogniser import Recogniser, checked_settings, choices_of
from nirscene.store.shelf import checked_model
from nirscene.store.stored import StoredPair

AGE_TRASH_EVERY_S = 3600
_T = TypeVar("_T")


class Service:
    """Holds the data folder for the length of a `with` block, and makes every change to it.

    It takes charge of `cameras` and their bus. Models that are already on them are served, but
    cannot be taught. `faults` say why any saved camera is missing. `say` takes a line of log.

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
        self._editing_lock = RLock()
        with ExitStack() as stack:
            stack.enter_context(locked(data))
            self.trainer = Trainer(self.changed, self.events.failures, say)
            self.setups = Setups(cameras, CameraFiles(rig_settings, data / CAMERAS), list(faults))
            given = [name for camera in cameras.snapshots.values() for name in camera.models]
            self.folder = DataFolder(data, reserved=given)
            keeper = JournalKeeper(self.folder, cameras, say, self.has_camera)
            self.journal = stack.enter_context(keeper)
            self.mqtt = MqttLink(data, self.changed, say)
            for recogniser in self.recognisers.values():
                self._admit(recogniser)
            for problem in self.problems:
                if problem != self.journal.problem:  # the journal says its own
                    say(problem)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        enter, events = self._stack.enter_context, self.events
        self._stack.callback(self.trainer.close)
        enter(self._ageing_trash())
        enter(events.listen(lambda _: self.changed(), Reading, StateChange, Health))
        # After each pair, since the next may be minutes away.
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

    @property
    def live_models(self) -> list[Model]:
        return [live.model for live in self.outlook().models.values()]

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
        with self._editing_lock:
            setup = self.setups.add(values)
            self._put_on_cameras([setup.key])
        return setup

    def remove_camera(self, name: str) -> None:
        with self._editing_lock:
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
    ) -> Recogniser:
        """A new recogniser on the camera of that name, or else on the first."""
        if len(classes) > MAX_CLASSES:
            raise InputError(f"The limit is {MAX_CLASSES} classes")
        labels: list[str] = []
        for label in classes:
            labels.append(new_class_name(label, labels))
        checked_settings(settings)
        with self._editing_lock:
            recogniser = self.folder.create(name, self.setups.named(camera).key)
            self._admit(recogniser)
        with self._editing(recogniser.name):
            recogniser.configure(settings)
            for label in labels:
                recogniser.collection.add_class(label)
        return recogniser

    def create_from_model(
        self, name: str, content: bytes, file_name: str, camera: str | None = None
    ) -> Recogniser:
        """A recogniser around a model file. If its name is taken, it gets a number."""
        model = checked_model(content, file_name)
        with self._editing_lock:
            recogniser = self.create(
                free_recogniser_name(name, self.folder.names), (), choices_of(model), camera
            )
            for label in model.classes[: 1 if recogniser.finds_unusual else None]:
                with suppress(InputError):  # too many, or a name that no folder can have
                    recogniser.collection.ensure_class(label)
            recogniser.shelf.install_opened(model, content)
            self.go_live(recogniser)
        return recogniser

    def rename(self, name: str, new_name: str) -> Recogniser:
        with self._editing(name) as recogniser:
            name = recogniser.name
            renamed = self._move_folder(recogniser, lambda: self.folder.rename(name, new_name))
            self._admit(renamed)
            return renamed

    def move_to_camera(self, name: str, camera: str) -> None:
        with self._editing(name, during_training=True) as recogniser:
            if (key := self.setups.named(camera).key) != recogniser.camera:
                recogniser.move_to_camera(key)
                self._take_off_cameras(recogniser.name)
                self.go_live(recogniser)

    def delete(self, name: str) -> None:
        """Move a recogniser to the trash."""
        with self._editing(name) as recogniser:
            self._move_folder(recogniser, lambda: self.folder.delete(name))

    def undelete(self, key: str) -> Recogniser:
        """Bring a recogniser back from the trash."""
        with self._editing_lock:
            recogniser = self.folder.restore(key)
            self._admit(recogniser)
            return recogniser

    def erase(self, key: str) -> None:
        """Erase a recogniser in the trash for good."""
        with self._editing_lock:
            self.folder.erase(key)
            self.journal.forget(key)
        self.changed()

    def capture(self, name: str, label: str) -> StoredPair:
        """Take a fresh pair as an example of `label`."""
        recogniser = self.recogniser(name)
        if not self.has_camera:
            raise InputError("There is no camera to capture with. Answer questions instead")
        if recogniser.has_regions:
            raise InputError("A whole frame is no example here. Label its regions instead")
        recogniser.collection.place_of(label)  # before waiting for the camera
        with self.collector.skipping(recogniser.name):  # or the inbox would keep the same pair
            pair = self.setups[recogniser.camera].take_pair().pair
            pair.require_light()
            collection = self.recogniser(name).collection  # it may have gone meanwhile
            notes = {"captured": True} | pair.notes
            stored = collection.add(pair, collection.place_of(label), notes)
            self.collector.settle(recogniser.name, pair)
        self.examples_changed(name)
        return stored

    def move(self, name: str, places: Mapping[str, str]) -> dict[str, str]:
        """Label, relabel or delete pairs. Returns the moves that undo it."""
        with self._editing(name, during_training=True) as recogniser:
            if any(label_of(recogniser.collection.get(key).place) for key in places):
                self._refuse_during_training(name)
            model = recogniser.shelf.model  # one that was uploaded may know further classes
            for label in set(map(label_of, places.values())) & set(model.classes if model else ()):
                recogniser.collection.ensure_class(str(label))
            undo = recogniser.collection.move(places)
        self.examples_changed(name)
        return undo

    def examples_changed(self, name: str) -> None:
        """Call after adding or moving examples: it gets training ready, as Train may follow."""
        name = self.folder.name_of(name)
        self.trainer.forget_failure(name)
        if not self._follow_usual_views(name):
            self.trainer.get_ready()
        self.changed()

    def train(self, name: str) -> None:
        """Start training. The model goes live when it is done."""

        def install(delivery: Delivery) -> None:
            with self._editing(name, during_training=True):
                recogniser.shelf.install(delivery.model, "the new model", job.lesson(delivery))
                self.go_live(recogniser)

        with self._editing_lock:
            self._refuse_during_training(name)
            recogniser = self.recogniser(name)
            job = TrainingJob(recogniser, self.camera_has_nir(recogniser), self.recordings)
            self.trainer.start(job, install)

    def install(self, name: str, content: bytes, file_name: str) -> None:
        """Check a model file from elsewhere, keep it and put it live."""
        with self._editing(name) as recogniser:
            model = checked_model(content, file_name)
            if model.settings.regions and not recogniser.has_regions:
                raise InputError(f"{file_name} is for many regions: upload it as a new recogniser")
            recogniser.shelf.install_opened(model, content)
            self.go_live(recogniser)

    def go_back(self, name: str) -> None:
        with self._editing(name) as recogniser:
            recogniser.shelf.go_back()
            self.go_live(recogniser)

    def go_live(self, recogniser: Recogniser) -> None:
        """Put its model, with its regions as they are now, on its camera."""
        if loop := self._cameras.loops.get(recogniser.camera):
            loop.set_model(recogniser.name, recogniser.live_model)

    def restore(self, unpacked: Path) -> Restored:
        """Put an unpacked backup in place, and carry on with what it holds."""
        check_backup(unpacked)  # before the journal and MQTT are interrupted for nothing
        check_room_for_backup(unpacked, self.live_models)
        self.setups.refuse_if_busy()  # a calibration would be saved over the restored settings
        with self._editing_lock:
            if busy := self.trainer.busy_with:
                self._refuse_during_training(busy)
            for name in self.recognisers:
                self.collector.dismiss(name)
            try:
                main = self.setups.files.main
                restored = self.journal.while_saved(
                    lambda: restore(unpacked, self.data, main, from_page=True)
                )
            finally:
                self._reopen()
            running = set(self._cameras.loops)
            to_reload = self.setups.start_restored(restored.cameras)
            self._put_on_cameras(self._cameras.loops.keys() - running)
        for setup in to_reload:
            setup.reload()
        return restored

    @contextmanager
    def _editing(self, name: str, *, during_training: bool = False) -> Iterator[Recogniser]:
        with self._editing_lock:
            name = self.folder.name_of(name)
            if not during_training:
                self._refuse_during_training(name)
            try:
                yield (recogniser := self.recogniser(name))
                self.trainer.forget_failure(name)
                self.journal.follow_examples(recogniser.id, recogniser.collection.labels())
                self._follow_usual_views(name)
            finally:
                self.changed()

    def _lacks_camera(self, recogniser: Recogniser) -> bool:
        return self.has_camera and recogniser.camera not in self._cameras.loops

    def _follow_usual_views(self, name: str) -> bool:
        """If that recogniser reports what is unusual, put its examples to use and return True."""
        with self._editing_lock:
            recogniser = self.recognisers.get(name)
            if not (recogniser and recogniser.finds_unusual):
                return False
            camera = self._cameras.snapshots.get(recogniser.camera)
            if camera and camera.models.get(name) is not recogniser.live_model:
                self.go_live(recogniser)
            return True

    def _refuse_during_training(self, name: str) -> None:
        if self.trainer.busy_with == (name := self.folder.name_of(name)):
            raise ConflictError(f"{name!r} is training; try again when it is done")

    def _reopen(self) -> None:
        before = self.recognisers
        self.folder.open_all()
        for name, old in before.items():
            if name not in self.recognisers or self.recognisers[name].camera != old.camera:
                self._take_off_cameras(name)
        for recogniser in self.recognisers.values():
            self._admit(recogniser)
        self.mqtt.reload()

    def _move_folder(self, recogniser: Recogniser, move: Callable[[], _T]) -> _T:
        """Call `move`, which takes the recogniser's folder away. If it fails, all goes on."""
        self.collector.dismiss(recogniser.name)
        try:
            moved = move()
        except Exception:
            self.collector.admit(recogniser)
            raise
        self._take_off_cameras(recogniser.name)
        return moved

    def _admit(self, recogniser: Recogniser) -> None:
        """Give it an inbox, and put its model on its camera."""
        self.collector.admit(recogniser)
        self.go_live(recogniser)
        self.changed()

    def _put_on_cameras(self, keys: Collection[str]) -> None:
        for recogniser in self.recognisers.values():
            if recogniser.camera in keys:
                self.go_live(recogniser)

    def _take_off_cameras(self, name: str) -> None:
        for loop in self._cameras.loops.values():
            if name in loop.snapshot.models:
                loop.set_model(name, None)

    def _collect(self, reading: Reading) -> None:
        keys = [key for key, each in self._cameras.snapshots.items() if each.name == reading.camera]
        here = (each for each in self.recognisers.values() if each.camera in keys)
        self.collector.collect(reading, [each.name for each in here if not each.finds_unusual])

    @contextmanager
    def _ageing_trash(self) -> Iterator[None]:
        def age() -> None:
            while not stopping.wait(AGE_TRASH_EVERY_S):
                with self.events.failures.containing("Emptying the trash"), self._editing_lock:
                    for key in self.folder.age_trash(AGE_TRASH_EVERY_S):
                        self.journal.forget(key)
                self.changed()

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
