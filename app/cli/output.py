"""Results go to standard output; progress and messages to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: str) -> None:
    print(_as_text(text), flush=True)


def show_json(values: dict[str, Any]) -> None:
    print(json.dumps(values), flush=True)


def say(text: str) -> None:
    print(_as_text(text), file=sys.stderr, flush=True)


def say_error(text: str) -> None:
    say(f"error: {text}")


@contextmanager
def progress_display() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal; elsewhere, a line for each step."""
    if not sys.stderr.isatty():
        yield lambda step, done, total: None if done or not step else say(f"{step}...")
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Starting", total=None)
        yield lambda step, done, total: bar.update(
            task, description=step, completed=done, total=total
        )


def _as_text(text: str) -> str:
    """A file or class name must not be able to drive the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
