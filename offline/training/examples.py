"""A dataset's pairs, read, checked and registered once."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from nirscene.offline.dataset import Dataset, refuse
from nirscene.offline.depth import settle_depths
from nirscene.offline.images import naming, read_for
from nirscene.offline.pairing import PairFiles
from nirscene.offline.work import Progress, in_parallel, no_progress
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.assembly import register_pair
from nirscene.pipeline.describer import view_for
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.light import Light, measure_light
from nirscene.pipeline.manifest import ReaderName
from nirscene.pipeline.reader import settings_of, shown_to
from nirscene.pipeline.settings import Settings
from nirscene.pipeline.steadying import Pose
from nirscene.pipeline.view import View

_KEPT_VIEW_BYTES = 300 << 20  # past this, views are read again when needed
_THUMBNAIL_PX = 8


@dataclass(frozen=True)
class Example:
    """One labelled pair, with what training needs to know of it."""

    files: PairFiles
    label: int
    matrix: Floats | None  # (2, 3) visible pixel -> NIR pixel; None if there is no fit
    thumbnail: Floats  # (8, 8, bands), 0..1
    digest: bytes  # of the pixels that training sees
    light: Light
    same_scene: bool  # False if its two halves do not belong together
    view: View | None  # None if it was dropped to save memory
    pose: Pose | None = None  # set once the examples are known to show one view


@dataclass(frozen=True)
class Examples:
    """The examples that a model, or one of its readers, is trained on."""

    classes: tuple[str, ...]
    settings: Settings
    items: tuple[Example, ...]
    notes: tuple[str, ...] = ()  # what reading the dataset passed over, and why
    reader: ReaderName = "all"  # `view` gives the bands that this reader sees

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
        view = item.view or view_for(
            read_for(item.files, self.settings), item.matrix, self.settings, item.pose
        )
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
    settings = settle_depths(dataset.files, settings)

    def load(index: int) -> Example | InputError:
        try:
            return _load(dataset.files[index], dataset.labels[index], settings, aligned)
        except InputError as error:
            return error

    items, faults, kept_bytes = [], [], 0
    for item in in_parallel(load, range(len(dataset.files)), "Reading", progress):
        if isinstance(item, InputError):
            faults.append(str(item))
            continue
        kept_bytes += item.view.rgb.nbytes * 4 // 3 if item.view else 0
        items.append(item if kept_bytes <= _KEPT_VIEW_BYTES else replace(item, view=None))
    refuse(faults + _filed_twice(items))
    return Examples(dataset.classes, settings, tuple(items), dataset.notes)


def _load(files: PairFiles, label: int, settings: Settings, aligned: bool) -> Example:
    pair = read_for(files, settings)
    alignment = None if aligned or pair.nir is None else register_pair(settings, pair)
    matrix = alignment.matrix if alignment else None
    with naming(files.visible):
        view = view_for(pair, matrix, settings)
    stack = view.rgb if view.nir is None else np.dstack([view.rgb, view.nir])
    thumbnail = cv2.resize(stack, (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    digest = hashlib.sha256(stack.tobytes()).digest()
    light, same_scene = measure_light(view), alignment is None or alignment.same_scene
    return Example(
        files, label, matrix, thumbnail / np.float32(255), digest, light, same_scene, view
    )


def _filed_twice(items: list[Example]) -> list[str]:
    first_with: dict[bytes, Example] = {}
    return [
        f"{item.files.visible}: the same picture as {first.files.visible}, in another class"
        for item in items
        if (first := first_with.setdefault(item.digest, item)).label != item.label
    ]
