"""`classify` and `register`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nirscene.cli.options import Aligned, BitDepth, Json, ModelArgument
from nirscene.cli.output import say, say_error, show, show_json

if TYPE_CHECKING:
    from nirscene.pipeline.result import Result


def classify(
    model_path: ModelArgument,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Folders, or either half of a pair.")
    ],
    json: Json = False,
    explain: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw a picture of each answer's reasons.")
    ] = None,
    aligned: Aligned = False,
    bit_depth: BitDepth = None,
) -> None:
    """Name the scene in each pair, or say unknown."""
    from nirscene.api import load
    from nirscene.batch import classify_paths
    from nirscene.offline.pairing import Problem

    failed = False
    answers = classify_paths(
        load(model_path), paths, aligned=aligned, bit_depth=bit_depth, explain_into=explain
    )
    for answer in answers:
        if isinstance(answer, Problem):
            failed = True
            say_error(str(answer))
            if json:
                show_json({"path": str(answer.path), "error": answer.cause})
        elif json:
            show_json({"path": str(answer[0]), **answer[1].as_dict()})
        else:
            show(f"{answer[0]}\t{in_words(answer[1])}")
    if failed:
        raise typer.Exit(1)


def in_words(result: "Result") -> str:
    if result.label is None:
        return f"unknown ({result.reason}; nearest is {result.best}, {result.confidence:.0%})"
    return f"{result.label} ({result.confidence:.0%})"


def register(
    visible: Annotated[Path, typer.Argument(help="The visible image.")],
    nir: Annotated[Path, typer.Argument(help="The NIR image.")],
    json: Json = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="FILE", help="Write the aligned overlap in false colour."
        ),
    ] = None,
    bit_depth: BitDepth = None,
) -> None:
    """Fit the shift, turn and scale between two exposures."""
    import math

    from nirscene.offline.images import encode_image, read_pair
    from nirscene.offline.pairing import IMAGE_SUFFIXES, PairFiles
    from nirscene.offline.reports.overlays import false_colour
    from nirscene.pipeline.atomic import write_atomically
    from nirscene.pipeline.registration import align
    from nirscene.pipeline.view import make_view

    if output and output.suffix.lower() not in IMAGE_SUFFIXES:
        raise typer.BadParameter("name a .png, .jpg, .tif, .webp or .bmp file", param_hint="-o")
    if output and output.resolve() in (visible.resolve(), nir.resolve()):
        raise typer.BadParameter("that would overwrite an input", param_hint="-o")
    pair = read_pair(PairFiles(visible, nir), bit_depth=bit_depth)
    found = align(pair)
    matrix = None if found.matrix is None else found.matrix.tolist()
    if json:
        show_json({"accepted": found.accepted, "inliers": found.inliers, "matrix": matrix})
    if matrix is None:
        cause = "too little shared detail" if found.same_scene else "they show different scenes"
        say_error(f"no trustworthy fit between {visible} and {nir}: {cause}")
        raise typer.Exit(1)
    if not json:
        (cos, _, x), (sin, _, y) = matrix
        show(
            f"shift {x:+.2f}, {y:+.2f} px at the top left; turn "
            f"{math.degrees(math.atan2(sin, cos)):+.3f}°; scale {math.hypot(cos, sin):.4f}; "
            f"{found.inliers} blocks agree"
        )
    if output:
        view = make_view(pair, found.matrix, None, lambda width, height: (width, height))
        assert view.nir is not None
        output.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(output, encode_image(false_colour(view.rgb, view.nir), output.suffix))
        say(f"Wrote {output}")
