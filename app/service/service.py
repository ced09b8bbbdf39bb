"""Joins the live loop to what is stored and to training. Safe from any thread."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event as Flag
from threading import RLock, Thread
from typing import Any, Self

from nirscene.live.events import Changed, Health, Reading, StateChange
from nirscene.live.loop import LiveLoop
from nirscene.pipeline.errors import InputError
from nirscene.service.collector import Collector
from nirscene.service.inbox import Inbox
from nirscene.service.journal import JournalKeeper
from nirscene.service.memory import give_back
from nirscene.service.model_room import check_room_for_backup
from nirscene.service.mqtt_link import MqttLink
from nirscene.service.setup import Setup
from nirscene.service.similar import SimilarExamples
from nirscene.service.training import Trainer
from nirscene.service.training_job import Delivery, TrainingJob
from nirscene.store.backup import Restored, check_backup, restore
from nirscene.store.collection import MAX_CLASSES, label_of
from nirscene.store.disk import DISK_FULL, disk_is_full
from nirscene.store.errors import ConflictError
from nirscene.store.folder import DataFolder, locked
from nirscene.store.names import free_recogniser_name, new_class_name
from nirscene.store.recogniser import Recogniser, checked_settings, choices_of
from nirscene.store.shelf import checked_model
from nirscene.store.stored import StoredPair

AGE_TRASH_EVERY_S = 3600


class Service:
    """Holds the data folder for the length of a `with` block, and makes every change to it.

    Models that are already in `loop` are served, but cannot be taught. `say` takes a line of log.
    """

    def __init__(
        self,
        loop: LiveLoop,
        data: Path,
        rig_settings: Path,
        say: Callable[[str], None],
    ) -> None:
        self.loop, self.data, self._say = loop, data, say
        self.collector = Collector(self.changed, say)
        self.similar = SimilarExamples()
        self._editing = RLock()
        with ExitStack() as stack:
            stack.enter_context(locked(data))
            self.trainer = Trainer(self.changed)
            self.setup = Setup(loop, rig_settings)
            self.folder = DataFolder(data, reserved=loop.models)
            self.journal = stack.enter_context(JournalKeeper(data, loop, say))
            self.mqtt = MqttLink(data, self.changed, say)
            for recogniser in self.recognisers.values():
                self._admit(recogniser)
            for problem in self.problems:
                if problem != self.journal.problem:  # the journal says its own
                    say(problem)
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        enter, events = self._stack.enter_context, self.loop.events
        self._stack.callback(self.trainer.close)
        enter(self._ageing_trash())
        enter(events.listen(lambda _: self.changed(), Reading, StateChange, Health))
        self._follow(lambda _: give_back(), Reading, capacity=1)  # the next may be minutes away
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def recognisers(self) -> dict[str, Recogniser]:
        return self.folder.recognisers

    @property
    def problems(self) -> list[str]:
        """A sentence for each thing that is wrong with what is stored."""
        collecting = DISK_FULL if disk_is_full(self.data) else self.collector.problem
        own = [problem for each in self.recognisers.values() for problem in each.problems]
        return [
            *filter(None, [collecting, self.journal.problem]),
            *self.folder.faults.values(),
            *own,
        ]

    def start_collecting(self) -> None:
        """Fill the inboxes from now on."""
        self._follow(self.collector.collect, Reading, capacity=2)

    def changed(self) -> None:
        """Tell the page and MQTT to read the status again."""
        self.loop.events.publish(Changed())

    def recogniser(self, name: str) -> Recogniser:
        return self.folder.get(name)

    @contextmanager
    def editing(self, name: str, *, during_training: bool = False) -> Iterator[Recogniser]:
        """Hold this block to change a recogniser; one thread at a time may.

        It is refused while that recogniser trains, since training must not lose a file that it is
        reading. Changes that move no example pass `during_training`.
        """
        with self._editing:
            if not during_training:
                self._refuse_during_training(name)
            try:
                yield (recogniser := self.recogniser(name))
                self.trainer.forget_failure(name)
                self.journal.follow_examples(name, recogniser.collection.labels())
            finally:
                self.changed()

    def create(self, name: str, classes: Sequence[str], settings: Mapping[str, Any]) -> Recogniser:
        if len(classes) > MAX_CLASSES:
            raise InputError(f"The limit is {MAX_CLASSES} classes")
        labels: list[str] = []
        for label in classes:
            labels.append(new_class_name(label, labels))
        checked_settings(settings)
        with self._editing, self.collector.paused:
            recogniser = self.folder.create(name)
            self._admit(recogniser)
        with self.editing(recogniser.name):
            recogniser.configure(settings)
            for label in labels:
                recogniser.collection.add_class(label)
        return recogniser

    def create_from_model(self, name: str, content: bytes, file_name: str) -> Recogniser:
        """A recogniser around a model file. If its name is taken, it gets a number."""
        model = checked_model(content, file_name)
        with self._editing:
            recogniser = self.create(
                free_recogniser_name(name, self.folder.names), (), choices_of(model)
            )
            for label in model.classes:
                with suppress(InputError):  # too many, or a name that no folder can have
                    recogniser.collection.ensure_class(label)
            recogniser.shelf.install_opened(model, content)
            self._go_live(recogniser)
        return recogniser

    def rename(self, name: str, new_name: str) -> Recogniser:
        with self.editing(name), self.collector.paused:
            renamed = self.folder.rename(name, new_name)
            self._dismiss(name)
            self.journal.rename(name, renamed.name)
            self._admit(renamed)
            return renamed

    def delete(self, name: str) -> None:
        """Move a recogniser to the trash."""
        with self.editing(name), self.collector.paused:
            key = self.folder.delete(name)
            self._dismiss(name)
            self.journal.rename(name, _hidden(key))

    def undelete(self, key: str) -> Recogniser:
        """Bring a recogniser back from the trash."""
        with self._editing, self.collector.paused:
            recogniser = self.folder.restore(key)
            self.journal.rename(_hidden(key), recogniser.name)
            self._admit(recogniser)
            return recogniser

    def erase(self, key: str) -> None:
        """Erase a recogniser in the trash for good."""
        with self._editing:
            self.folder.erase(key)
            self.journal.forget(_hidden(key))
        self.changed()

    def capture(self, name: str, label: str) -> StoredPair:
        """Take a fresh pair as an example of `label`."""
        with self.collector.paused:  # or the inbox would keep the same pair
            collection = self.recogniser(name).collection
            place = collection.place_of(label)
            pair = self.setup.take_pair().pair
            pair.require_light()
            stored = collection.add(pair, place, {"captured": True} | pair.notes)
            self.collector.inboxes[name].settle(pair)
        self.examples_changed(name)
        return stored

    def move(self, name: str, places: Mapping[str, str]) -> dict[str, str]:
        """Label, relabel or delete pairs. Returns the moves that undo it."""
        with self.editing(name, during_training=True) as recogniser:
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
        self.trainer.forget_failure(name)
        self.trainer.get_ready()
        self.changed()

    def train(self, name: str) -> None:
        """Start training. The model goes live when it is done."""

        def install(delivery: Delivery) -> None:
            with self.editing(name, during_training=True):
                recogniser.shelf.install(delivery.model, "the new model", job.lesson(delivery))
                self._go_live(recogniser)

        with self._editing:
            self._refuse_during_training(name)
            job = TrainingJob(recogniser := self.recogniser(name), self.loop.source.has_nir)
            self.trainer.start(job, install)

    def install(self, name: str, content: bytes, file_name: str) -> None:
        """Check a model file from elsewhere, keep it and put it live."""
        with self.editing(name) as recogniser:
            recogniser.shelf.install(content, file_name)
            self._go_live(recogniser)

    def go_back(self, name: str) -> None:
        with self.editing(name) as recogniser:
            recogniser.shelf.go_back()
            self._go_live(recogniser)

    def restore(self, unpacked: Path) -> Restored:
        """Put an unpacked backup in place, and carry on with what it holds."""
        check_backup(unpacked)  # before the journal and MQTT are interrupted for nothing
        check_room_for_backup(unpacked, self.loop.models.values())
        self.setup.refuse_if_busy()  # a calibration would be saved over the restored settings
        with self._editing, self.collector.paused:
            if busy := self.trainer.busy_with:
                self._refuse_during_training(busy)
            try:
                with self.journal.closed():
                    restored = restore(unpacked, self.data, self.setup.path, from_page=True)
            finally:
                self._reopen()
        if restored.camera_settings:
            self.setup.reload()
        return restored

    def _refuse_during_training(self, name: str) -> None:
        if self.trainer.busy_with == name:
            raise ConflictError(f"{name!r} is training; try again when it is done")

    def _reopen(self) -> None:
        before = set(self.recognisers)
        self.folder.open_all()
        for name in before - set(self.recognisers):
            self._dismiss(name)
        for recogniser in self.recognisers.values():
            self._admit(recogniser)
        self.mqtt.reload()

    def _admit(self, recogniser: Recogniser) -> None:
        """Give it an inbox, and put its model into the live loop. `_dismiss` undoes that."""
        self.collector.inboxes[recogniser.name] = Inbox(recogniser)
        self._go_live(recogniser)
        self.changed()

    def _dismiss(self, name: str) -> None:
        del self.collector.inboxes[name]
        self.loop.set_model(name, None)

    def _go_live(self, recogniser: Recogniser) -> None:
        self.loop.set_model(recogniser.name, recogniser.shelf.model)

    @contextmanager
    def _ageing_trash(self) -> Iterator[None]:
        def age() -> None:
            while not stopping.wait(AGE_TRASH_EVERY_S):
                with self._editing, suppress(OSError):  # the status tells of a failing disk
                    for key in self.folder.age_trash(AGE_TRASH_EVERY_S):
                        self.journal.forget(_hidden(key))
                self.changed()

        stopping = Flag()
        (thread := Thread(target=age, name="trash", daemon=True)).start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()

    def _follow(self, handle: Callable[[Any], None], *kinds: type, capacity: int) -> None:
        self._stack.enter_context(
            self.loop.events.follow(handle, *kinds, capacity=capacity, on_error=self._say)
        )


def _hidden(trash_key: str) -> str:
    """A deleted recogniser's name in the journal, which lists no name that begins with a dot."""
    return f".{trash_key}"
