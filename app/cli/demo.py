"""`demo`."""

from pathlib import Path
from typing import Annotated

import typer


def demo(
    dataset: Annotated[
        Path | None, typer.Argument(help="Real pairs. Default: synthetic scenes.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the results go.")
    ] = Path("nirscene-demo"),
) -> None:
    """Train, recognise and explain, with no camera and no download."""
    from nirscene.demo import run_demo

    run_demo(dataset, output)
