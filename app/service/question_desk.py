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
            own = [each for each in self._open if each.recogniser.name == recogniser.name]
            valid = [
                each
                for each in own
                if each.recogniser is recogniser and each.candidates.settings == recogniser.settings
            ]
            found = valid[0] if valid else Questions(self._service, recogniser)
            self._keep([found, *(each for each in self._open if each not in own)][:_KEPT])
            return found

    def close(self) -> None:
        with self._lock:
            self._keep([])

    def _keep(self, kept: list[Questions]) -> None:
        for each in self._open:
            if each not in kept:
                each.candidates.close()
        self._open = kept
