"""The running cameras: a loop for each, on a thread of its own, and the one bus that they share."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event as Flag
from threading import Lock, Thread

from nirscene.device.clock import RealClock
from nirscene.device.source import Source
from nirscene.live.bus import Bus
from nirscene.live.events import Changed
from nirscene.live.loop import Cue, LiveLoop
from nirscene.live.snapshot import Snapshot

MAX_CAMERAS = 8
MAIN = ""  # the key of the camera that `rig.yaml` describes
_POLL_S = 0.5
_STOPPING_S = 1.5  # for a loop to finish its step, and as long again once it is interrupted


class Cameras:
    """Each camera is kept under a key, which stays the same when the camera is renamed.

    Safe from any thread.
    """

    def __init__(self, say: Callable[[str], None]) -> None:
        self.events = Bus(say)
        self.events.failures.addresses = self._addresses
        self.loops: dict[str, LiveLoop] = {}  # by key; replaced, never changed
        self._threads: dict[str, _LoopThread] = {}  # likewise
        self._changing = Lock()
        self._started = False
        self._pairs: int | None = None

    @property
    def snapshots(self) -> dict[str, Snapshot]:
        """By key, with the main camera first and the others in the order of their keys."""
        return {key: loop.snapshot for key, loop in self.loops.items()}

    def add(self, key: str, source: Source, cue: Cue | None = None) -> LiveLoop:
        """The camera runs once `running` begins, or at once if it has."""
        loop = LiveLoop(source, cue, self.events)
        with self._changing:
            self.loops = dict(sorted((self.loops | {key: loop}).items()))
            if self._started:
                self._run(key)
        self.events.publish(Changed())
        return loop

    def remove(self, key: str) -> None:
        """Stop the camera. One that hangs is not waited for: it ends at its own deadline."""
        with self._changing:
            thread = self._threads.get(key)
            self.loops = {other: loop for other, loop in self.loops.items() if other != key}
            self._threads = {other: each for other, each in self._threads.items() if other != key}
        _end([thread] if thread else [])
        self.events.publish(Changed())

    @contextmanager
    def running(self, pairs: int | None = None) -> Iterator[None]:
        """Run every camera for the length of the block; with `pairs`, until it has taken those."""
        try:
            with self._changing:
                self._started, self._pairs = True, pairs
                for key in self.loops:
                    self._run(key)
            yield
        finally:
            self._started = False
            _end(list(self._threads.values()))

    def wait(self, heartbeat: Callable[[], None] = lambda: None) -> None:
        """Until every camera has ended. Calls `heartbeat` each time that all have taken a step."""
        beaten_s = 0.0
        while running := [thread for thread in self._threads.values() if not thread.ended.is_set()]:
            if min(thread.stepped_s for thread in running) > beaten_s:
                beaten_s = time.monotonic()
                heartbeat()
            running[0].ended.wait(_POLL_S)

    def _addresses(self) -> list[str]:
        cameras = [snapshot.settings.camera for snapshot in self.snapshots.values()]
        return [camera.source for camera in cameras if camera.kind == "network"]

    def _run(self, key: str) -> None:
        thread = _LoopThread(self.loops[key], self._pairs)
        thread.start()
        self._threads = self._threads | {key: thread}


class _LoopThread(Thread):
    def __init__(self, loop: LiveLoop, pairs: int | None) -> None:
        super().__init__(name="loop", daemon=True)  # a hung driver must not keep the process alive
        self.loop, self._pairs = loop, pairs
        self.stepped_s = time.monotonic()
        self.ended = Flag()  # `join` can take a thread for ended if a signal interrupts it

    def run(self) -> None:
        part = f"Closing the camera {self.loop.snapshot.name!r}"  # the loop reports all else itself
        with suppress(KeyboardInterrupt), self.loop.events.failures.containing(part):
            self.loop.run(pairs=self._pairs, heartbeat=self._note_step)
        self.ended.set()

    def _note_step(self) -> None:
        self.stepped_s = time.monotonic()


def _end(threads: list[_LoopThread]) -> None:
    """A long job, such as calibration, is interrupted, so that the rig's pins are left off."""
    for thread in threads:
        thread.loop.stop()
    for thread in _still_running(threads):
        if isinstance(clock := thread.loop.source.hardware.clock, RealClock):
            clock.interrupt()
    _still_running(threads)


def _still_running(threads: list[_LoopThread]) -> list[_LoopThread]:
    deadline_s = time.monotonic() + _STOPPING_S
    return [thread for thread in threads if not thread.ended.wait(deadline_s - time.monotonic())]
