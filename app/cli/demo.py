"""`nirscene demo`."""

from pathlib import Path
from typing import Annotated

import typer

from nirscene.service.memory import share_one_heap


def demo(
    dataset: Annotated[
        Path | None, typer.Argument(help="Real pairs. Default: synthetic scenes.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the results go.")
    ] = Path("nirscene-demo"),
    web: Annotated[bool, typer.Option("--web", help="Serve the web page until stopped.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The page's port.")] = 8080,
) -> None:
    """Train, recognise and explain, with no camera and no download.

    \b
    Examples:
      nirscene demo --web    # the page, in front of a simulated camera
      nirscene demo photos   # your own dataset, in the terminal
    """
    share_one_heap()
    if web:
        from nirscene.cli.demo_page import serve_demo

        serve_demo(dataset, output, port)
    else:
        from nirscene.cli.demo_files import run_demo

        run_demo(dataset, output)
