"""Work that other threads hand to the loop's thread, the only one that may touch the source."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from nirscene.pipeline.errors import NirsceneError

_STOPPED = "The live loop has stopped"
_T = TypeVar("_T")


class Jobs:
    """A queue of calls. Any thread may `add` one; the loop's thread runs them."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._closed = False

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, job: Callable[[], _T]) -> "Future[_T]":
        future: Future[_T] = Future()
        self._waiting.append((job, future))
        if self._closed:
            self.close()
        return future

    def run_next(self) -> None:
        job, future = self._waiting.popleft()
        if not future.set_running_or_notify_cancel():
            return
        try:
            future.set_result(job())
        except Exception as error:  # the caller's to handle: recognition goes on
            future.set_exception(error)
        finally:
            if not future.done():  # interrupted by a signal
                future.set_exception(NirsceneError(_STOPPED))

    def close(self) -> None:
        """Refuse the waiting jobs, and all later ones."""
        self._closed = True
        with suppress(IndexError):  # two threads may be emptying the queue at once
            while True:
                _, future = self._waiting.popleft()
                if future.set_running_or_notify_cancel():
                    future.set_exception(NirsceneError(_STOPPED))
