"""Move or erase several files as one change, which a crash cannot leave half made.

The steps are written down before the first is taken, and the list is removed after the last.
Whoever finds a list takes the remaining steps. No step ever replaces a file.
"""

import errno
import filecmp
import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from nirscene.pipeline.atomic import write_atomically

UNFINISHED = ".steps.json"


class Step(NamedTuple):
    """One thing to do to one file or folder."""

    action: Literal["move", "link", "erase"]  # `link` leaves the source and points to it
    source: Path
    target: Path = Path()


def take_steps(root: Path, steps: Sequence[Step]) -> None:
    """Take all the steps, whose paths are under `root`. If one fails, moves are taken back."""
    finish_interrupted_steps(root)
    if not steps:
        return
    listed = [(action, *(os.path.relpath(p, root) for p in paths)) for action, *paths in steps]
    try:
        write_atomically(root / UNFINISHED, json.dumps(listed).encode())
    except OSError:
        if any(step.action != "erase" for step in steps):  # erasing must work on a full disk
            raise
    taken: list[Step] = []
    try:
        for step in steps:
            _take(step)
            taken.append(step)
    except OSError:
        for action, source, target in reversed(taken):
            if action != "erase":
                _take(Step("move", target, source) if action == "move" else Step("erase", target))
        (root / UNFINISHED).unlink(missing_ok=True)
        raise
    except KeyboardInterrupt:  # on its way out, the caller may erase the files still to be moved
        finish_interrupted_steps(root)
        raise
    (root / UNFINISHED).unlink(missing_ok=True)


def finish_interrupted_steps(root: Path) -> None:
    if not (root / UNFINISHED).exists():
        return
    listed = json.loads((root / UNFINISHED).read_bytes())
    steps = [Step(action, root / source, root / target) for action, source, target in listed]
    refilled = {step.target for step in steps}
    for action, source, target in steps:
        if not os.path.lexists(source) or (source in refilled and os.path.lexists(target)):
            continue
        if action == "erase" or not os.path.lexists(target):
            _take(Step(action, source, target))
        elif action == "move" and source.is_file() and filecmp.cmp(source, target, shallow=False):
            source.unlink()  # it had been copied to another disk, or linked afresh
    (root / UNFINISHED).unlink()


def _take(step: Step) -> None:
    action, source, target = step
    if action == "erase":
        source.unlink(missing_ok=True)
        return
    if os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(target))
    target.parent.mkdir(parents=True, exist_ok=True)
    if action == "link" or source.is_symlink():  # a relative link would break if it were renamed
        target.symlink_to(source.resolve())
        if action == "move":
            source.unlink()
    else:
        _rename(source, target)


def _rename(source: Path, target: Path) -> None:
    try:
        source.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:  # a class may be a link to a folder on another disk
            raise
        if source.is_dir():
            shutil.move(source, target)
        else:
            write_atomically(target, source.read_bytes())
            shutil.copystat(source, target)
            source.unlink()
