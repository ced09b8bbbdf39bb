"""Classify files in order, on all cores, carrying on past those that fail."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from nirscene.offline.band_names import fold_name
from nirscene.offline.images import read_for_model
from nirscene.offline.pairing import PairFiles, Problem, printable
from nirscene.offline.recordings.catalogue import recording_of
from nirscene.offline.recordings.moments import Moment, problem_with
from nirscene.offline.work import in_parallel
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.pipeline.result import Explanation, Result
from nirscene.scanning import VideoReading

_MAX_STEM_CHARACTERS = 60

_Explanations = dict[str | None, Explanation]  # by region


def classify_pairs(
    model: Model,
    found: Sequence[PairFiles | Problem],
    *,
    aligned: bool = False,
    bit_depth: int | None = None,
    explain_into: Path | None = None,
) -> Iterator[tuple[Path, Result] | Problem]:
    """For each entry from `find_pairs`, its visible image and the result, or why there is none.

    `bit_depth` overrides the model's, for both bands.
    """
    settings = model.settings
    if bit_depth:
        settings = settings.model_copy(update={"bit_depth": bit_depth, "nir_bit_depth": None})

    def answer(files: PairFiles | Problem) -> tuple[Path, Result, _Explanations] | Problem:
        if isinstance(files, Problem):
            return files
        try:
            pair = read_for_model(files, model, settings)
            if not explain_into:
                return files.visible, model.classify_pair(pair, register=not aligned), {}
            explain = partial(model.explain_pair, pair, register=not aligned)
            if not settings.regions:
                return files.visible, (whole := explain()).result, {None: whole}
            result = model.classify_pair(pair, register=not aligned)
            return files.visible, result, {name: explain(region=name) for name in result.regions}
        except InputError as error:
            return Problem(files.visible, str(error).removeprefix(f"{files.visible}: "))

    taken: Counter[str] = Counter()
    pairs = [entry for entry in found if explain_into and isinstance(entry, PairFiles)]
    inputs = {half.resolve() for files in pairs for half in (files.visible, files.nir) if half}
    for entry in in_parallel(answer, found):
        if isinstance(entry, Problem):
            yield entry
            continue
        path, result, explanations = entry
        for region, explanation in explanations.items():
            assert explain_into is not None
            save_explanation(explanation, path, explain_into, taken, inputs, region)
        yield path, result


def classify_video(
    model: Model, video: Path, explain_into: Path | None = None
) -> Iterator[tuple[Moment, Result] | Problem]:
    """A result for each frame at which the view changes, and then what could not be read."""
    recording, taken = recording_of(PairFiles(video), is_video=True), Counter[str]()
    reading = VideoReading(model, recording, time_lapse_s=None)
    try:
        for moment, pair, result in reading.results():
            if explain_into:
                source = video.with_name(f"{video.stem}_{moment.position_s:.2f}s{video.suffix}")
                for region in result.regions or (None,):
                    explanation = model.explain_pair(pair, region=region)
                    save_explanation(explanation, source, explain_into, taken, region=region)
            yield moment, result
    except InputError as error:
        yield problem_with(recording, error)
    if reading.loss:
        yield Problem(video, reading.loss)


def save_explanation(
    explanation: Explanation,
    source: Path,
    folder: Path,
    taken: Counter[str],
    inputs: Collection[Path] = (),
    region: str | None = None,
) -> None:
    """Write the picture into `folder`, named after the source, its folder and any `region`.

    `taken` counts the names used so far. A number is added rather than use one twice, or replace
    one of the resolved paths in `inputs`.
    """
    from nirscene.offline.reports.explanation import draw_explanation

    parent = source.absolute().parent.name
    ending, caption = (f"_{region}", f", region {region}") if region else ("", "")
    stem = printable(f"{parent}_{source.stem}{ending}")[-_MAX_STEM_CHARACTERS:].replace("\\", "_")
    while True:
        taken[fold_name(stem)] += 1
        repeat = f".{count}" if (count := taken[fold_name(stem)]) > 1 else ""
        path = folder / f"{stem.lstrip('.')}.explained{repeat}.png"
        if path.resolve() not in inputs:
            break
    folder.mkdir(parents=True, exist_ok=True)
    picture = draw_explanation(explanation, printable(f"{parent}/{source.name}{caption}"))
    write_atomically(path, picture)
