"""The process that trains: one pickled job in, and progress then the model or an error out.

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

    from nirscene.offline.training.examples import load_examples
    from nirscene.offline.training.trainer import fit_model
    from nirscene.pipeline.errors import NirsceneError

    def reply(*message: object) -> None:
        pickle.dump(message, replies)
        replies.flush()

    def progress(step: str, done: int, total: int) -> None:
        reply("progress", step, done, total)

    with suppress(EOFError, BrokenPipeError):  # the service has gone
        dataset, settings = pickle.load(sys.stdin.buffer)
        try:
            model = fit_model(load_examples(dataset, settings, progress=progress), progress)
            reply("model", model.to_bytes())
        except NirsceneError as error:
            reply("error", str(error).replace(f"{dataset.root}{os.sep}", ""))
    os._exit(0)  # without flushing into a closed pipe


if __name__ == "__main__":
    main()
