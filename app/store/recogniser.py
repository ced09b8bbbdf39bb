"""A recogniser's folder: its settings, its pairs and its models."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from nirscene.config import read_yaml
from nirscene.device.bands import CapturedPair, Verdict
from nirscene.offline.dataset import Dataset
from nirscene.offline.images import read_pair
from nirscene.offline.pairing import PairFiles
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import InputError, SettingsError
from nirscene.pipeline.settings import Settings, resolve_settings
from nirscene.pipeline.view import fit_within, shrink
from nirscene.store.collection import DATASET, Collection, StoredPair
from nirscene.store.shelf import Shelf

SETTINGS = "settings.yaml"  # as `nirscene train --config` reads it
MIN_REGION_SHARE = 0.03
KEPT_PX = 1024  # the long side of an uploaded example, at most


def checked_settings(values: Mapping[str, Any], source: str = "settings") -> Settings:
    settings = resolve_settings(None, values, source)
    roi = settings.roi
    if roi and min(roi.right - roi.left, roi.bottom - roi.top) < MIN_REGION_SHARE:
        raise SettingsError(f"The region must span {MIN_REGION_SHARE:.0%} of the view each way")
    return settings


class Recogniser:
    def __init__(self, folder: Path) -> None:
        self.name, self.folder = folder.name, folder
        self.collection = Collection(folder)
        self.shelf = Shelf(folder / "models")
        path = folder / SETTINGS
        self._values = read_yaml(path) if path.exists() else {}
        self.settings = checked_settings(self._values, str(path))

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Settings for the next training; the live model keeps its own."""
        with self.collection.lock:
            values = self._values | dict(changes)
            settings = checked_settings(values)
            write_atomically(self.folder / SETTINGS, yaml.safe_dump(values).encode())
            self._values, self.settings = values, settings

    def add_files(self, files: PairFiles, place: str) -> StoredPair:
        """Keep the pixels alone, at a modest size: no EXIF position, and no 12-megapixel PNG."""
        pair = read_pair(files, bit_depth=self.settings.bit_depth, short_side_px=KEPT_PX * 3 // 4)
        if pair.nir is not None:
            halves = _modest(pair.rgb), _modest(pair.nir)
            return self.collection.add(CapturedPair(*halves, Verdict.CANNOT_TELL, (), {}), place)
        if self.settings.bands != "rgb":
            raise InputError(
                f"{files.visible}: no NIR half. Upload NAME_rgb and NAME_nir together, or choose "
                "colour only to teach with ordinary photos"
            )
        return self.collection.add_photo(_modest(pair.rgb), place)

    def dataset(self) -> Dataset:
        """The examples as they are now, so that those added during training do not disturb it."""
        with self.collection.lock:
            examples = self.collection.examples()
        if not examples:
            raise InputError("Add classes and examples first")
        if empty := [repr(label) for label, pairs in examples.items() if not pairs]:
            raise InputError(f"No examples of {', '.join(empty)}: add some, or remove the class")
        labels = tuple(index for index, pairs in enumerate(examples.values()) for _ in pairs)
        files = tuple(pair.files for pairs in examples.values() for pair in pairs)
        if self.settings.bands == "rgb":
            files = tuple(PairFiles(pair.visible) for pair in files)
        elif lone := sum(pair.nir is None for pair in files):
            raise InputError(f"{lone} example(s) have no NIR half: delete them, or use colour only")
        return Dataset(self.folder / DATASET, tuple(examples), files, labels)

    def archive(self) -> Iterator[bytes]:
        """A zip of the examples and settings, a pair at a time, with nothing written to disk."""
        stream = _Stream()
        with zipfile.ZipFile(stream, "w", strict_timestamps=False) as archive:
            archive.writestr(SETTINGS, yaml.safe_dump(self._values))
            for pairs in self.collection.examples().values():
                for pair in pairs:
                    with self.collection.lock:  # no pair is half moved meanwhile
                        for part in pair.parts:
                            archive.write(part, part.relative_to(self.folder))
                    yield stream.drain()
        yield stream.drain()


def _modest(image: Bytes) -> Bytes:
    height, width = image.shape[:2]
    return shrink(image, fit_within(width, height, min(KEPT_PX, max(width, height))))


class _Stream(io.RawIOBase):
    """Cannot seek, which makes zipfile write strictly in order."""

    def __init__(self) -> None:
        self._written = bytearray()

    def write(self, content: Any) -> int:
        self._written += content
        return len(content)

    def drain(self) -> bytes:
        written, self._written = self._written, bytearray()
        return bytes(written)
