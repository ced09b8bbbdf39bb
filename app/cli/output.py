"""Results go to standard output; progress and messages to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from nirscene.spreadsheet import csv_row

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def show(text: str) -> None:
    print(_as_text(text), flush=True)


def show_json(values: dict[str, Any]) -> None:
    print(json.dumps(values), flush=True)


def show_csv(cells: Iterable[str | float | None]) -> None:
    show(csv_row(cells).removesuffix("\r\n"))


def say(text: str) -> None:
    print(_as_text(text), file=sys.stderr, flush=True)


def say_error(text: str) -> None:
    say(f"error: {text}")


@contextmanager
def progress_display() -> Iterator[Callable[[str, int, int], None]]:
    """Give a progress callback that draws a bar on a terminal, and elsewhere prints each step."""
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
    """Escape control characters, so that a file or class name cannot command the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)
