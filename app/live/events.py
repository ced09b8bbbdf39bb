"""What the live loop reports, and mailboxes through which other threads hear of it."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from threading import Condition
from typing import Any, Self

from nirscene.device.bands import CapturedPair
from nirscene.pipeline.result import Result


@dataclass(frozen=True, eq=False)
class Reading:
    """One whole pair and what each model made of it."""

    number: int
    time: datetime
    pair: CapturedPair
    results: dict[str, Result]  # by model name
    withheld: dict[str, str]  # why the other models gave no result
    states: dict[str, str]  # each model's steady state, this pair included
    timings_ms: dict[str, float]  # `capture` is on the rig's clock
    source: str | None  # the file that the simulated rig showed

    def as_dict(self) -> dict[str, Any]:
        """The first model's answer at the top level; with several, each under `models`."""
        answers = {name: self._answer(name) for name in self.states}
        line = {"time": self.time.isoformat(timespec="milliseconds")}
        return (
            line
            | ({"path": self.source, "source": self.source} if self.source else {})
            | next(iter(answers.values()), {})
            | {"timings_ms": {stage: round(ms, 2) for stage, ms in self.timings_ms.items()}}
            | ({"models": answers} if len(answers) > 1 else {})
        )

    def _answer(self, name: str) -> dict[str, Any]:
        answer: dict[str, Any]
        if name in self.results:
            answer = self.results[name].as_dict()
        else:
            answer = {"label": None, "best": None, "confidence": 0.0, "scores": {}}
            answer |= {"registered": False, "reason": self.withheld[name], "outline": None}
        return answer | {"model": name, "state": self.states[name]}


@dataclass(frozen=True)
class StateChange:
    time: datetime
    model: str
    previous: str
    state: str


@dataclass(frozen=True)
class Health:
    """The rig's condition: `layer` and `message` are those of its `RigError`."""

    layer: str | None = None
    message: str = ""

    @property
    def ok(self) -> bool:
        return self.layer is None


Event = Reading | StateChange | Health


class Mailbox:
    """Holds the newest `capacity` events, so a stalled reader loses old ones and blocks nobody."""

    def __init__(
        self, board: "Board", kinds: tuple[type, ...], capacity: int, wake: Callable[[], object]
    ) -> None:
        self._board = board
        self._kinds = kinds
        self._wake = wake
        self._events: deque[Event] = deque(maxlen=capacity)
        self._arrived = Condition()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._board.mailboxes.discard(self)

    def take(self, timeout_s: float = 0) -> list[Event]:
        """The waiting events, oldest first; waits up to `timeout_s` for there to be one."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._events, timeout_s)
            events = list(self._events)
            self._events.clear()
        return events

    def put(self, event: Event) -> None:
        if isinstance(event, self._kinds):
            with self._arrived:
                self._events.append(event)
                self._arrived.notify()
            self._wake()


class Board:
    def __init__(self) -> None:
        self.mailboxes: set[Mailbox] = set()

    def subscribe(
        self, *kinds: type, capacity: int = 8, wake: Callable[[], object] = lambda: None
    ) -> Mailbox:
        """A mailbox for `kinds` of event (all by default), to be used in a `with` block.

        `wake` runs on the loop's thread after each delivery: it must neither block nor raise.
        """
        mailbox = Mailbox(self, kinds or (object,), capacity, wake)
        self.mailboxes.add(mailbox)
        return mailbox

    def publish(self, event: Event) -> None:
        for mailbox in self.mailboxes.copy():
            mailbox.put(event)
