"""The one bus on which the cameras and the service tell everyone else what happens."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event as Flag
from threading import Lock, Thread
from typing import Any

from nirscene.live.events import Changed
from nirscene.live.failures import Failures

Handler = Callable[[Any], object]


def _to_stderr(line: str) -> None:
    print(line, file=sys.stderr)


class Bus:
    """Safe from any thread. Each way of hearing lasts for a `with` block.

    `kinds` are the classes of event to hear; naming none means all of them. An error in a hearer
    goes to `failures`, whose log is `say`, and never reaches the publisher or the other hearers.
    """

    def __init__(self, say: Callable[[str], None] = _to_stderr) -> None:
        self.failures = Failures(say, lambda: self.publish(Changed()))
        self.listeners: tuple[tuple[Handler, tuple[type, ...]], ...] = ()  # replaced, never changed
        self._changing = Lock()

    def publish(self, event: object) -> None:
        for handle, kinds in self.listeners:
            if isinstance(event, kinds):
                try:
                    handle(event)
                except Exception as error:
                    self.failures.log("Passing on an event", error)

    @contextmanager
    def listen(self, handle: Handler, *kinds: type) -> Iterator[None]:
        """Call `handle(event)` at once, on the publisher's thread, which it must not hold up."""
        listener = handle, kinds or (object,)
        with self._changing:
            self.listeners += (listener,)
        try:
            yield
        finally:
            with self._changing:
                self.listeners = tuple(other for other in self.listeners if other is not listener)

    @contextmanager
    def follow(self, part: str, handle: Handler, *kinds: type, capacity: int) -> Iterator[None]:
        """Call `handle(event)` on a thread of its own, so that it may wait for disk or network.

        `part` names it among the failures. Only the newest `capacity` events wait, so a follower
        that stalls blocks nobody. Leaving the block waits until those are handled.
        """
        waiting: deque[object] = deque(maxlen=capacity)
        arrived, stopping = Flag(), Flag()

        def deliver(event: object) -> None:
            waiting.append(event)
            arrived.set()

        def work() -> None:
            while waiting or not stopping.is_set():
                arrived.wait()
                arrived.clear()
                while waiting:
                    with self.failures.containing(part):
                        handle(waiting.popleft())

        (thread := Thread(target=work, name="follower", daemon=True)).start()
        try:
            with self.listen(deliver, *kinds):
                yield
        finally:
            stopping.set()
            arrived.set()
            thread.join()
