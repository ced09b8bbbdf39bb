"""Offer each live pair to the inboxes of its camera's recognisers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from threading import Lock

from nirscene.live.events import Reading
from nirscene.pipeline.errors import NirsceneError
from nirscene.service.inbox import Inbox
from nirscene.store.collection import AnyPair
from nirscene.store.recogniser import Recogniser


class Collector:
    """Feeds the inboxes. Safe from any thread."""

    def __init__(self, changed: Callable[[], None], say: Callable[[str], None]) -> None:
        self.inboxes: dict[str, Inbox] = {}  # by recogniser; for reading
        self.problem = ""
        self._skipped = Counter[str]()
        self._lock = Lock()
        self._changed, self._say = changed, say

    def admit(self, recogniser: Recogniser) -> None:
        with self._lock:
            self.inboxes[recogniser.name] = Inbox(recogniser)

    def dismiss(self, name: str) -> None:
        """Once this returns, nothing more is written to the recogniser's folder."""
        with self._lock:
            self.inboxes.pop(name, None)

    @contextmanager
    def skipping(self, name: str) -> Iterator[None]:
        """In this block that recogniser is offered nothing. The others are not held up."""
        with self._lock:
            self._skipped[name] += 1
        try:
            yield
        finally:
            with self._lock:
                self._skipped -= Counter([name])

    def settle(self, name: str, example: AnyPair) -> None:
        """See `Inbox.settle`."""
        with self._lock:
            if inbox := self.inboxes.get(name):
                inbox.settle(example)

    def collect(self, reading: Reading, names: Iterable[str]) -> None:
        """Offer `reading` to the recognisers called `names`."""
        with self._lock:
            for name in names:
                try:
                    inbox = self.inboxes.get(name)
                    if not inbox or self._skipped[name] or not inbox.offer(reading):
                        continue
                    problem = ""
                except (NirsceneError, OSError) as error:
                    problem = f"Nothing is being collected for review: {error}"
                if problem and problem != self.problem:
                    self._say(problem)
                self.problem = problem
                self._changed()
