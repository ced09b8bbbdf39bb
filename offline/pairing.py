"""Find which image files belong together, from their names alone."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".webp", ".bmp"})
# Pictures that we cannot decode: passing over them in silence would lose examples.
_FOREIGN_SUFFIXES = frozenset({".heic", ".heif", ".avif", ".jxl"})
BAND_WORDS = {"rgb": "visible", "vis": "visible", "visible": "visible", "nir": "nir", "ir": "nir"}
# Also the marks that a file manager adds to a copy: "a_rgb (2)", "a_nir copy".
_BAND_SUFFIX = re.compile(
    rf"(?:(.*)[-_ .])?({'|'.join(BAND_WORDS)})((?: ?\(\d+\)|(?: -)? copy(?: \d+)?)*)", re.S
)
_SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir"})


@dataclass(frozen=True, order=True)
class PairFiles:
    visible: Path
    nir: Path | None = None


@dataclass(frozen=True)
class Problem:
    """A path that gives no pair, and why."""

    path: Path
    cause: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def find_pairs(paths: Iterable[Path]) -> list[PairFiles | Problem]:
    """Each pair that `paths` name, once. Folders are searched; one half finds the other."""
    finder = _Finder()
    found: dict[PairFiles | Problem, None] = {}
    for path in paths:
        if path.is_dir():
            entries = [
                file if isinstance(file, Problem) else finder.pair_of(file) for file in _walk(path)
            ]
            found.update(dict.fromkeys(entries or [Problem(path, "no images in this folder")]))
        elif path.is_file():
            found[finder.pair_of(path)] = None
        else:
            found[Problem(path, "no such file or folder")] = None
    return list(found)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def printable(name: str) -> str:
    """A file name as valid text: one copied from an old disk may not be UTF-8."""
    return unicodedata.normalize("NFC", name.encode(errors="backslashreplace").decode())


def fold_name(name: str) -> str:
    """What two spellings of a name share, whichever file system or camera wrote them."""
    return unicodedata.normalize("NFC", name).casefold()


def split_band(stem: str) -> tuple[str, str | None]:
    """A file stem's id and band: 'Pond_RGB' is ('pond', 'visible')."""
    match = _BAND_SUFFIX.fullmatch(fold_name(stem))
    return ((match[1] or "") + match[3], BAND_WORDS[match[2]]) if match else (fold_name(stem), None)


def _is_image(path: Path) -> bool:
    return not is_hidden(path.name) and path.suffix.lower() in IMAGE_SUFFIXES | _FOREIGN_SUFFIXES


def _walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path | Problem]:
    real = folder.resolve()
    if real in above:  # a link back to a folder that contains it
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        yield Problem(folder, str(error.strerror))
        return
    for entry in entries:
        if entry.is_dir() and not is_hidden(entry.name):
            yield from _walk(entry, above | {real})
        elif _is_image(entry):
            yield entry if entry.is_file() else Problem(entry, "a broken link, or not a file")


class _Finder:
    """Lists each folder once, however many of its files are asked about."""

    def __init__(self) -> None:
        self._by_id = cache(_images_by_id)
        self._parallel = cache(_parallel_folders)

    def pair_of(self, file: Path) -> PairFiles | Problem:
        if file.suffix.lower() in _FOREIGN_SUFFIXES:
            return Problem(file, "this format cannot be read; export it as JPEG or PNG")
        identity = split_band(file.stem)[0]
        halves: dict[str | None, list[Path]] = {"visible": [], "nir": [], None: []}
        for folder, folder_band in self._parallel(file.parent):
            for half in self._by_id(folder).get(identity, []):
                halves[split_band(half.stem)[1] or folder_band].append(half)
        # A plain name is the visible half of its `_nir` file, unless a marked one exists.
        visible, nir = halves["visible"] or halves[None], halves["nir"]
        if not nir or os.path.normpath(file) not in map(os.path.normpath, visible + nir):
            return PairFiles(file)
        if not visible:
            return Problem(file, "this NIR image has no visible partner (such as NAME_rgb.jpg)")
        if len(visible) > 1 or len(nir) > 1:
            names = ", ".join(os.path.relpath(half, visible[0].parent) for half in visible + nir)
            return Problem(visible[0], f"cannot tell which of these make the pair: {names}")
        return PairFiles(visible[0], nir[0])


def _images_by_id(folder: Path) -> dict[str, list[Path]]:
    images = defaultdict(list)
    for path in sorted(folder.glob("*")):
        if _is_image(path) and path.suffix.lower() in IMAGE_SUFFIXES:
            images[split_band(path.stem)[0]].append(path)
    return images


def _parallel_folders(folder: Path) -> list[tuple[Path, str | None]]:
    """The folder; or, in parallel `rgb/` and `nir/` trees, its place in each, with their bands."""
    whole = Path(os.path.abspath(folder))  # noqa: PTH100 (resolve() would follow links)
    for ancestor in (whole, *whole.parents):
        siblings = sorted(ancestor.parent.glob("*/")) if _band_of(ancestor) else []
        if {_band_of(sibling) for sibling in siblings} >= {"visible", "nir"}:
            below = whole.relative_to(ancestor)
            steps = {
                os.path.relpath(s / below, whole): _band_of(s) for s in siblings if _band_of(s)
            }
            return [(Path(os.path.normpath(folder / step)), band) for step, band in steps.items()]
    return [(folder, None)]


def _band_of(folder: Path) -> str | None:
    return BAND_WORDS.get(fold_name(folder.name))
