"""The one bus on which the cameras and the service tell everyone else what happens."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Condition, Lock, Thread
from typing import Any, Self

from nirscene.live.events import Changed
from nirscene.live.failures import Failures

Handler = Callable[[Any], object]


class Mailbox:
    """Holds the newest `capacity` events, so a stalled reader loses old ones and blocks nobody."""

    def __init__(self, capacity: int) -> None:
        self._events: deque[Any] = deque(maxlen=capacity)
        self._arrived = Condition()
        self._closed = False
        self.subscription = ExitStack()  # undone on closing

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.subscription.close()
        with self._arrived:
            self._closed = True
            self._arrived.notify_all()

    def put(self, event: object) -> None:
        with self._arrived:
            self._events.append(event)
            self._arrived.notify()

    def take(self, timeout_s: float | None = 0) -> list[Any]:
        """The waiting events, oldest first. Waits up to `timeout_s` for one, unless closed."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._events or self._closed, timeout_s)
            events = list(self._events)
            self._events.clear()
        return events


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

    def subscribe(
        self, *kinds: type, capacity: int = 8, wake: Callable[[], object] = lambda: None
    ) -> Mailbox:
        """Collect events in a mailbox. `wake` is called after each; it must not block or raise."""
        mailbox = Mailbox(capacity)

        def deliver(event: object) -> None:
            mailbox.put(event)
            wake()

        mailbox.subscription.enter_context(self.listen(deliver, *kinds))
        return mailbox

    @contextmanager
    def follow(self, part: str, handle: Handler, *kinds: type, capacity: int) -> Iterator[None]:
        """Call `handle(event)` on a thread of its own, so that it may wait for disk or network.

        `part` names it among the failures. Leaving the block waits until the events that have
        arrived are handled.
        """

        def handle_all(events: list[Any]) -> bool:
            for event in events:
                with self.failures.containing(part):
                    handle(event)
            return bool(events)

        def work() -> None:
            while handle_all(mailbox.take(timeout_s=None)):
                pass

        mailbox = self.subscribe(*kinds, capacity=capacity)
        (thread := Thread(target=work, name="follower", daemon=True)).start()
        try:
            with mailbox:
                yield
        finally:
            thread.join()
