"""Errors that nobody expected. Each is shown and logged as what it is, and the rest runs on."""

import re
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from nirscene.device.address import without_password, without_secrets_of

# A library's message may quote a camera's address, whose password may hold any character.
_ADDRESS = re.compile(r"\b(?:rtsps?|https?)://.*", re.IGNORECASE)


def error_in_words(error: BaseException) -> str:
    """The error's type and message, such as `KeyError: 'door'`."""
    return _without_passwords(traceback.format_exception_only(error)[0].strip())


def _without_passwords(text: str) -> str:
    return _ADDRESS.sub(lambda address: without_password(address[0]), text)


class Failures:
    """The parts of the program that failed at their last try. Safe from any thread.

    A part is named as the subject of a sentence, such as "The journal". `say` takes a line of log,
    and `changed` is called when `problems` has changed.
    """

    def __init__(self, say: Callable[[str], None], changed: Callable[[], None]) -> None:
        self.addresses: Callable[[], Iterable[str]] = tuple  # whose secrets are never told
        self._say, self._changed = say, changed
        self._problems: dict[str, str] = {}
        self._logged: dict[str, str] = {}

    @property
    def problems(self) -> list[str]:
        return list(self._problems.copy().values())

    @contextmanager
    def containing(self, part: str) -> Iterator[None]:
        """An error ends the block and nothing else. It is a problem until the block succeeds."""
        try:
            yield
        except Exception as error:
            self.report(part, error)
        else:
            self.clear(part)

    @contextmanager
    def watching_threads(self) -> Iterator[None]:
        """In this block, report any thread of the process that ends with an error."""

        def report(ended: threading.ExceptHookArgs) -> None:
            if ended.thread and ended.exc_value:
                self.report(f"The thread {ended.thread.name!r}", ended.exc_value)

        before, threading.excepthook = threading.excepthook, report
        try:
            yield
        finally:
            threading.excepthook = before

    def report(self, part: str, error: BaseException) -> None:
        """Log the error, and list it among the problems until `clear` is called."""
        problem = self.log(part, error)
        if self._problems.get(part) != problem:
            self._problems[part] = problem
            self._changed()

    def clear(self, part: str) -> None:
        if self._problems.pop(part, None):
            self._changed()

    def log(self, part: str, error: BaseException) -> str:
        """Log the traceback, unless it repeats the part's last. Returns the error as a sentence."""
        problem = f"{part} failed: {self._without_secrets(error_in_words(error))}"
        if self._logged.get(part) != problem:
            self._logged[part] = problem
            trace = _without_passwords("".join(traceback.format_exception(error)).strip())
            self._say(f"{part} failed.\n{self._without_secrets(trace)}")
        return problem

    def _without_secrets(self, text: str) -> str:
        for address in self.addresses():
            text = without_secrets_of(address, text)
        return text
