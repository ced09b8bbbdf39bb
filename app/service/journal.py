"""Write the cameras' changes of state into the journal, on a thread of its own."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from threading import Event as Flag
from threading import RLock, Thread
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

from nirscene.device.captured import CapturedPair
from nirscene.live.cameras import Cameras
from nirscene.live.events import Changed, Health, Played, Reading, StateChange
from nirscene.live.region_states import split_name
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.result import Result
from nirscene.pipeline.states import CAMERA_FAULT, UNKNOWN
from nirscene.service.cut_outs import cut_out
from nirscene.service.outlines import Outline, outline_in
from nirscene.service.reasons import reason_for
from nirscene.store.disk import disk_is_full
from nirscene.store.journal import Journal, KeptPair
from nirscene.store.journal_pictures import JpegPair, to_jpeg
from nirscene.store.journal_rows import Change, Entry, Period

_T = TypeVar("_T")
_TICK_S = 30.0
_WAITING_CHANGES = 2048  # while the disk stalls; a fault changes up to 1,024 regions at once


class JournalKeeper:
    """Records changes of state for the length of a `with` block, and the last ones on leaving."""

    def __init__(
        self, data: Path, cameras: Cameras, say: Callable[[str], None], has_camera: bool = True
    ) -> None:
        self._has_camera = has_camera  # what is seen without one never happened
        self._data, self._cameras, self._say = data, cameras, say
        self._lock = RLock()
        self._pictures: WeakKeyDictionary[CapturedPair, JpegPair] = WeakKeyDictionary()
        self._changed_models: set[str] = set()
        self._last_faults: dict[str, str] = {}  # by camera
        self._wake, self._stopping = Flag(), False
        self._stack = ExitStack()
        self._open()

    def __enter__(self) -> Self:
        events, enter = self._cameras.events, self._stack.enter_context
        self._stack.callback(lambda: self._journal.close())
        self._mailbox = enter(
            events.subscribe(
                StateChange, Health, Played, capacity=_WAITING_CHANGES, wake=self._wake.set
            )
        )
        enter(events.listen(lambda _: self._wake.set(), Reading))
        self._thread = Thread(target=self._run, name="journal", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._wake.set()
        self._thread.join()
        self._catch_up()
        self._stack.close()

    def while_closed(self, replace_files: Callable[[], _T]) -> _T:
        """Call a function that may replace the journal's files."""
        with self._up_to_date() as journal:
            journal.close()
            try:
                return replace_files()
            finally:
                self._open()
                for camera in self._cameras.snapshots.values():
                    for name, state in camera.states.items():
                        now = datetime.now(UTC)
                        self._record(StateChange(camera.name, now, name, state, state))

    def count(self) -> int:
        with self._up_to_date() as journal:
            return journal.count()

    def latest(self, rows: int) -> list[Entry]:
        with self._up_to_date() as journal:
            return journal.latest(rows)

    def period(self, name: str | None, start: datetime | None, end: datetime | None) -> Period:
        with self._up_to_date() as journal:
            return journal.period(name, start, end)

    def entry(self, number: int) -> Entry:
        with self._up_to_date() as journal:
            return journal.entry(number)

    def kept_pair(self, number: int) -> tuple[Entry, KeptPair]:
        """The change with that id, and the pair that was kept of it."""
        with self._up_to_date() as journal:
            return journal.entry(number), journal.pair(number)

    def correct(self, number: int, label: str, fingerprint: str) -> None:
        with self._up_to_date() as journal:
            journal.correct(number, label, fingerprint)

    def rename(self, name: str, new_name: str) -> None:
        with self._up_to_date() as journal:
            journal.rename(name, new_name)

    def end(self, name: str) -> None:
        with self._up_to_date() as journal:
            journal.end(name)

    def follow_examples(self, name: str, labels: Mapping[str, str]) -> None:
        with self._up_to_date() as journal:
            journal.follow_examples(name, labels)

    def forget(self, name: str) -> None:
        with self._up_to_date() as journal:
            journal.forget(name)

    def record_unchanged(self) -> None:
        """End a short run: record each recogniser that is still `unknown`, as it started."""
        with self._up_to_date():
            for last in filter(None, (each.reading for each in self._cameras.snapshots.values())):
                for name in last.states.keys() - self._changed_models:
                    self._record(StateChange(last.camera, last.time, name, UNKNOWN, UNKNOWN, last))

    @contextmanager
    def _up_to_date(self) -> Iterator[Journal]:
        """The journal, once every change announced so far is in it."""
        with self._lock:
            self._catch_up()
            yield self._journal

    def _open(self) -> None:
        self._journal = Journal(self._data)
        self.last_change = next((entry.time for entry in self._journal.latest(1)), None)
        self.problem = ""
        self._report()

    def _run(self) -> None:
        while not self._stopping:
            self._wake.wait(_TICK_S)
            self._wake.clear()
            with self._cameras.events.failures.containing("The journal's clock"):
                self._catch_up()

    def _catch_up(self) -> None:
        with self._lock:
            for event in self._mailbox.take():
                if isinstance(event, StateChange):
                    with self._cameras.events.failures.containing("The journal"):
                        self._record(event)
                elif isinstance(event, Played):
                    self._journal.play(event.camera, *event.stretch)
                elif not event.ok:
                    self._last_faults[event.camera] = event.message
            self._journal.tick()
            self._report()

    def _record(self, event: StateChange) -> None:
        if not self._has_camera:
            return
        name, state, reading = event.model, event.state, event.reading
        confidence = reason = picture = None
        if reading:
            reason = reason_for(state, name, reading)
            if result := reading.result_of(name):
                confidence = result.scores.get(state, result.confidence)
            if not reading.pair.too_dark and not disk_is_full(self._data):
                if split_name(name)[1] is None:
                    picture = partial(self._picture, reading.pair, outline_in(reading, name))
                elif result:
                    picture = partial(_region_picture, reading.pair, result)
        if state == CAMERA_FAULT:
            reason = self._last_faults.get(event.camera)
        change = Change(event.time, name, event.previous, state, confidence, reason)
        self._journal.record(change, picture, event.camera)
        self._changed_models.add(change.model)
        self.last_change = change.time
        self._cameras.events.publish(Changed())

    def _picture(self, pair: CapturedPair, outline: Outline | None) -> JpegPair:
        """The pair as JPEGs. It is encoded once, however many recognisers it changed."""
        if pair not in self._pictures:
            self._pictures[pair] = _as_jpegs(pair.pixels, pair.notes)
        shared = self._pictures[pair]
        return replace(shared, notes={**shared.notes, "outline": outline}) if outline else shared

    def _report(self) -> None:
        if (problem := self._journal.problem) != self.problem:
            self.problem = problem
            if problem:
                self._say(problem)
            self._cameras.events.publish(Changed())


def _region_picture(pair: CapturedPair, result: Result) -> JpegPair:
    return _as_jpegs(cut_out(pair, result.box, result.pose), pair.notes)


def _as_jpegs(pair: Pair, notes: Mapping[str, Any]) -> JpegPair:
    return JpegPair(to_jpeg(pair.rgb), None if pair.nir is None else to_jpeg(pair.nir), notes)
