"""Train in a child process, one recogniser at a time, while recognition goes on."""

import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from threading import Lock, Thread, Timer
from typing import Literal

from nirscene.offline.dataset import Dataset
from nirscene.pipeline.errors import NirsceneError
from nirscene.pipeline.settings import Settings
from nirscene.store.errors import ConflictError

READY_FOR_S = 300
_DIED = "Training stopped unexpectedly, perhaps for lack of memory. The live model is unchanged"

Child = subprocess.Popen[bytes]


@dataclass(frozen=True)
class Training:
    recogniser: str
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    step: str = "Starting"
    done: int = 0
    total: int = 0
    error: str = ""
    took_s: float = 0


class Trainer:
    def __init__(self, changed: Callable[[], None]) -> None:
        self.latest: Training | None = None
        self._changed = changed
        self._lock = Lock()
        self._spare: tuple[Child, Timer] | None = None
        self._working: tuple[Child, Thread] | None = None
        self._cancelled = False

    @property
    def busy_with(self) -> str | None:
        latest = self.latest
        return latest.recogniser if latest and latest.state == "running" else None

    def get_ready(self) -> None:
        """Someone is teaching: let a child do its slow imports before they press Train."""
        with self._lock:
            if self.busy_with is None:
                child, timer = self._take_child(), Timer(READY_FOR_S, self._dismiss_spare)
                self._spare, timer.daemon = (child, timer), True
                timer.start()

    def start(
        self, name: str, dataset: Dataset, settings: Settings, install: Callable[[bytes], None]
    ) -> None:
        with self._lock:
            if self.busy_with is not None:
                raise ConflictError(f"{self.busy_with!r} is training; try again when it is done")
            child, job = self._take_child(), pickle.dumps((dataset, settings))
            thread = Thread(target=self._follow, args=(name, child, job, install), name="training")
            self._cancelled = False
            self._report(Training(name))
            thread.start()
            self._working = child, thread

    def cancel(self) -> None:
        if self._working:
            self._cancelled = True
            self._working[0].kill()
            self.wait()

    def wait(self) -> None:
        if self._working:
            self._working[1].join()

    def close(self) -> None:
        self.cancel()
        self._dismiss_spare()

    def _take_child(self) -> Child:
        if self._spare:
            (child, timer), self._spare = self._spare, None
            timer.cancel()
            if child.poll() is None:
                return child
            child.communicate()
        command = [sys.executable, "-P", "-m", "nirscene.service.training_child"]
        # In its own session, Ctrl-C reaches the service alone, which then ends the child.
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )

    def _dismiss_spare(self) -> None:
        with self._lock:
            if self._spare:
                (child, timer), self._spare = self._spare, None
                timer.cancel()
                child.kill()
                child.communicate()

    def _follow(
        self, name: str, child: Child, job: bytes, install: Callable[[bytes], None]
    ) -> None:
        began_s, outcome = time.monotonic(), Training(name, "failed", error=_DIED)
        try:
            install(self._converse(name, child, job))
            outcome = Training(name, "done")
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            outcome = Training(name, "cancelled") if self._cancelled else outcome
        except (NirsceneError, OSError) as error:
            outcome = replace(outcome, error=str(error))
        finally:
            self._report(replace(outcome, took_s=round(time.monotonic() - began_s, 2)))
            child.kill()
            with suppress(BrokenPipeError), child:
                pass  # closes its pipes and reaps it

    def _converse(self, name: str, child: Child, job: bytes) -> bytes:
        assert child.stdin and child.stdout
        child.stdin.write(job)
        child.stdin.flush()
        while True:
            match pickle.load(child.stdout):
                case "progress", step, done, total:
                    self._report(Training(name, "running", step, done, total))
                case "model", content:
                    return bytes(content)
                case "error", message:
                    raise NirsceneError(message)

    def _report(self, training: Training) -> None:
        self.latest = training
        self._changed()
