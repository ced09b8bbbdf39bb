"""Which states a loop can vouch for, and since when. The journal's gaps are all the other times."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from threading import Lock

from nirscene.device.clock import uptime_s
from nirscene.device.source import Stretch
from nirscene.live.events import Held, Reading
from nirscene.pipeline.states import CAMERA_FAULT

LAPSE_S = 10.0  # a loop steps every 2 s at least, unless it is frozen, asleep or calibrating


class HeldStates:
    """Publishes `Held` whenever that changes. Safe from any thread.

    A state is first held at a pair or a fault. It is not held through a lapse of the loop, or
    between two stretches of recordings.
    """

    def __init__(self, publish: Callable[[Held], None]) -> None:
        self._publish, self._lock = publish, Lock()
        self._states: dict[str, str] = {}
        self._fault = ""
        self._stepped_s = self._told_s = uptime_s()
        self._stretch: Stretch | None = None
        self._paused = False

    def note_step(self, stretch: Stretch | None) -> None:
        """The loop is looking now. `stretch` is its source's."""
        self.check_for_lapse()
        with self._lock:
            if stretch and self._stretch and stretch.start != self._stretch.start:
                self._pause()
            self._stepped_s, self._stretch = uptime_s(), stretch or self._stretch
            if self._paused:
                self._paused, self._told_s = False, self._stepped_s
                self._tell(stretch.start if stretch else self._stepped_s, self._states)

    def check_for_lapse(self) -> None:
        """Call it from another thread too, since a loop that hangs cannot say so."""
        with self._lock:
            if not self._stretch and uptime_s() - self._stepped_s > LAPSE_S:
                self._pause()

    def see(self, states: Mapping[str, str], reading: Reading) -> None:
        """A pair has led to these states."""
        self.note_step(self._stretch)
        with self._lock:
            self._change(dict(states), self._stepped_s, reading)

    def fail(self, names: Iterable[str], fault: str, unnoticed_s: float) -> None:
        """The camera failed `unnoticed_s` ago, so what it seemed to show since does not count."""
        with self._lock:
            self._fault = fault
            since_s = max(self._stepped_s - unnoticed_s, self._told_s)
            self._change(dict.fromkeys(names, CAMERA_FAULT), since_s)

    def keep(self, states: Mapping[str, str]) -> None:
        """The models have changed. Of the states that were held, only those in `states` go on."""
        self.check_for_lapse()
        with self._lock:
            self._change({key: states[key] for key in self._states if key in states}, uptime_s())

    def _change(
        self, states: dict[str, str], since_s: float, reading: Reading | None = None
    ) -> None:
        if states != self._states and not self._paused:
            self._told_s = since_s
            self._tell(self._stretch.end if self._stretch else since_s, states, reading)
        self._states = states

    def _pause(self) -> None:
        if not self._paused:
            self._paused, ended_s = True, max(self._stepped_s, self._told_s)
            self._tell(self._stretch.end if self._stretch else ended_s, {})

    def _tell(
        self, since: float | datetime, states: dict[str, str], reading: Reading | None = None
    ) -> None:
        if self._states or states:
            self._publish(Held(self, since, states, self._states, reading, self._fault))
