"""`nirscene scan`: what a model sees in recordings, as episodes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nirscene.cli.options import (
    Aligned,
    Json,
    ModelArgument,
    RecordingsArgument,
    refuse_overwriting,
)
from nirscene.cli.output import progress_display, say, say_error, show, show_csv, show_json

if TYPE_CHECKING:
    from nirscene.offline.recordings.catalogue import Catalogue
    from nirscene.offline.recordings.episodes import Episode
    from nirscene.scanning import Scan

_CSV_COLUMNS = (
    *("start", "end", "duration_s", "region", "state", "confidence", "reason"),
    *("path", "position_s", "end_path", "end_position_s"),
)


def scan(
    model_path: ModelArgument,
    paths: RecordingsArgument,
    json: Json = False,
    csv: Annotated[
        bool, typer.Option("--csv", help="Print a header, then a row for each episode.")
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.html", dir_okay=False, help="Also write a page with a timeline."
        ),
    ] = None,
    shortest: Annotated[
        float,
        typer.Option(
            min=0, max=86_400, metavar="SECONDS", help="In video, a briefer state is no episode."
        ),
    ] = 2.0,
    time_lapse: Annotated[
        float | None,
        typer.Option(
            min=0.001,
            max=604_800,
            metavar="SECONDS",
            help="The videos are time-lapses, whose frames were taken this far apart.",
        ),
    ] = None,
    aligned: Aligned = False,
) -> None:
    """Find when each state began and ended in one camera's videos and pictures.

    \b
    Examples:
      nirscene scan gate.nirscene /media/recordings/gate
      nirscene scan gate.nirscene june/ july/ --csv --report summer.html > summer.csv
      nirscene scan site.nirscene year.mp4 --time-lapse 300
    """
    from nirscene.api import load
    from nirscene.offline.dataset import passed_over_notes
    from nirscene.offline.recordings.catalogue import find_recordings
    from nirscene.scanning import ScanOptions, scan_recordings

    if json and csv:
        raise typer.BadParameter("choose either --json or --csv", param_hint="--csv")
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("name an .html file", param_hint="--report")
    if report:
        refuse_overwriting(report, [model_path, *paths], "--report")
    model = load(model_path)
    options = ScanOptions(aligned, shortest, time_lapse, with_pictures=report is not None)
    with progress_display() as progress:
        catalogue = find_recordings(paths, progress)
        for note in passed_over_notes(catalogue.passed_over):
            say(note)
        for problem in catalogue.problems:
            say_error(str(problem))
        found = scan_recordings(
            model, catalogue.recordings, options, progress, lambda bad: say_error(str(bad))
        )
    if csv:
        show_csv(_CSV_COLUMNS)
    for episode in found.episodes:
        if json:
            show_json(episode.as_dict())
        elif csv:
            show_csv(map(episode.as_dict().get, _CSV_COLUMNS))
        else:
            show(_in_words(episode))
    notes, problems = _notes(catalogue, found), catalogue.problems + found.problems
    for note in notes:
        say(note)
    if report:
        from nirscene.offline.reports.scan import write_scan_report

        write_scan_report(report, model_path.name, model.classes, found.episodes, notes, problems)
        say(f"Wrote {report}")
    if problems:
        raise typer.Exit(1)


def _in_words(episode: "Episode") -> str:
    from nirscene.offline.recordings.wording import length_in_words, span_in_words

    length = None if episode.duration_s is None else length_in_words(episode.duration_s)
    cells = span_in_words(episode), length, episode.region, episode.state
    return "\t".join(cell for cell in cells if cell is not None)


def _notes(catalogue: "Catalogue", found: "Scan") -> list[str]:
    """What a reader must know before trusting the times."""
    undated = [Path(each.path) for each in catalogue.recordings if each.start is None]
    notes = {
        "No time was found for {}, so no start or end is given.": undated,
        "Read as a time-lapse: {}. For true times, give --time-lapse SECONDS.": found.time_lapses,
        "Begun before the last recording ended: {}. Scan one camera at a time.": found.overlapping,
    }
    return [
        note.format(f"{paths[0]} and {len(paths) - 1} more" if paths[1:] else paths[0])
        for note, paths in notes.items()
        if paths
    ]
