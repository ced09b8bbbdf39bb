"""Write the cameras' states into the journal on a thread of its own, and lend it to the others."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from threading import Event as Flag
from threading import RLock, Thread
from typing import Any, Self, TypeVar

from nirscene.live.cameras import Cameras
from nirscene.live.events import Changed, Held, Reading
from nirscene.live.region_states import split_name
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.states import CAMERA_FAULT, UNKNOWN
from nirscene.service.cut_outs import cut_out
from nirscene.service.outlines import outline_in
from nirscene.service.reasons import reason_for
from nirscene.store.disk import disk_is_full
from nirscene.store.errors import MissingError
from nirscene.store.folder import DataFolder
from nirscene.store.journal import Change, Journal, KeptPair
from nirscene.store.journal_pictures import JpegPair, to_jpeg
from nirscene.store.journal_rows import Entry, Names, Reader

_T = TypeVar("_T")
_TICK_S = 30.0
_MOST_WAITING = 256  # events, while the disk stalls


class JournalKeeper:
    """Records states for the length of a `with` block. Safe from any thread.

    Without a real camera it records nothing: what is seen then never happened.
    """

    def __init__(
        self,
        folder: DataFolder,
        cameras: Cameras,
        say: Callable[[str], None],
        has_camera: bool = True,
    ) -> None:
        self._folder, self._cameras, self._say, self._has_camera = folder, cameras, say, has_camera
        self._lock, self._wake, self._stopping = RLock(), Flag(), False
        self._waiting: deque[tuple[Held, dict[str, str]]] = deque(maxlen=_MOST_WAITING)
        self._journal = Journal(folder.path, self._names)
        self._listening = ExitStack()
        self.problem = ""
        self.last_change: datetime | None = None
        self._report()

    def __enter__(self) -> Self:
        self._listening.enter_context(self._cameras.events.listen(self._hear, Held))
        self._thread = Thread(target=self._run, name="journal", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listening.close()
        self._stopping = True
        self._wake.set()
        self._thread.join()
        with self._up_to_date() as journal:
            journal.close()

    def read(self, use: Callable[[Reader], _T]) -> _T:
        with self._up_to_date() as journal:
            return journal.read(use)

    def entry(self, number: int) -> Entry:
        if found := self.read(lambda reader: reader.entry(number)):
            return found
        raise MissingError("That change is not in the journal")

    def kept_pair(self, number: int) -> tuple[Entry, KeptPair]:
        """The change with that id, and the pair that was kept of it."""
        with self._up_to_date() as journal:
            return self.entry(number), journal.pair(number)

    def correct(self, number: int, label: str, fingerprint: str) -> None:
        with self._up_to_date() as journal:
            journal.correct(number, label, fingerprint)

    def follow_examples(self, owner: str, labels: Mapping[str, str]) -> None:
        with self._up_to_date() as journal:
            journal.follow_examples(owner, labels)

    def rename_region(self, owner: str, old: str, new: str) -> None:
        with self._up_to_date() as journal:
            journal.rename_region(owner, self._folder.name_of(owner), old, new)

    def forget(self, owner: str) -> None:
        with self._up_to_date() as journal:
            journal.forget(owner)

    def while_saved(self, add_rows: Callable[[], _T]) -> _T:
        """Call a function that may write to the journal's file. Changes wait meanwhile."""
        with self._up_to_date() as journal:
            journal.save()
            self._wake.set()
            return add_rows()

    @contextmanager
    def _up_to_date(self) -> Iterator[Journal]:
        """The journal, for this thread alone, once every change announced so far is in it."""
        with self._lock:
            for loop in self._cameras.loops.values():
                loop.held.check_for_lapse()
            while self._waiting:
                with self._cameras.events.failures.containing("The journal"):
                    self._record(*self._waiting.popleft())
            self._journal.tick()
            self._report()
            yield self._journal

    def _names(self) -> Names:
        present = {id_: name for name, id_ in self._folder.ids.items()}
        return dict.fromkeys(self._folder.deleted()) | present

    def _hear(self, held: Held) -> None:
        if self._has_camera:
            self._waiting.append((held, self._folder.ids))  # a name may change while it waits
            self._wake.set()

    def _run(self) -> None:
        while not self._stopping:
            self._wake.wait(_TICK_S)
            self._wake.clear()
            with self._cameras.events.failures.containing("The journal's clock"):
                self.read(lambda _: None)

    def _record(self, held: Held, ids: Mapping[str, str]) -> None:
        has_room = not disk_is_full(self._folder.path)
        changes = [
            _change_of(name, owner, held, has_room)
            for name in held.states
            if (owner := ids.get(split_name(name)[0]))
        ]
        self._journal.record(held.loop, held.since, changes)

    def _report(self) -> None:
        latest = self._journal.read(lambda reader: reader.latest(1))
        now = self._journal.problem, latest[0].time if latest else None
        if now[0] not in ("", self.problem):
            self._say(now[0])
        if now != (self.problem, self.last_change):
            self.problem, self.last_change = now
            self._cameras.events.publish(Changed())


def _change_of(name: str, owner: str, held: Held, has_room: bool) -> Change:
    state, reading = held.states[name], held.reading
    change = Change(owner, name, held.before.get(name, UNKNOWN), state)
    if state == CAMERA_FAULT:
        return replace(change, reason=held.fault)
    if reading is None:
        return change
    result = reading.result_of(name)
    can_be_shown = not reading.pair.too_dark and (result or split_name(name)[1] is None)
    return replace(
        change,
        confidence=result.scores.get(state, result.confidence) if result else None,
        reason=reason_for(state, name, reading),
        picture=partial(_picture_of, name, reading) if has_room and can_be_shown else None,
    )


def _picture_of(name: str, reading: Reading) -> JpegPair:
    pair, result = reading.pair, reading.result_of(name)
    if result and split_name(name)[1]:
        return _as_jpegs(cut_out(pair, result.box, result.pose), pair.notes)
    outline = outline_in(reading, name)
    return _as_jpegs(pair.pixels, {**pair.notes, **({"outline": outline} if outline else {})})


def _as_jpegs(pair: Pair, notes: Mapping[str, Any]) -> JpegPair:
    return JpegPair(to_jpeg(pair.rgb), None if pair.nir is None else to_jpeg(pair.nir), notes)
