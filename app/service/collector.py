"""Offer each live pair to the inboxes of its camera's recognisers."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from threading import Lock

from nirscene.live.events import Reading
from nirscene.pipeline.errors import NirsceneError
from nirscene.service.inbox import Inbox
from nirscene.store.collection import AnyPair
from nirscene.store.errors import MissingError
from nirscene.store.recogniser import Recogniser


class Collector:
    """Feeds the inboxes. Safe from any thread."""

    def __init__(self, changed: Callable[[], None], say: Callable[[str], None]) -> None:
        self.problem = ""
        self._inboxes: dict[Recogniser, Inbox] = {}  # replaced, never changed
        self._skipped = Counter[Recogniser]()
        self._lock = Lock()
        self._changed, self._say = changed, say

    def follow(self, recognisers: Iterable[Recogniser]) -> None:
        """Keep an inbox for just these. For one thread at a time."""
        self._inboxes = {each: self._inboxes.get(each) or Inbox(each) for each in recognisers}

    @contextmanager
    def skipping(self, recogniser: Recogniser) -> Iterator[None]:
        """In this block that recogniser is offered nothing. The others are not held up."""
        with self._lock:
            self._skipped[recogniser] += 1
        try:
            yield
        finally:
            with self._lock:
                self._skipped -= Counter([recogniser])

    def settle(self, recogniser: Recogniser, example: AnyPair) -> None:
        """See `Inbox.settle`."""
        with self._lock:
            if inbox := self._inboxes.get(recogniser):
                inbox.settle(example)

    def collect(self, reading: Reading, camera_keys: Collection[str]) -> None:
        """Offer `reading` to the recognisers on those cameras."""
        with self._lock:
            for recogniser, inbox in self._inboxes.items():
                wants_it = recogniser.camera in camera_keys and not recogniser.finds_unusual
                try:
                    if not wants_it or self._skipped[recogniser] or not inbox.offer(reading):
                        continue
                    problem = ""
                except MissingError:  # it has just been deleted
                    continue
                except (NirsceneError, OSError) as error:
                    problem = f"Nothing is being collected for review: {error}"
                if problem and problem != self.problem:
                    self._say(problem)
                self.problem = problem
                self._changed()
