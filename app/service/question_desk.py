"""Which recognisers' questions are kept in memory."""

from threading import Lock

from nirscene.service.questions import Questions
from nirscene.service.service import Service
from nirscene.store.recogniser import Recogniser

_KEPT = 2  # each may hold thousands of vectors


class QuestionDesk:
    """Keeps the questions of the few recognisers that were last asked for."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._open: list[Questions] = []
        self._lock = Lock()

    def of(self, recogniser: Recogniser) -> Questions:
        """They start afresh once it has other settings, since its views then look different."""
        with self._lock:
            others = [each for each in self._open if each.recogniser is not recogniser]
            found = next((each for each in self._open if each not in others), None)
            if found is None or found.candidates.settings != recogniser.settings:
                found = Questions(self._service, recogniser)
            self._keep([found, *others][:_KEPT])
            return found

    def close(self) -> None:
        with self._lock:
            self._keep([])

    def _keep(self, kept: list[Questions]) -> None:
        for each in self._open:
            if each not in kept:
                each.candidates.close()
        self._open = kept
