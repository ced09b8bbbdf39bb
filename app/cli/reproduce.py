"""`nirscene reproduce`: rerun the papers' studies."""

from dataclasses import replace
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from nirscene.cli.options import Aligned, DatasetArgument, Seed
from nirscene.cli.output import progress_display, say, show


class Study(StrEnum):
    ALL = auto()
    BANDS = auto()
    COLOUR = auto()
    DIMENSIONS = auto()
    POOLING = auto()
    KEYPOINTS = auto()
    JPEG = auto()
    CHROMA = auto()
    CONSTANCY = auto()
    ATTENTION = auto()


def reproduce(
    study: Annotated[Study, typer.Argument(metavar="STUDY", help=f"{', '.join(Study)}.")],
    dataset: DatasetArgument,
    report: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Write here; a rerun resumes.")
    ],
    quick: Annotated[bool, typer.Option("--quick", help="A rough answer, in minutes.")] = False,
    splits: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Default: 10, or 3 with --quick.")
    ] = None,
    keypoints: Annotated[
        int | None, typer.Option(min=20, max=10000, help="Of each picture. Default: 800, or 100.")
    ] = None,
    test_per_class: Annotated[int | None, typer.Option(min=1, help="Default: a fifth.")] = None,
    train_per_class: Annotated[int | None, typer.Option(min=2, help="Default: the rest.")] = None,
    seed: Seed = None,
    aligned: Aligned = False,
) -> None:
    """Rerun a study from the MSIFT or i-SIFT paper on your data.

    \b
    Examples:
      nirscene reproduce bands photos --report studies --quick
      nirscene reproduce all photos --report studies --aligned
    """
    from nirscene.offline.studies.estimate import estimate_seconds
    from nirscene.offline.studies.lab import QUICK, Effort, Lab
    from nirscene.offline.studies.runner import choose_studies, run_study

    base = QUICK if quick else Effort()
    effort = replace(
        base,
        splits=splits or base.splits,
        keypoints=keypoints or base.keypoints,
        test_per_class=test_per_class,
        train_per_class=train_per_class,
        seed=seed or 0,
    )
    with progress_display() as progress:
        lab = Lab(dataset, effort, report / "cache", aligned, progress)
        studies = choose_studies(lab, study)
        seconds = estimate_seconds(lab, studies)
        time = f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
        say(f"Running {', '.join(studies)}: about {time}.")
        pages = [run_study(lab, name, report) for name in studies]
    show("\n".join(map(str, pages)))
