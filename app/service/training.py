"""Train in a child process, one recogniser at a time, while recognition goes on."""

import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from threading import Lock, Thread, Timer
from typing import Literal

from nirscene.live.failures import Failures
from nirscene.pipeline.errors import NirsceneError
from nirscene.service.training_job import Delivery, NamedPicture, TrainingJob
from nirscene.store.disk import failure_in_words
from nirscene.store.errors import ConflictError

READY_FOR_S = 300  # how long a process that was started ahead of time waits for work
_UNCHANGED = "The live model is unchanged"

Child = subprocess.Popen[bytes]


@dataclass(frozen=True)
class Training:
    """How the latest training is going, or how it ended."""

    recogniser: str
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    step: str = "Starting"
    done: int = 0
    total: int = 0
    error: str = ""
    pictures: tuple[NamedPicture, ...] = ()  # the examples that made it fail
    took_s: float = 0


class Trainer:
    """Starts, follows and cancels the training process. Safe from any thread."""

    def __init__(
        self, changed: Callable[[], None], failures: Failures, say: Callable[[str], None]
    ) -> None:
        self.latest: Training | None = None
        self._changed, self._failures, self._say = changed, failures, say
        self._lock = Lock()
        self._waiting: tuple[Child, Timer] | None = None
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
                child, timer = self._take_child(), Timer(READY_FOR_S, self._dismiss_waiting)
                self._waiting, timer.daemon = (child, timer), True
                timer.start()

    def start(self, job: TrainingJob, install: Callable[[Delivery], None]) -> None:
        """Return at once. `install` is called on another thread if training succeeds."""
        with self._lock:
            if self.busy_with is not None:
                raise ConflictError(f"{self.busy_with!r} is training; try again when it is done")
            child = self._take_child()
            thread = Thread(target=self._follow, args=(job, child, install), name="training")
            self._cancelled = False
            self._report(Training(job.name))
            thread.start()
            self._working = child, thread

    def forget_failure(self, name: str) -> None:
        """The recogniser has changed, so the reason why its training failed may be gone."""
        with self._lock:
            latest = self.latest
            if latest and latest.recogniser == name and latest.state in ("failed", "cancelled"):
                self.latest = None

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
        self._dismiss_waiting()

    def _take_child(self) -> Child:
        if self._waiting:
            (child, timer), self._waiting = self._waiting, None
            timer.cancel()
            if child.poll() is None:
                return child
            child.communicate()
        command = [sys.executable, "-P", "-m", "nirscene.service.training_child"]
        # In its own session, Ctrl-C reaches the service alone, which then ends the child.
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )

    def _dismiss_waiting(self) -> None:
        with self._lock:
            if self._waiting:
                (child, timer), self._waiting = self._waiting, None
                timer.cancel()
                child.kill()
                child.communicate()

    def _follow(self, job: TrainingJob, child: Child, install: Callable[[Delivery], None]) -> None:
        name = job.name
        began_s, outcome = time.monotonic(), Training(name, "failed")
        try:
            install(self._converse(job, child))
            outcome = Training(name, "done")
        except (EOFError, pickle.UnpicklingError):
            if self._cancelled:
                outcome = Training(name, "cancelled")
            else:
                outcome = replace(outcome, error=f"{_how_it_ended(child)}. {_UNCHANGED}")
                self._say(outcome.error)
        except (NirsceneError, OSError) as error:
            sentences, pictures = job.explain(failure_in_words(error))
            outcome = replace(outcome, error=sentences, pictures=pictures)
        except Exception as error:
            outcome = replace(outcome, error=self._failures.log("Training", error))
        finally:
            self._report(replace(outcome, took_s=round(time.monotonic() - began_s, 2)))
            child.kill()
            with suppress(BrokenPipeError), child:
                pass  # closes its pipes and reaps it

    def _converse(self, job: TrainingJob, child: Child) -> Delivery:
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError):  # it failed while starting, and may have said why
            pickle.dump(job.order, child.stdin)
            child.stdin.flush()
        while True:
            match pickle.load(child.stdout):
                case "progress", step, done, total:
                    self._report(Training(job.name, "running", step, done, total))
                case "done", Delivery() as delivery:
                    return delivery
                case "error", message:
                    raise NirsceneError(message)
                case "crash", error, traceback:
                    self._say(f"Training failed.\n{traceback}")
                    raise NirsceneError(f"Training failed: {error}. {_UNCHANGED}")

    def _report(self, training: Training) -> None:
        self.latest = training
        self._changed()


def _how_it_ended(child: Child) -> str:
    """Of a process that has closed its pipe."""
    status = child.wait()
    if status >= 0:
        return f"The training process ended with status {status}; the log says more"
    if status == -signal.SIGKILL:  # which is how the kernel takes memory back
        return "The training process was killed, perhaps for lack of memory"
    return f"The training process crashed ({signal.strsignal(-status)})"
