"""Joins the live loop to what is stored, to training and to MQTT. Safe from any thread."""

import secrets
import shutil
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from threading import Event as Flag
from threading import Lock, RLock, Thread
from typing import Any, Self

from nirscene.live.events import Event, Reading, StateChange
from nirscene.live.loop import LiveLoop
from nirscene.mqtt.bridge import Bridge
from nirscene.offline.pairing import is_hidden
from nirscene.pipeline.errors import InputError, NirsceneError
from nirscene.service.inbox import Inbox
from nirscene.service.memory import give_back
from nirscene.service.setup import Setup
from nirscene.service.training import Trainer
from nirscene.store.collection import INBOX, MAX_CLASSES, TRASH, StoredPair
from nirscene.store.errors import ConflictError, MissingError
from nirscene.store.history import History
from nirscene.store.names import new_class_name, new_recogniser_name
from nirscene.store.recogniser import Recogniser, checked_settings

MAX_RECOGNISERS = 16
_ERASING = ".erasing-"


class Service:
    """Use it in a `with` block. Models already in `loop` are served, but cannot be taught."""

    def __init__(
        self,
        loop: LiveLoop,
        data: Path,
        rig_settings: Path,
        say: Callable[[str], None],
    ) -> None:
        self.loop, self.data, self._say = loop, data, say
        self.watchers: set[Callable[[], object]] = set()  # called on changes; must not block
        self.recognisers: dict[str, Recogniser] = {}  # replaced, never changed
        self.collection_problem = ""
        self.trainer = Trainer(self.changed)
        self.setup = Setup(loop, rig_settings, self.changed)
        self.history = History(data / "history.json")
        self.mqtt = Bridge(loop, data / "mqtt.yaml", self.changed, say)
        self._inboxes: dict[str, Inbox] = {}
        self._editing, self._collecting = RLock(), Lock()
        self._stack = ExitStack()
        data.mkdir(mode=0o700, parents=True, exist_ok=True)  # pictures of someone's home
        self._folder = data / "recognisers"
        self._folder.mkdir(exist_ok=True)
        for folder in sorted(self._folder.iterdir()):
            if folder.name.startswith(_ERASING):
                shutil.rmtree(folder)
            elif folder.is_dir() and not is_hidden(folder.name):
                new_recogniser_name(folder.name, loop.models)
                self._admit(Recogniser(folder))

    def __enter__(self) -> Self:
        self._stack.callback(self.history.save)
        self._stack.callback(self.trainer.close)
        self._stack.enter_context(self.mqtt)
        self._follow(self._record, capacity=256)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start_collecting(self) -> None:
        """Fill the inboxes from now on."""
        self._follow(self._collect, Reading, capacity=2)

    def changed(self) -> None:
        for watcher in self.watchers.copy():
            watcher()

    def recogniser(self, name: str) -> Recogniser:
        if found := self.recognisers.get(name):
            return found
        raise MissingError(f"There is no recogniser called {name!r} to teach")

    def create(self, name: str, classes: Sequence[str], settings: Mapping[str, Any]) -> Recogniser:
        with self._editing:
            name = new_recogniser_name(name, [*self.recognisers, *self.loop.models])
            if len(self.recognisers) >= MAX_RECOGNISERS or len(classes) > MAX_CLASSES:
                raise InputError(
                    f"The limits are {MAX_RECOGNISERS} recognisers and {MAX_CLASSES} classes each"
                )
            labels: list[str] = []
            for label in classes:
                labels.append(new_class_name(label, labels))
            checked_settings(settings)
            recogniser = Recogniser(self._folder / name)
            recogniser.configure(settings)
            for label in labels:
                recogniser.collection.add_class(label)
            self._admit(recogniser)
            return recogniser

    def erase(self, name: str) -> None:
        with self.editing(name) as recogniser, self._collecting, recogniser.collection.lock:
            doomed = recogniser.folder.rename(self._folder / f"{_ERASING}{secrets.token_hex(4)}")
            self.recognisers = {n: r for n, r in self.recognisers.items() if n != name}
            del self._inboxes[name]
            self.loop.set_model(name, None)
            self.history.forget(name)
            self.mqtt.publish()
        shutil.rmtree(doomed)

    @contextmanager
    def editing(self, name: str, *, during_training: bool = False) -> Iterator[Recogniser]:
        """Hold this to change a recogniser."""
        with self._editing:
            if not during_training:
                self._refuse_during_training(name)
            try:
                yield self.recogniser(name)
            finally:
                self.changed()

    def capture(self, name: str, label: str) -> StoredPair:
        """Take a fresh pair as an example of `label`."""
        with self._collecting:  # or the inbox would keep the same pair
            collection = self.recogniser(name).collection
            place = collection.place_of(label)
            pair = self.setup.take_pair().pair
            stored = collection.add(pair, place)
            self._inboxes[name].settle(pair)
        self.trainer.get_ready()
        self.changed()
        return stored

    def move(self, name: str, places: Mapping[str, str]) -> dict[str, str]:
        with self.editing(name, during_training=True) as recogniser:
            if any(recogniser.collection.get(key).place not in (INBOX, TRASH) for key in places):
                self._refuse_during_training(name)
            undo = recogniser.collection.move(places)
        self.trainer.get_ready()
        return undo

    def train(self, name: str) -> None:
        with self.editing(name) as recogniser:
            install = partial(self.install, name, source="the new model")
            self.trainer.start(name, recogniser.dataset(), recogniser.settings, install)

    def install(self, name: str, content: bytes, source: str) -> None:
        """Check a model file, keep it and put it live."""
        with self.editing(name, during_training=True) as recogniser:
            recogniser.shelf.install(content, source)
            self._go_live(recogniser)

    def go_back(self, name: str) -> None:
        with self.editing(name) as recogniser:
            recogniser.shelf.go_back()
            self._go_live(recogniser)

    def _refuse_during_training(self, name: str) -> None:
        """Training must not lose a file that it is reading."""
        if self.trainer.busy_with == name:
            raise ConflictError(f"{name!r} is training; try again when it is done")

    def _admit(self, recogniser: Recogniser) -> None:
        if recogniser.shelf.problem:
            self._say(recogniser.shelf.problem)
        self._inboxes[recogniser.name] = Inbox(recogniser)
        self.recognisers = self.recognisers | {recogniser.name: recogniser}
        self._go_live(recogniser)
        self.changed()

    def _go_live(self, recogniser: Recogniser) -> None:
        self.loop.set_model(recogniser.name, recogniser.shelf.model)
        self.mqtt.publish()

    def _record(self, event: Event) -> None:
        if isinstance(event, StateChange):
            self.history.changes.append(event)
        self.mqtt.publish()
        self.changed()
        self.history.save_if_due()
        give_back()  # the next pair may be minutes away

    def _collect(self, event: Event) -> None:
        assert isinstance(event, Reading)
        with self._collecting:
            for name in self.recognisers:
                try:
                    if not self._inboxes[name].offer(event):
                        continue
                    problem = ""
                except (NirsceneError, OSError) as error:
                    problem = f"Nothing is being collected for review: {error}"
                if problem and problem != self.collection_problem:
                    self._say(problem)
                self.collection_problem = problem
                self.changed()

    def _follow(self, handle: Callable[[Event], None], *kinds: type, capacity: int) -> None:
        """Handle the loop's events on a thread of their own, so no disk or network can stall it."""
        mailbox = self.loop.events.subscribe(*kinds, capacity=capacity, wake=(wake := Flag()).set)
        stopping = Flag()

        def follow() -> None:
            while not stopping.is_set():
                wake.wait()
                wake.clear()
                for event in mailbox.take():
                    try:
                        handle(event)
                    except Exception:  # one bad event must not end it for months
                        self._say(traceback.format_exc())

        (thread := Thread(target=follow, name=handle.__name__, daemon=True)).start()
        for step in (thread.join, wake.set, stopping.set):  # they run in reverse
            self._stack.callback(step)
        self._stack.enter_context(mailbox)
