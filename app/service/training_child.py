"""The process that trains. It reads one pickled order, and replies with progress and a result.

It writes no file, so it can be killed at any moment. Its memory goes back when it ends.
"""

import os
import pickle
import sys
from contextlib import suppress
from pathlib import Path

NICENESS = 10


def main() -> None:
    with suppress(AttributeError, OSError):  # not on every system
        os.nice(NICENESS)
        Path("/proc/self/oom_score_adj").write_text("1000")  # short of memory, end this first
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not pass for a reply

    from nirscene.pipeline.errors import NirsceneError
    from nirscene.service.training_work import carry_out

    def reply(*message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    def progress(step: str, done: int, total: int) -> None:
        reply("progress", step, done, total)

    with suppress(EOFError, BrokenPipeError):  # the service has gone
        order = pickle.load(sys.stdin.buffer)
        try:
            reply("done", carry_out(order, progress))
        except NirsceneError as error:
            reply("error", str(error))
    os._exit(0)  # without flushing into a closed pipe


if __name__ == "__main__":
    main()
