"""The `nirscene` command. Each command imports what it needs when it runs, to start quickly."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from nirscene.cli import backup, demo, fetch, recognise, reproduce, rig, run, scan, teach, training
from nirscene.cli.output import say_error
from nirscene.pipeline.errors import NirsceneError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(demo.demo)
app.command()(teach.teach)
app.command()(training.train)
app.command()(recognise.classify)
app.command()(scan.scan)
app.command()(training.evaluate)
app.command()(recognise.register)
app.command()(training.inspect)
app.command()(reproduce.reproduce)
app.command()(run.run)
app.command()(rig.capture)
app.command()(rig.calibrate)
app.command()(rig.doctor)
app.command()(rig.bench)
app.command()(backup.backup)
app.command()(backup.restore)
app.command()(fetch.fetch)
app.command(hidden=True)(rig.release_pins)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("nirscene"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Recognise scenes from colour plus near-infrared."""


def main() -> None:
    # With few garbage collections in imports and none at exit, `classify` takes 0.7 s and not 1.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Our matrices are small and our own threads fill the cores; more would only spin and wait.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # OpenCV would add its own lines to our message about a damaged file.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="nirscene")
    except NirsceneError as error:
        say_error(str(error))
        sys.exit(1)
    except OSError as error:
        say_error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        sys.exit(1)
    except MemoryError:
        say_error("out of memory")
        sys.exit(1)
