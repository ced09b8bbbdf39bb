"""The live loop: take a pair, recognise it, publish the answers, and watch for the next change.

One thread owns the source, and every other thread asks that one for things.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime
from threading import Event as Flag
from typing import TypeVar

from nirscene.device.captured import CapturedPair
from nirscene.device.errors import RigError, VideoEndedError
from nirscene.device.settings import RigSettings
from nirscene.device.source import Notice, Source
from nirscene.device.sources.choice import reconfigured
from nirscene.live.bus import Bus
from nirscene.live.events import Changed, Health, Reading, StateChange
from nirscene.live.jobs import Jobs
from nirscene.live.pace import Pace
from nirscene.live.recognisers import Recognisers, Transition
from nirscene.pipeline.model import Model

_LONGEST_SLEEP_S = 0.5  # while waiting to retry, so that the heartbeat goes on
_T = TypeVar("_T")


class LiveLoop:
    """`run` blocks its thread. The attributes and the other methods are for any thread.

    `cue` is called before each pair and glance, and returns the name of the scene on show.
    """

    def __init__(self, source: Source, cue: Callable[[], str | None] = lambda: None) -> None:
        self.source = source  # other threads may read its properties, nothing more
        self.events = Bus()
        self.health = Health()
        self.notices: tuple[Notice, ...] = ()
        self.latest: Reading | None = None
        self._cue, self._clock = cue, source.hardware.clock
        self._recognisers = Recognisers()
        self._pace = Pace(source)
        self._jobs = Jobs()
        self._wake = Flag()
        self._stopping = False
        self._pairs_taken, self._pairs_wanted = 0, math.inf
        self._retry_at_s = self._retry_s = 0.0

    @property
    def settings(self) -> RigSettings:
        return self.source.settings

    @property
    def models(self) -> dict[str, Model]:
        return self._recognisers.models

    @property
    def states(self) -> dict[str, str]:
        return self._recognisers.states

    def set_model(self, name: str, model: Model | None) -> None:
        """Add or swap the model called `name`; None removes it."""
        self._announce(self._recognisers.set(name, model), datetime.now(UTC))
        self.events.publish(Changed())
        self.submit(lambda source: None)  # for the pair that follows every job

    def request_pair(self) -> "Future[Reading]":
        """A pair exposed after this call, whatever the budget; or the `RigError` that stops it."""
        return self._hand_over(self._requested_pair)

    def submit(self, job: Callable[[Source], _T]) -> "Future[_T]":
        """Run `job` on the loop's thread, between pairs. Recognition waits for it."""

        def then_look_again() -> _T:
            try:
                return job(self.source)
            finally:  # it may have moved the filter or mended a fault
                self._retry_at_s = 0
                self._pace.hurry()

        return self._hand_over(then_look_again)

    def configure(self, settings: RigSettings) -> None:
        """Use other settings, which may name another source. Only in a job, or before `run`."""
        before, after = self.settings.camera, settings.camera
        if (before.source, before.rotation) != (after.source, after.rotation):
            self._recognisers.forget_view()
        if (source := reconfigured(self.source, settings)) is not self.source:
            self.source, self._pace = source, Pace(source)

    def stop(self) -> None:
        """`run` returns after its current step."""
        self._stopping = True
        self._wake.set()

    def run(
        self, *, pairs: int | None = None, heartbeat: Callable[[], None] = lambda: None
    ) -> None:
        """Until `stop`, the end of a video, or `pairs` pairs. Calls `heartbeat` at every step."""
        self._pairs_wanted = pairs or math.inf
        try:
            with suppress(VideoEndedError):
                while not self._stopping and self._pairs_taken < self._pairs_wanted:
                    heartbeat()
                    self._wake.clear()
                    try:
                        self._step()
                    except RigError as error:
                        self._fail(error)
                    self._update_notices()
        finally:
            self._jobs.close()
            self.source.close()

    def _step(self) -> None:
        if self._jobs:
            self._jobs.run_next()
        elif (wait_s := self._retry_at_s - self._clock.now()) > 0:
            self._clock.sleep(min(wait_s, _LONGEST_SLEEP_S), self._wake)
        elif not self.health.ok or self._pace.pair_is_due():
            self._read_pair(asked=False)
        else:
            self._cue()
            self._clock.sleep(self._pace.glance(), self._wake)

    def _read_pair(self, *, asked: bool) -> Reading:
        """Take, recognise, publish, and plan the next."""
        endless = self.settings.pace.mode == "continuous" and self._pairs_wanted == math.inf
        scene, began_s = self._cue(), self._clock.now()
        pair = self.source.take(asked=asked, back_to_back=endless and not asked)
        timings_ms = {"capture": 1000 * (self._clock.now() - began_s)} | pair.timings_ms
        self._pairs_taken += 1
        self._judge_health(pair)

        started_s = time.perf_counter()
        answers = self._recognisers.recognise(pair, began_s, self.settings.steady)
        timings_ms["recognise"] = 1000 * (time.perf_counter() - started_s)

        reading = self.latest = Reading(
            self._pairs_taken,
            pair.time,
            pair,
            answers.results,
            answers.withheld,
            answers.states,
            timings_ms,
            scene,
        )
        self._announce(answers.changes, pair.time, reading)
        self.events.publish(reading)

        self._pace.plan(began_s, self._recognisers.interest, asked=asked)
        if pair.fault:
            self._pace.hurry()
        return reading

    def _requested_pair(self) -> Reading:
        try:
            reading = self._read_pair(asked=True)
        except RigError as error:
            self._fail(error)
            raise
        if reading.pair.fault:
            raise reading.pair.fault
        return reading

    def _hand_over(self, job: Callable[[], _T]) -> "Future[_T]":
        future = self._jobs.add(job)
        self._wake.set()
        return future

    def _judge_health(self, pair: CapturedPair) -> None:
        """One faulty pair may be a lamp switched between its frames, so it takes two in a row."""
        if pair.fault is None:
            self._retry_s = self._retry_at_s = 0
            self._set_health(Health(), pair.time)
        elif (self.latest and self.latest.pair.fault) or self._pairs_taken == self._pairs_wanted:
            self._fail(pair.fault)

    def _fail(self, error: RigError) -> None:
        self._set_health(Health(error.layer, str(error)), datetime.now(UTC))
        self.source.recover(error)  # only after reporting, because closing a camera can hang
        self._retry_s = error.retry_after_s(self._retry_s)
        self._retry_at_s = self._clock.now() + self._retry_s

    def _set_health(self, health: Health, when: datetime) -> None:
        if health != self.health:
            self.health = health
            changes = self._recognisers.set_faulty(not health.ok)
            self.events.publish(health)
            self._announce(changes, when)

    def _update_notices(self) -> None:
        before, self.notices = self.notices, self.source.notices + self._recognisers.notices
        for notice in self.notices:
            if notice not in before:
                self.events.publish(notice)
        if self.notices != before:
            self.events.publish(Changed())

    def _announce(
        self, changes: list[Transition], when: datetime, reading: Reading | None = None
    ) -> None:
        for change in changes:
            self.events.publish(StateChange(when, *change, reading))
