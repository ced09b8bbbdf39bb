"""The live loop: one thread owns the rig, and every other thread asks it for things."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from threading import Event as Flag
from typing import Any, TypeVar

from nirscene.device.bands import Exposures, develop
from nirscene.device.errors import RigError
from nirscene.device.rig import Rig
from nirscene.live.events import Board, Event, Health, Reading
from nirscene.live.pace import Pace
from nirscene.live.recognisers import Recognisers
from nirscene.pipeline.errors import NirsceneError
from nirscene.pipeline.model import Model
from nirscene.pipeline.stopwatch import Stopwatch

LONGEST_RETRY_S = 30.0
FILTER_RETRY_S = 60.0  # each try is a move

_STOPPED = "The live loop has stopped"
_T = TypeVar("_T")


@dataclass(frozen=True)
class _Taken:
    exposures: Exposures
    began_s: float
    ended_s: float
    source: str | None


class LiveLoop:
    """`run` blocks its thread; every other method, and reading the attributes, is safe from any.

    `cue` is called before each pair and glance, and returns the name of the scene on show.
    """

    def __init__(self, rig: Rig, cue: Callable[[], str | None] = lambda: None) -> None:
        self.rig = rig  # other threads may read its `settings` and `moves`, nothing more
        self.events = Board()
        self.health = Health()
        self.latest: Reading | None = None
        self._cue = cue
        self._recognisers = Recognisers(self._publish)
        self._pace = Pace(rig)
        self._jobs: deque[tuple[Callable[[Rig], Any] | None, Future[Any]]] = deque()
        self._wake = Flag()
        self._stopping = False
        self._on_event: Callable[[Event], None] = lambda event: None
        self._unread: _Taken | None = None
        self._pairs_taken = 0
        self._filter_doubted = False
        self._retry_at_s = self._retry_s = 0.0

    @property
    def models(self) -> dict[str, Model]:
        return self._recognisers.models

    @property
    def states(self) -> dict[str, str]:
        return self._recognisers.states

    def set_model(self, name: str, model: Model | None) -> None:
        """Add or swap the model called `name`; None removes it."""
        self._recognisers.set(name, model)
        if model is not None:
            self.submit(lambda rig: None)  # every job is followed by a pair

    def request_pair(self) -> "Future[Reading]":
        """A pair exposed after this call, whatever the budget; or the `RigError` that stops it."""
        return self._enqueue(None)

    def submit(self, job: Callable[[Rig], _T]) -> "Future[_T]":
        """Run `job` on the loop's thread, between pairs. Recognition waits for it."""
        return self._enqueue(job)

    def stop(self) -> None:
        """`run` returns after its current step."""
        self._stopping = True
        self._wake.set()

    def run(
        self,
        on_event: Callable[[Event], None] = lambda event: None,
        *,
        pairs: int | None = None,
        heartbeat: Callable[[], None] = lambda: None,
    ) -> None:
        """Until `stop`, or for `pairs` pairs. Both callbacks run on this thread."""
        self._on_event = on_event
        try:
            while not self._stopping and (pairs is None or self._pairs_taken < pairs):
                heartbeat()
                self._wake.clear()
                try:
                    self._step()
                except RigError as error:
                    self._fail(error)
            self._read()
        finally:
            self._stopping = True
            self._refuse_jobs()
            self.rig.close()

    def _step(self) -> None:
        rig, pace = self.rig, self._pace
        if self._jobs:
            self._read()
            self._serve(*self._jobs.popleft())
        elif (wait_s := self._retry_at_s - rig.clock.now()) > 0:
            self._read()
            rig.clock.sleep(min(wait_s, 0.5), self._wake)
        elif pace.pair_is_due() or not self.health.ok:
            self._take_pair()
            if rig.settings.pace.mode != "continuous":
                self._read_and_plan()
        else:
            self._cue()
            rig.clock.sleep(pace.glance(), self._wake)

    def _take_pair(self) -> None:
        source, began_s = self._cue(), self.rig.clock.now()
        exposures = self.rig.expose(meanwhile=self._read)
        self._unread = _Taken(exposures, began_s, self.rig.clock.now(), source)
        self._pairs_taken += 1

    def _read_and_plan(self) -> None:
        taken = self._unread
        self._read()
        if self._filter_doubted:
            self._pace.hurry()
        elif taken:
            self._pace.plan(taken.exposures, taken.began_s, self._recognisers.undecided)

    def _read(self) -> None:
        """Develop, recognise and publish the last pair, unless that is done."""
        taken, self._unread = self._unread, None
        if taken is None:
            return
        stopwatch = Stopwatch()
        pair = develop(taken.exposures, self.rig.settings)
        taken = replace(taken, exposures={})  # frees the raw frames before registration's peak
        stopwatch.lap("develop")
        fault = pair.verdict.fault
        if fault is None:
            self._retry_s = 0
            self._set_health(Health())
        elif self._filter_doubted:  # one odd pair may be a lamp switched between its frames
            self._fail(fault)
        self._filter_doubted = fault is not None
        answers = self._recognisers.recognise(
            pair, taken.began_s, self.rig.settings.steady, stopwatch
        )
        timings_ms = {"capture": 1000 * (taken.ended_s - taken.began_s)} | stopwatch.laps_ms
        self.latest = Reading(
            self._pairs_taken, datetime.now(UTC), pair, *answers, timings_ms, taken.source
        )
        self._publish(self.latest)

    def _enqueue(self, job: Callable[[Rig], Any] | None) -> "Future[Any]":
        future: Future[Any] = Future()
        self._jobs.append((job, future))
        self._wake.set()
        if self._stopping:
            self._refuse_jobs()
        return future

    def _serve(self, job: Callable[[Rig], Any] | None, future: "Future[Any]") -> None:
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(self._requested_pair() if job is None else job(self.rig))
        except Exception as error:  # the caller's to handle: recognition goes on
            future.set_exception(error)
        finally:
            if not future.done():  # interrupted by a signal
                future.set_exception(NirsceneError(_STOPPED))
        self._pace.forgive_moves()
        if job is not None:  # it may have moved the filter or mended a fault
            self._retry_at_s = 0
            self._pace.hurry()

    def _requested_pair(self) -> Reading:
        try:
            self._take_pair()
            self._read_and_plan()
        except RigError as error:
            self._fail(error)
            raise
        assert self.latest is not None
        if fault := self.latest.pair.verdict.fault:
            raise fault
        return self.latest

    def _refuse_jobs(self) -> None:
        try:
            while True:
                _, future = self._jobs.popleft()
                if future.set_running_or_notify_cancel():
                    future.set_exception(NirsceneError(_STOPPED))
        except IndexError:  # two threads may be emptying the queue at once
            return

    def _fail(self, error: RigError) -> None:
        self._read()  # the pair before the fault is whole
        self._set_health(Health(error.layer, str(error)))
        if error.layer == "filter":
            self._retry_s = FILTER_RETRY_S
        else:
            self._retry_s = min(max(2 * self._retry_s, 1), LONGEST_RETRY_S)
        if error.layer not in ("filter", "pins"):
            self.rig.close_camera()  # only after reporting: it can hang
        self._retry_at_s = self.rig.clock.now() + self._retry_s

    def _set_health(self, health: Health) -> None:
        if health != self.health:
            self.health = health
            self._publish(health)
            self._recognisers.set_faulty(not health.ok)

    def _publish(self, event: Event) -> None:
        self.events.publish(event)
        self._on_event(event)
