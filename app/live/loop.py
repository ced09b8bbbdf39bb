"""The live loop: take a pair, recognise it, publish the answers, and watch for the next change.

One thread owns the source, and every other thread asks that one for things.
"""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from threading import Event as Flag
from threading import RLock
from typing import Any, TypeVar

from nirscene.device.captured import CapturedPair
from nirscene.device.errors import RigError, VideoEndedError
from nirscene.device.settings import RigSettings
from nirscene.device.source import Source
from nirscene.live.bus import Bus
from nirscene.live.events import CameraNotice, Changed, Health, Reading, StateChange
from nirscene.live.held import HeldStates
from nirscene.live.jobs import Jobs
from nirscene.live.pace import Pace
from nirscene.live.recognisers import Recognisers, Transition, states_kept_by
from nirscene.live.region_states import split_name
from nirscene.live.snapshot import Snapshot
from nirscene.live.sources import reconfigured
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.pipeline.states import CAMERA_FAULT

_LONGEST_SLEEP_S = 0.5  # while waiting to retry, so that the heartbeat goes on
_T = TypeVar("_T")
Cue = Callable[[], str | None]


class LiveLoop:
    """`run` blocks its thread. `snapshot` and the other methods are for any thread.

    `cue` is called before each pair and glance, and returns the name of the scene on show.
    """

    def __init__(self, source: Source, cue: Cue | None = None, bus: Bus | None = None) -> None:
        self.source = source  # for the loop's own thread
        self.events = bus or Bus()
        settings = source.settings
        self.snapshot = Snapshot(settings, source.has_nir, Health(settings.shown_name))
        self._cue, self._clock = cue or (lambda: None), source.hardware.clock
        self.held = HeldStates(self.events.publish)
        self._recognisers = Recognisers()
        self._swaps: list[tuple[str, Model | None]] = []  # that the loop has yet to make
        # Held to replace the snapshot or announce a state, and never while waiting for the camera.
        self._sharing = RLock()
        self._pace = Pace(source)
        self._jobs = Jobs()
        self._wake = Flag()
        self._stopping = False
        self._pairs_taken, self._pairs_wanted = 0, math.inf
        self._retry_at_s = self._retry_s = 0.0

    def set_model(self, name: str, model: Model | None) -> None:
        """Add or swap the model called `name`; None removes it.

        The loop makes the swap before it recognises anything more, so once this returns, no event
        comes from the old model. It does not wait for a camera that hangs.
        """
        with self._sharing:
            self._swaps.append((name, model))
            models, before = dict(self.snapshot.models), self.snapshot.states
            states = {key: state for key, state in before.items() if split_name(key)[0] != name}
            if model:
                models[name], kept = model, states_kept_by(name, model, before)
                states |= kept if self._is_well else dict.fromkeys(kept, CAMERA_FAULT)
            else:
                models.pop(name, None)
            self._share(models=models, states=states)
            self.held.keep(states)
            self.events.failures.clear(_part_of(name))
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
        before, after = self.source.settings.camera, settings.camera
        if (before.source, before.rotation) != (after.source, after.rotation):
            self._recognisers.forget_view()
        if (source := reconfigured(self.source, settings)) is not self.source:
            self.source, self._pace = source, Pace(source)
        health = replace(self.snapshot.health, camera=settings.shown_name)
        self._share(settings=settings, has_nir=source.has_nir, health=health)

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
                    except VideoEndedError:
                        raise
                    except Exception as error:
                        self._fail(error)
        finally:
            self.held.note_step(self.source.stretch)
            self.held.keep({})
            self._jobs.close()
            self.source.close()

    @property
    def _is_well(self) -> bool:
        return self.snapshot.health.ok

    def _step(self) -> None:
        self._swap_models()
        if self._jobs:
            self._jobs.run_next()
        elif (wait_s := self._retry_at_s - self._clock.now()) > 0:
            self._clock.sleep(min(wait_s, _LONGEST_SLEEP_S), self._wake)
        elif not self._is_well or self._pace.pair_is_due():
            self._read_pair(asked=False)
        else:
            self._cue()
            self._clock.sleep(self._pace.glance(), self._wake)
        self.held.note_step(self.source.stretch)
        self._update_notices()

    def _swap_models(self) -> None:
        with self._sharing:
            swaps, self._swaps = self._swaps, []
            changes = [change for swap in swaps for change in self._recognisers.set(*swap)]
            self._announce([c for c in changes if c[0] in self.snapshot.states], datetime.now(UTC))

    def _read_pair(self, *, asked: bool) -> Reading:
        """Take, recognise, publish, and plan the next."""
        settings = self.source.settings
        endless = settings.pace.mode == "continuous" and self._pairs_wanted == math.inf
        scene, began_s = self._cue(), self._clock.now()
        pair = self.source.take(asked=asked, back_to_back=endless and not asked)
        timings_ms = {"capture": 1000 * (self._clock.now() - began_s)} | pair.timings_ms
        self._pairs_taken += 1
        self.held.note_step(self.source.stretch)
        self._judge_health(pair)

        with self._sharing:
            self._swap_models()
            started_s = time.perf_counter()
            answers = self._recognisers.recognise(pair, began_s, settings.steady)
            timings_ms["recognise"] = 1000 * (time.perf_counter() - started_s)
            reading = Reading(
                self.snapshot.name,
                self._pairs_taken,
                pair.time,
                pair,
                answers.results,
                answers.withheld,
                answers.states,
                timings_ms,
                scene,
            )
            self._share(reading=reading, states=answers.states, moves=self.source.moves)
            for name, error in answers.errors.items():
                self.events.failures.report(_part_of(name), error)
            for name in answers.results:
                self.events.failures.clear(_part_of(name))
            self.held.see(answers.states, reading)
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
        before = self.snapshot.reading
        if pair.fault is None:
            self._retry_s = self._retry_at_s = 0
            self._set_health(Health(self.snapshot.name), pair.time)
        elif (before and before.pair.fault) or self._pairs_taken == self._pairs_wanted:
            self._fail(pair.fault)

    def _fail(self, error: Exception) -> None:
        """Report the fault, let go of what it broke, and choose when to try again."""
        name, failures = self.snapshot.name, self.events.failures
        if isinstance(error, RigError):
            fault, message = error, str(error)
        elif isinstance(error, InputError):
            fault, message = RigError("file", str(error), "Mend it"), str(error)
        else:
            problem = failures.log(f"The camera {name!r}", error)
            fault = RigError("program", problem, "The log says more")
            message = str(fault)
        with self._sharing:
            self.held.note_step(self.source.stretch)
            self.held.fail(self.snapshot.states, message, fault.unnoticed_s)
            self._set_health(Health(name, fault.layer, message), datetime.now(UTC))
        with failures.containing(f"Closing the camera {name!r}"):
            self.source.recover(fault)  # only after reporting, because closing a camera can hang
        self._retry_s = fault.retry_after_s(self._retry_s)
        self._retry_at_s = self._clock.now() + self._retry_s

    def _set_health(self, health: Health, when: datetime) -> None:
        with self._sharing:
            if health != self.snapshot.health:
                self._swap_models()
                changes = self._recognisers.set_faulty(not health.ok)
                self._share(health=health, states=self._recognisers.states)
                self.events.publish(health)
                self._announce(changes, when)

    def _update_notices(self) -> None:
        before, notices = self.snapshot.notices, self.source.notices + self._recognisers.notices
        self._share(notices=notices, moves=self.source.moves)
        for notice in notices:
            if notice not in before:
                self.events.publish(CameraNotice(self.snapshot.name, notice))
        if notices != before:
            self.events.publish(Changed())

    def _share(self, **changes: Any) -> None:
        with self._sharing:
            self.snapshot = replace(self.snapshot, **changes)

    def _announce(
        self, changes: list[Transition], when: datetime, reading: Reading | None = None
    ) -> None:
        for change in changes:
            self.events.publish(StateChange(self.snapshot.name, when, *change, reading))


def _part_of(model_name: str) -> str:
    return f"The recogniser {model_name!r}"
