"""Options, checks and help that several commands share."""

import inspect
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, TypeVar

import typer

_Command = TypeVar("_Command", bound=Callable[..., None])
# In help text, \b keeps the next paragraph from being rewrapped.
_PAIR_NAMING = """The two halves of a pair share a name, apart from a word for the band anywhere
    in it: rgb, vis, visible, colour or no word; and nir, ir, noir or infrared. A four-band TIFF
    (R, G, B, NIR) is a pair by itself. A model of ordinary photos needs no pairs.

    \b
      a_rgb.jpg + a_nir.jpg     site_0601.jpg + site_IR_0601.jpg
      rgb/1.jpg + nir/1.jpg     x_D.JPG + x_MS_NIR.TIF"""


def with_pair_naming(command: _Command) -> _Command:
    """Put how pairs are named in place of `{pair_naming}` in a command's help."""
    help_text = inspect.cleandoc(command.__doc__ or "")
    command.__doc__ = help_text.format(pair_naming=inspect.cleandoc(_PAIR_NAMING))
    return command


def refuse_overwriting(output: Path, inputs: Iterable[Path | None], option: str) -> None:
    """Stop if `output` is one of `inputs`, however either is spelt or linked."""
    output = Path(os.path.realpath(output))  # also through folders that writing it would create
    for path in inputs if output.exists() else ():
        if path and os.path.exists(path) and output.samefile(path):  # noqa: PTH110 (never raises)
            raise typer.BadParameter(f"that would overwrite an input, {path}", param_hint=option)


def _known_preset(name: str | None) -> str | None:
    from nirscene.pipeline.settings import PRESETS

    if name is not None and name not in PRESETS:
        raise typer.BadParameter(f"choose from {', '.join(PRESETS)}")
    return name


DatasetArgument = Annotated[
    Path,
    typer.Argument(metavar="DATASET", help="A folder of class folders, or of train/ and test/."),
]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
RecordingsArgument = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Videos, pictures, or folders of them.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Aligned = Annotated[
    bool, typer.Option("--aligned", help="The halves already line up; skip registration.")
]
Preset = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        callback=_known_preset,
        help="fused (default), scene, unusual, place, msift-paper or isift-paper.",
    ),
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A YAML file of settings.")]
Seed = Annotated[
    int | None,
    typer.Option(min=0, max=2**32 - 1, metavar="N", help="For all random choices. Default: 0."),
]
BitDepth = Annotated[
    int | None,
    typer.Option(
        min=8,
        max=16,
        metavar="N",
        help="Bits used in 16-bit files. Default: the model's, or guessed.",
    ),
]
