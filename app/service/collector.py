"""Offer each live pair to the inbox of every recogniser."""

from collections.abc import Callable
from threading import Lock

from nirscene.live.events import Reading
from nirscene.pipeline.errors import NirsceneError
from nirscene.service.inbox import Inbox


class Collector:
    """Feeds the inboxes. Hold `paused` to change `inboxes`, or the folders that they write to."""

    def __init__(self, changed: Callable[[], None], say: Callable[[str], None]) -> None:
        self.inboxes: dict[str, Inbox] = {}  # by recogniser
        self.paused = Lock()
        self.problem = ""
        self._changed, self._say = changed, say

    def collect(self, reading: Reading) -> None:
        with self.paused:
            for inbox in self.inboxes.values():
                try:
                    if not inbox.offer(reading):
                        continue
                    problem = ""
                except (NirsceneError, OSError) as error:
                    problem = f"Nothing is being collected for review: {error}"
                if problem and problem != self.problem:
                    self._say(problem)
                self.problem = problem
                self._changed()
