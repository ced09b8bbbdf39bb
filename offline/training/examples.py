"""A dataset's pairs, read, checked and registered once."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from nirscene.offline.dataset import Dataset, refuse
from nirscene.offline.depth import settle_depths
from nirscene.offline.images import naming, read_for
from nirscene.offline.pairing import PairFiles, printable
from nirscene.offline.region_tables import FRAMES, LABELS, REGIONS
from nirscene.offline.work import Progress, in_parallel, no_progress
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.assembly import register_pair
from nirscene.pipeline.describer import view_for
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.framing import narrowed
from nirscene.pipeline.light import Light, measure_light
from nirscene.pipeline.manifest import ReaderName
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.reader import settings_of, shown_to
from nirscene.pipeline.registration import Alignment
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.steadying import Pose
from nirscene.pipeline.view import View

_KEPT_VIEW_BYTES = 300 << 20  # past this, views are read again when needed
_THUMBNAIL_PX = 8
_MOST_FRAMES = 48  # unlabelled ones, to steady by
_REGION_SIDE_PX = 128


class Frame(NamedTuple):
    """A whole picture that shows how the camera points."""

    files: PairFiles
    matrix: Floats | None  # as in `Example`
    label: int = 0  # the class of the whole picture; with regions all frames count as one class


@dataclass(frozen=True)
class Example:
    """One labelled pair, or region of a pair, with what training needs to know of it."""

    files: PairFiles
    label: int
    matrix: Floats | None  # (2, 3) visible pixel -> NIR pixel; None if there is no fit
    thumbnail: Floats  # (8, 8, bands), 0..1
    digest: bytes  # of the pixels that training sees
    light: Light
    same_scene: bool  # False if its two halves do not belong together
    view: View | None  # None if it was dropped to save memory
    pose: Pose | None = None  # set once the examples are known to show one view
    region: str | None = None  # its name in the settings; None if the example is the whole pair

    @property
    def name(self) -> str:
        """What to call it in a model, which gets shared: no folder is named."""
        return _called(printable(self.files.visible.name), self.region)

    def view_in(self, pair: Pair, settings: Settings) -> View:
        """Its view, cut afresh from the `pair` in its files."""
        return view_for(pair, self.matrix, narrowed(settings, self.region), self.pose)


@dataclass(frozen=True)
class Examples:
    """The examples that a model, or one of its readers, is trained on."""

    classes: tuple[str, ...]
    settings: Settings
    items: tuple[Example, ...]
    notes: tuple[str, ...] = ()  # what reading the dataset passed over, and why
    reader: ReaderName = "all"  # `view` gives the bands that this reader sees
    frames: tuple[Frame, ...] = ()  # as in `Dataset`
    unlabelled: tuple[View, ...] = ()  # whose classes training may guess; with all their bands

    def __len__(self) -> int:
        return len(self.items)

    @property
    def labels(self) -> Indices:
        return np.array([item.label for item in self.items])

    @property
    def has_nir(self) -> bool:
        return self.reader == "all" and self.items[0].files.nir is not None

    def view(self, index: int) -> View:
        item = self.items[index]
        view = item.view or item.view_in(read_for(item.files, self.settings), self.settings)
        return shown_to(self.reader, view)

    def shown_to(self, reader: ReaderName) -> "Examples":
        """The same examples as one of a model's readers sees them."""
        return replace(self, reader=reader, settings=settings_of(reader, self.settings))

    def subset(self, indices: Iterable[int]) -> "Examples":
        return replace(self, items=tuple(self.items[index] for index in indices))


def load_examples(
    dataset: Dataset, settings: Settings, *, aligned: bool = False, progress: Progress = no_progress
) -> Examples:
    """Read and register every pair.

    One `InputError` names every unreadable file and every picture filed under two classes.
    """
    settings = settle_depths([*dataset.by_picture(), *dataset.frames], settings)
    if dataset.regions:
        settings = _for_regions(dataset, settings)
    elif settings.regions:  # a class folder cannot say which regions of a frame show that class
        raise InputError(f"{dataset.root}: 'regions' needs {REGIONS}, {LABELS} and {FRAMES}/ here")

    def load(picture: tuple[PairFiles, list[int]]) -> dict[int, Example] | InputError:
        try:
            return _load(dataset, *picture, settings, aligned)
        except InputError as error:
            return error

    loaded, faults, kept_bytes = {}, [], 0
    for found in in_parallel(load, list(dataset.by_picture().items()), "Reading", progress):
        if isinstance(found, InputError):
            faults.append(str(found))
            continue
        for index, item in found.items():
            kept_bytes += item.view.rgb.nbytes * 4 // 3 if item.view else 0
            loaded[index] = item if kept_bytes <= _KEPT_VIEW_BYTES else replace(item, view=None)
    items = [loaded[index] for index in sorted(loaded)]
    refuse(faults + _filed_twice(items))

    def register(files: PairFiles) -> Frame:
        alignment = _alignment(read_for(files, settings), settings, aligned)
        return Frame(files, alignment.matrix if alignment else None)

    frames = tuple(map(register, dataset.frames[-_MOST_FRAMES:]))
    return Examples(dataset.classes, settings, tuple(items), dataset.notes, frames=frames)


def _for_regions(dataset: Dataset, settings: Settings) -> Settings:
    """The settings with the dataset's regions, and a smaller view unless its size was chosen."""
    values = settings.model_dump(exclude_unset=True)
    for section in ("dense", "network"):
        values[section] = {"side_px": _REGION_SIDE_PX} | values.get(section, {})
    return Settings.parse(values | {"regions": {**dataset.regions, **settings.regions}})


def _alignment(pair: Pair, settings: Settings, aligned: bool) -> Alignment | None:
    return None if aligned or pair.nir is None else register_pair(settings, pair)


def _load(
    dataset: Dataset, files: PairFiles, indices: list[int], settings: Settings, aligned: bool
) -> dict[int, Example]:
    """The examples with those indices, which are all in the picture in `files`."""
    pair = read_for(files, settings)
    is_cut_out = bool(settings.regions) and dataset.region_of(indices[0]) is None
    alignment = _alignment(pair, settings, aligned or is_cut_out)
    matrix, same_scene = (alignment.matrix, alignment.same_scene) if alignment else (None, True)
    examples = {}
    for index in indices:
        label, region = dataset.labels[index], dataset.region_of(index)
        with naming(_called(str(files.visible), region)):
            view = view_for(pair, matrix, narrowed(settings, region))
        stack = view.rgb if view.nir is None else np.dstack([view.rgb, view.nir])
        small = cv2.resize(stack, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
        thumbnail, digest = small / np.float32(255), hashlib.sha256(stack.tobytes()).digest()
        light = measure_light(view)
        examples[index] = Example(
            files, label, matrix, thumbnail, digest, light, same_scene, view, region=region
        )
    return examples


def _called(file: str, region: str | None) -> str:
    return file if region is None else f"{file}, region {region}"


def _filed_twice(items: list[Example]) -> list[str]:
    first_with: dict[bytes, Example] = {}
    return [
        f"{_called(str(item.files.visible), item.region)}: the same picture as "
        f"{_called(str(first.files.visible), first.region)}, in another class"
        for item in items
        if (first := first_with.setdefault(item.digest, item)).label != item.label
    ]
