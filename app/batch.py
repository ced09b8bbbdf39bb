"""Classify files in order, on all cores, carrying on past those that fail."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from nirscene.offline.images import read_for
from nirscene.offline.pairing import PairFiles, Problem, find_pairs, fold_name, printable
from nirscene.offline.work import in_parallel
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.pipeline.result import Explanation, Result

_MAX_STEM_CHARACTERS = 60


def classify_paths(
    model: Model,
    paths: Iterable[Path],
    *,
    aligned: bool = False,
    bit_depth: int | None = None,
    explain_into: Path | None = None,
) -> Iterator[tuple[Path, Result] | Problem]:
    """For each pair, its visible image and the result, or why there is none."""
    settings = model.settings.model_copy(
        update={"bit_depth": bit_depth or model.settings.bit_depth}
    )

    def answer(files: PairFiles | Problem) -> tuple[Path, Result | Explanation] | Problem:
        if isinstance(files, Problem):
            return files
        try:
            pair = read_for(files if model.needs_nir else PairFiles(files.visible), settings)
            recognise = model.explain_pair if explain_into else model.classify_pair
            return files.visible, recognise(pair, register=not aligned)
        except InputError as error:
            return Problem(files.visible, str(error).removeprefix(f"{files.visible}: "))

    taken: Counter[str] = Counter()
    for entry in in_parallel(answer, find_pairs(paths)):
        if isinstance(entry, Problem):
            yield entry
            continue
        path, found = entry
        if isinstance(found, Explanation):
            assert explain_into is not None
            save_explanation(found, path, explain_into, taken)
            found = found.result
        yield path, found


def save_explanation(
    explanation: Explanation, source: Path, folder: Path, taken: Counter[str]
) -> None:
    """Named after the source and its folder; `taken` counts names, so that none is used twice."""
    from nirscene.offline.reports.explanation import draw_explanation

    parent = source.absolute().parent.name
    stem = printable(f"{parent}_{source.stem}")[-_MAX_STEM_CHARACTERS:].replace("\\", "_")
    taken[fold_name(stem)] += 1
    repeat = f".{count}" if (count := taken[fold_name(stem)]) > 1 else ""
    folder.mkdir(parents=True, exist_ok=True)
    picture = draw_explanation(explanation, printable(f"{parent}/{source.name}"))
    write_atomically(folder / f"{stem.lstrip('.')}.explained{repeat}.png", picture)
