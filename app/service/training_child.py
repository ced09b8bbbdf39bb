"""The process that trains. It reads one pickled order, and replies with progress and a result.

It writes no file, so it can be killed at any moment. Its memory goes back when it ends.
"""

import os
import pickle
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from nirscene.pipeline.errors import NirsceneError

NICENESS = 10


def main() -> None:
    with suppress(AttributeError, OSError):  # not on every system
        os.nice(NICENESS)
        Path("/proc/self/oom_score_adj").write_text("1000")  # short of memory, end this first
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not pass for a reply

    def reply(*message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    def progress(step: str, done: int, total: int) -> None:
        reply("progress", step, done, total)

    with suppress(BrokenPipeError):  # the service has gone
        try:
            from nirscene.service.training_work import carry_out

            if sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
                reply("done", carry_out(pickle.load(sys.stdin.buffer), progress))
        except NirsceneError as error:
            reply("error", str(error))
        except Exception as error:
            reply("crash", f"{type(error).__name__}: {error}", traceback.format_exc())
    os._exit(0)  # without flushing into a closed pipe


if __name__ == "__main__":
    main()
