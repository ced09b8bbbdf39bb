"""The two tables of a dataset for regions: where the regions are, and what each frame shows.

car-park/
  regions.csv    region,left,top,right,bottom
  labels.csv     frame,A1,A2,...   with a class, or nothing, in each cell
  frames/        whole frames
  cut-outs/      optional: a folder for each class, of pictures that each show one region
"""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from nirscene.offline.band_names import fold_name, split_band
from nirscene.offline.pairing import PairFiles, Problem
from nirscene.pipeline.errors import InputError, SettingsError
from nirscene.pipeline.settings import Region, Settings

REGIONS, LABELS, FRAMES, CUT_OUTS = "regions.csv", "labels.csv", "frames", "cut-outs"
SIDES = "left", "top", "right", "bottom"
_MAX_TABLE_BYTES = 1 << 25
_TEXT_MARK = re.compile(r"^'(?=[=+\-@])")


class Labelled(NamedTuple):
    """One example: a class's name, and the picture, or the region of it, that shows the class."""

    name: str
    files: PairFiles
    region: str | None = None


def is_for_regions(root: Path, parts: Iterable[Path]) -> bool:
    """Whether the dataset has the layout above. `parts` is `[root]`, or its `train/` or `test/`."""
    return any(
        ((part / FRAMES).is_dir() and (part / LABELS).exists())
        or ((part / CUT_OUTS).is_dir() and (root / REGIONS).exists())
        for part in parts
    )


def read_regions(path: Path) -> dict[str, Region]:
    """The regions in a table. Its first column has their names, whatever its heading."""
    (_, header), *rows = _read_table(path)
    columns = [fold_name(heading) for heading in header]
    if not set(SIDES) <= set(columns[1:]) or not rows:
        raise InputError(f"{path}: expected the line region,{','.join(SIDES)}, then one a region")
    boxes = {}
    for line, row in rows:
        if row[0] in boxes:
            raise InputError(f"{path}, line {line}: two regions are called {row[0]!r}")
        boxes[row[0]] = {side: row[columns.index(side, 1)].replace(",", ".") for side in SIDES}
    try:
        return Settings.parse({"regions": boxes}, str(path)).regions
    except SettingsError as error:
        in_pixels = "less than or equal to 1" in str(error)
        hint = "; give the sides as fractions of the frame, not in pixels" * in_pixels
        raise InputError(f"{str(error).split('; ')[0]}{hint}") from None


def read_labels(
    path: Path, frames: Sequence[PairFiles], regions: Collection[str]
) -> list[Labelled | Problem]:
    """An entry for each filled cell of the table. Its first column names one of `frames`."""
    (_, header), *rows = _read_table(path)
    spelling = {fold_name(name): name for name in regions}
    columns = {n: spelling.get(fold_name(title)) for n, title in enumerate(header) if n}
    for number, region in columns.items():
        if region is None and any(row[number] for _, row in rows):
            raise InputError(
                f"{path}: the column {header[number]!r} is not a region in {REGIONS}; the first "
                "line must be 'frame', and then the names of regions"
            )
    by_name, lines = _by_any_name(frames, path.parent), dict[tuple[PairFiles, str], int]()
    found: list[Labelled | Problem] = []
    for line, row in rows:
        named = by_name.get(fold_name(row[0]).replace("\\", "/"), set())
        if len(named) != 1:
            cause = "several frames are" if named else f"nothing in {FRAMES}/ is"
            found.append(Problem(path, f"line {line}: {cause} called {row[0]!r}"))
            continue
        [files] = named
        for number, region in columns.items():
            if region and row[number]:
                if (files, region) in lines:
                    cause = f"region {region!r} is labelled on line {lines[files, region]} too"
                    found.append(Problem(path, f"line {line}: {cause}"))
                lines[files, region] = line
                found.append(Labelled(row[number], files, region))
    return found


def _by_any_name(frames: Sequence[PairFiles], folder: Path) -> dict[str, set[PairFiles]]:
    """The frames by each way of naming one: with or without its folders, suffix and band."""
    found = defaultdict(set)
    for files in frames:
        path = files.visible
        below = path.relative_to(folder).as_posix()
        names = below, below.removeprefix(f"{FRAMES}/"), path.name, path.stem
        for name in (*names, split_band(path.stem).identity):
            found[fold_name(name)].add(files)
    return found


def _read_table(path: Path) -> list[tuple[int, list[str]]]:
    """The line number and cells of each row that holds anything, padded to one length.

    Spreadsheets save with commas, semicolons or tabs, and in UTF-8 or UTF-16. A name such as -1
    may have an apostrophe in front, which keeps a spreadsheet from taking it for a formula.
    """
    try:
        if path.stat().st_size > _MAX_TABLE_BYTES:
            raise InputError(f"{path}: a table holds at most {_MAX_TABLE_BYTES >> 20} MB")
        content = path.read_bytes()
        text = content.decode(json.detect_encoding(content))
        delimiter = max(",;\t", key=text.lstrip().partition("\n")[0].count)
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        rows = [(reader.line_num, [_TEXT_MARK.sub("", c).strip() for c in row]) for row in reader]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (UnicodeDecodeError, csv.Error):
        raise InputError(f"{path}: not a table that can be read; save it as CSV in UTF-8") from None
    if not (rows := [(line, row) for line, row in rows if any(row)]):
        raise InputError(f"{path}: the table is empty")
    width = max(len(row) for _, row in rows)
    return [(line, row + [""] * (width - len(row))) for line, row in rows]
