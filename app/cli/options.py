"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer


def _known_preset(name: str | None) -> str | None:
    from nirscene.pipeline.settings import PRESETS

    if name is not None and name not in PRESETS:
        raise typer.BadParameter(f"choose from {', '.join(PRESETS)}")
    return name


DatasetArgument = Annotated[
    Path, typer.Argument(metavar="DATASET", help="A folder with a subfolder for each class.")
]
ModelArgument = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Aligned = Annotated[bool, typer.Option("--aligned", help="The pairs need no registration.")]
Preset = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        callback=_known_preset,
        help="scene (default), place, fused, msift-paper or isift-paper.",
    ),
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="YAML settings over the preset.")]
Seed = Annotated[int | None, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Default 0.")]
BitDepth = Annotated[
    int | None,
    typer.Option(min=8, max=16, metavar="N", help="Bits used in 16-bit files. Default: detected."),
]
