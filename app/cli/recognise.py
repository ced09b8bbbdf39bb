"""`classify` and `register`."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nirscene.cli.options import (
    Aligned,
    BitDepth,
    Json,
    ModelArgument,
    refuse_overwriting,
    with_pair_naming,
)
from nirscene.cli.output import say, say_error, show, show_csv, show_json

if TYPE_CHECKING:
    from nirscene.pipeline.result import Result

_CSV_COLUMNS = "path", "time", "time_from", "label", "best", "confidence", "reason", "error"


@with_pair_naming
def classify(
    model_path: ModelArgument,
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Folders, videos, or either half of a pair."),
    ],
    json: Json = False,
    csv: Annotated[
        bool, typer.Option("--csv", help="Print a header, then a row for each pair with its time.")
    ] = False,
    explain: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw a picture of each answer's reasons.")
    ] = None,
    regions: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Answer for the regions in this table, not the model's."),
    ] = None,
    aligned: Aligned = False,
    bit_depth: BitDepth = None,
) -> None:
    """Name the scene in each pair, or say unknown.

    A model with regions answers for each of them, and counts each class. A video is answered
    wherever its view changes; `nirscene scan` gives its episodes.

    {pair_naming}

    \b
    Examples:
      nirscene classify garden.nirscene a_rgb.jpg --explain why
      nirscene classify garden.nirscene summer/ --csv > summer.csv
    """
    from nirscene.api import load
    from nirscene.batch import classify_pairs, classify_video
    from nirscene.offline.dataset import passed_over_notes
    from nirscene.offline.pairing import Problem
    from nirscene.offline.recordings.catalogue import list_with_videos
    from nirscene.offline.recordings.moments import Moment
    from nirscene.offline.recordings.wording import position_in_words
    from nirscene.offline.region_tables import read_regions

    if json and csv:
        raise typer.BadParameter("choose either --json or --csv", param_hint="--csv")
    model, (listing, videos), failed = load(model_path), list_with_videos(paths), False
    if regions:
        model = model.with_regions(read_regions(regions))
    for note in passed_over_notes(listing.passed_over):
        say(note)
    columns = list(_CSV_COLUMNS)
    if model.settings.regions:
        columns.insert(columns.index("label"), "region")
        columns += [f"count_{name}" for name in model.classes]
    if videos:
        columns.append("position_s")
    if csv:
        show_csv(columns)
    of_pairs = classify_pairs(
        model, listing.found, aligned=aligned, bit_depth=bit_depth, explain_into=explain
    )
    of_videos = (answer for video in videos for answer in classify_video(model, video, explain))
    for answer in chain(of_pairs, of_videos):
        where, fields = "", dict[str, Any]()
        if isinstance(answer, Problem):
            failed = True
            say_error(str(answer))
            path, fields = answer.path, {"error": answer.cause}
        elif isinstance(moment := answer[0], Moment):
            path, where = moment.path, f" at {position_in_words(moment.position_s or 0)}"
            time = moment.time and moment.time.isoformat(timespec="seconds")
            fields = {"time": time, "position_s": moment.position_s} | answer[1].as_dict()
        else:
            path, fields = moment, answer[1].as_dict()
        if json:
            show_json({"path": str(path), **fields})
        elif csv:
            for row in _csv_rows(path, fields):
                show_csv(map(row.get, columns))
        elif not isinstance(answer, Problem):
            show(f"{path}{where}\t{in_words(answer[1])}")
            for name, result in answer[1].regions.items():
                show(f"  {name}\t{in_words(result)}")
    if failed:
        raise typer.Exit(1)


def _csv_rows(path: Path, fields: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A row for the pair, or one for each of its regions with the counts of the whole pair."""
    from nirscene.offline.times import time_taken

    shared = {f"count_{name}": count for name, count in fields.get("counts", {}).items()}
    if "position_s" in fields:
        shared |= {"time": fields["time"], "position_s": fields["position_s"]}
    elif taken := time_taken(path):
        shared |= {"time": taken.text, "time_from": taken.source}
    for region, answer in fields.get("regions", {None: fields}).items():
        row = {"path": str(path), "region": region, **shared, **answer}
        if "confidence" in row:
            row["confidence"] = round(row["confidence"], 4)
        yield row


def in_words(result: "Result") -> str:
    if result.regions:
        counts = [f"{count} {name}" for name, count in result.counts.items()]
        unknown = len(result.regions) - sum(result.counts.values())
        return ", ".join(counts + [f"{unknown} unknown"] * (unknown > 0))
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
    """Fit the shift, turn and scale between two exposures.

    \b
    Example:
      nirscene register a_rgb.jpg a_nir.jpg -o aligned.png
    """
    import math

    from nirscene.offline.images import WRITABLE_SUFFIXES, encode_image, read_pair
    from nirscene.offline.pairing import PairFiles
    from nirscene.offline.reports.overlays import false_colour
    from nirscene.pipeline.atomic import write_atomically
    from nirscene.pipeline.registration import align
    from nirscene.pipeline.view import make_view

    if output and output.suffix.lower() not in WRITABLE_SUFFIXES:
        raise typer.BadParameter("name a .png, .jpg, .tif, .webp or .bmp file", param_hint="-o")
    if output:
        refuse_overwriting(output, [visible, nir], "-o")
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
