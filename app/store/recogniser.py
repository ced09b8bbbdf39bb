"""A recogniser's folder: its settings, its pairs and its models."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml

from nirscene.config import read_text, read_yaml
from nirscene.offline.dataset import Dataset
from nirscene.offline.export.network import best_preset_at_hand
from nirscene.offline.images import read_if_deep, read_pair, with_fourth_band
from nirscene.offline.pairing import PairFiles, printable
from nirscene.offline.region_tables import FRAMES
from nirscene.pipeline.arrays import Bytes
from nirscene.pipeline.atomic import write_atomically
from nirscene.pipeline.errors import InputError, SettingsError
from nirscene.pipeline.model import Model
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.settings import PRESETS, Region, Settings, resolve_settings
from nirscene.pipeline.view import fit_within, shrink
from nirscene.store.binary_sensor import BinarySensor, read_binary_sensor, write_binary_sensor
from nirscene.store.collection import Collection
from nirscene.store.identity import id_from_name
from nirscene.store.names import new_class_name
from nirscene.store.places import DATASET
from nirscene.store.region_frames import kept_frames
from nirscene.store.shelf import MODELS, Shelf
from nirscene.store.stored import StoredPair, halves_of
from nirscene.store.usual_views import USUAL, UsualViews

SETTINGS = "settings.yaml"  # as `nirscene train --config` reads it
CAMERA = "camera.txt"  # the key of its camera. Without the file, it has the main camera
MIN_REGION_SHARE = 0.03
KEPT_PX = 1024  # the long side of an uploaded example, at most


def checked_settings(values: Mapping[str, Any], source: str = "settings") -> Settings:
    settings = resolve_settings(values.get("preset") or best_preset_at_hand(), values, source)
    narrowest = min(
        min(part.right - part.left, part.bottom - part.top) for part in settings.watched
    )
    if round(narrowest, 3) < MIN_REGION_SHARE:
        raise SettingsError(f"The region must span {MIN_REGION_SHARE:.0%} of the view each way")
    if any(not name.strip(".") for name in settings.regions):  # it could not stand in an address
        raise SettingsError("A region's name cannot be only dots")
    return settings


def choices_of(model: Model) -> dict[str, Any]:
    """The preset, bands and regions with which training would make a model like this one."""
    settings = model.settings
    choices = {
        "preset": settings.preset if settings.preset in PRESETS else "scene",
        "bands": "auto" if model.needs_nir else "rgb",
        "roi": settings.roi and settings.roi.model_dump(),
    } | (_as_choice(settings.regions) if settings.regions else {})
    if settings.head == "unusual":
        choices["unusual"] = settings.unusual.model_dump()
    return choices


def _as_choice(regions: Mapping[str, Region]) -> dict[str, Any]:
    return {"regions": {name: box.model_dump() for name, box in regions.items()}}


class Recogniser:
    """Opens the folder. Faults in it are listed in `problems`, and the rest stays usable."""

    def __init__(self, folder: Path, id_: str = "") -> None:
        self.name, self.folder = printable(folder.name), folder
        self.id = id_ or id_from_name(self.name)  # lasts through renames, the trash and backups
        self.camera = read_text(folder / CAMERA).strip() if (folder / CAMERA).exists() else ""
        self.collection = Collection(folder)
        self.shelf = Shelf(folder / MODELS)
        self.binary_sensor = read_binary_sensor(folder)
        self._usual_views = UsualViews()
        self._with_regions = lru_cache(1)(_with_regions)  # the same model until either changes
        self._settings_fault = ""
        try:
            self.values = self._read_settings()  # only those that differ from the preset's
            self.settings = checked_settings(self.values, str(folder / SETTINGS))
        except SettingsError as error:
            model = self.shelf.model
            self.values = choices_of(model) if model else {}
            self.settings = resolve_settings(
                self.values.get("preset") or best_preset_at_hand(), self.values
            )
            used = "the live model's region and options" if model else "the default options"
            cause = str(error).removeprefix(str(folder / SETTINGS)).lstrip(":, ")
            self._settings_fault = (
                f"{SETTINGS} is damaged ({cause}). Training uses {used} until you choose again"
            )

    @property
    def problems(self) -> list[str]:
        """What is wrong in its folder, in sentences that name it."""
        faults = (self._settings_fault, self.shelf.problem, *self.collection.problems)
        return [f"Recogniser {self.name!r}: {fault}" for fault in faults if fault]

    @property
    def has_regions(self) -> bool:
        """Whether it is for many regions, even if it has none yet. Its examples are cut-outs."""
        return bool(self.settings.regions) or (self.folder / FRAMES).is_dir()

    @property
    def finds_unusual(self) -> bool:
        """Whether it reports what is unusual, and so follows its examples without training."""
        return self.settings.head == "unusual" and not self.has_regions

    @property
    def usual_class(self) -> str:
        """If it `finds_unusual`: the class that holds the usual views."""
        taught = [now or name for name, now in self.shelf.classes_now(self.collection).items()]
        return next(iter(taught or self.collection.classes), USUAL)

    @property
    def usual_examples(self) -> list[StoredPair]:
        return self.collection.pairs(f"{DATASET}/{self.usual_class}")

    def class_meant_by(self, label: str) -> str | None:
        """If only the live model has a class `label`: its name now, or the name to add it under."""
        classes_now = self.shelf.classes_now(self.collection)
        is_the_models = label in classes_now and label not in self.collection.classes
        return classes_now[label] or label if is_the_models else None

    def surplus_views(self) -> list[StoredPair]:
        """The views that it learned by itself, and now has too many of."""
        return self._usual_views.surplus(self.usual_examples) if self.live_model else []

    @property
    def live_model(self) -> Model | None:
        """The model on the shelf, with the regions or the usual views as they are now."""
        model, regions = self.shelf.model, self.settings.regions
        if model and model.settings.head == "unusual" and self.finds_unusual:
            options, trained_here = self.settings.unusual, self.shelf.lesson is not None
            return self._usual_views.model(model, options, self.usual_examples, afresh=trained_here)
        if model is None or not self.has_regions:
            return model
        return self._with_regions(model, tuple(regions.items())) if regions else None

    @property
    def out_of_date(self) -> bool:
        """Whether the examples, their labels or the settings differ from the live model's.

        Regions do not count, since the live model follows them.
        """
        model, lesson, examples = self.shelf.model, self.shelf.lesson, self.collection.examples()
        now = {(pair.fingerprint, label) for label, pairs in examples.items() for pair in pairs}
        if model is None or not now:
            return False
        own = self.settings
        if self.finds_unusual:
            return model.settings.roi != own.roi or (model.needs_nir and own.bands == "rgb")
        if lesson:
            taught = {(fingerprint, item.label) for fingerprint, item in lesson.examples.items()}
            # Only what the user chose counts: a release may change a preset's own values.
            chosen = {"preset", "bands", "roi", *self.values} - {"regions"}
            ours = self.settings.model_dump(mode="json", include=chosen)
            return now != taught or _differ(lesson.settings, ours)
        # Of a model from elsewhere, only its settings and the sizes of its classes are known.
        theirs = model.settings
        return (
            model.summary.examples != {label: len(pairs) for label, pairs in examples.items()}
            or (theirs.preset, theirs.roi) != (own.preset, own.roi)
            or (model.needs_nir and own.bands == "rgb")
        )

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Settings for the next training; the live model keeps its own."""
        values, path = self.values | dict(changes), self.folder / SETTINGS
        settings = checked_settings(values)
        if settings.roi and self.has_regions:
            raise SettingsError("Give either 'roi' or 'regions', not both")
        if "regions" in changes:
            (self.folder / FRAMES).mkdir(exist_ok=True)
        if self._settings_fault and path.exists():  # its owner may want to mend it
            path.rename(path.with_name(f"settings.damaged-{secrets.token_hex(4)}.yaml"))
        write_atomically(path, yaml.safe_dump(values, sort_keys=False).encode())
        self.values, self.settings, self._settings_fault = values, settings, ""

    def set_regions(self, regions: Mapping[str, Region]) -> None:
        if not self.has_regions:
            raise InputError(f"{self.name!r} was not made for many regions")
        self.configure(_as_choice(checked_settings(_as_choice(regions)).regions))

    def set_binary_sensor(self, sensor: BinarySensor | None) -> None:
        write_binary_sensor(self.folder, sensor)
        self.binary_sensor = sensor

    def rename_class(self, label: str, name: str) -> None:
        label = self.collection.class_name(label)
        name = new_class_name(name, set(self.collection.classes) - {label})
        if (sensor := self.binary_sensor) and sensor.on == label:  # first: it then knows both names
            self.set_binary_sensor(sensor.renamed(name))
        self.collection.rename_class(label, name)

    def move_folder(self, target: Path) -> None:
        """Give it another name or place. Work that is under way, such as an upload, carries on."""
        self.collection.move_folder(target, self.id)
        self.shelf.moved_to(target / MODELS)
        self.name, self.folder = printable(target.name), target

    def move_to_camera(self, key: str) -> None:
        if key:
            write_atomically(self.folder / CAMERA, f"{key}\n".encode())
        else:
            (self.folder / CAMERA).unlink(missing_ok=True)
        self.camera = key

    def add_files(
        self,
        files: PairFiles,
        place: str,
        notes: Mapping[str, Any] | None = None,
        camera_has_nir: bool = True,
    ) -> StoredPair:
        """Add a pair from picture files, shrunk to `KEPT_PX` and without its EXIF data."""
        pair = _as_kept(files)
        if pair.nir is None and camera_has_nir and self.settings.bands != "rgb":
            raise InputError(
                f"{files.visible}: no NIR half. Upload NAME_rgb and NAME_nir together, or choose "
                "colour only to teach with ordinary photos"
            )
        # Examples copied in by hand are still in the form in which they came.
        self.collection.refuse_duplicate([half.read_bytes() for half in halves_of(files)])
        return self.collection.add(pair, place, notes, unique=True)

    def dataset(self, camera_has_nir: bool = True) -> tuple[Dataset, list[StoredPair]]:
        """The examples as they are now, and the stored pair behind each of the dataset's files."""
        examples = self.collection.scanned_examples()
        if not examples:
            raise InputError("Add classes and examples first")
        if empty := [repr(label) for label, pairs in examples.items() if not pairs]:
            raise InputError(f"No examples of {', '.join(empty)}: add some, or remove the class")
        labels = tuple(index for index, pairs in enumerate(examples.values()) for _ in pairs)
        stored = [pair for pairs in examples.values() for pair in pairs]
        files = tuple(with_fourth_band(pair.files) for pair in stored)
        lone = sum(pair.nir is None for pair in files)
        if self.settings.bands == "rgb" or not camera_has_nir:
            files = tuple(PairFiles(pair.visible) for pair in files)
        elif 0 < lone < len(files):
            raise InputError(f"{lone} example(s) have no NIR half: delete them, or use colour only")
        dataset = Dataset(self.folder / DATASET, tuple(examples), files, labels)
        if not self.has_regions:
            return dataset, stored
        if not self.settings.regions:
            raise InputError("Draw a region first")
        frames = (f if dataset.has_nir else PairFiles(f.visible) for f in kept_frames(self.folder))
        return replace(dataset, regions=self.settings.regions, frames=tuple(frames)), stored

    def _read_settings(self) -> dict[str, Any]:
        path = self.folder / SETTINGS
        if not path.exists():
            return choices_of(self.shelf.model) if self.shelf.model else {}
        values = read_yaml(path)
        if not values and b"{}" not in path.read_bytes():  # a power cut can leave a file empty
            raise SettingsError("it is empty")
        return values


def _with_regions(model: Model, regions: tuple[tuple[str, Region], ...]) -> Model:
    return model.with_regions(dict(regions))


def _differ(theirs: Any, ours: Any) -> bool:
    """Compare settings by the keys that both have: releases add and drop some."""
    if isinstance(theirs, dict) and isinstance(ours, dict):
        return any(_differ(theirs[key], ours[key]) for key in theirs.keys() & ours.keys())
    return bool(theirs != ours)


def _as_kept(files: PairFiles) -> Pair:
    """The pair, shrunk. 16-bit halves keep their values: only a dataset shows their real depth."""
    pair = read_pair(files, short_side_px=KEPT_PX * 3 // 4)
    halves = [pair.rgb, pair.nir]
    for index, path in enumerate(halves_of(files)):
        if deep := read_if_deep(path):
            halves[index] = deep.pixels
            if files.nir is None and pair.nir is not None:
                halves[1] = deep.fourth_band
    rgb, *nir = (_modest(half) for half in halves if half is not None)
    return Pair(rgb, nir[0] if nir else None)


def _modest(image: Bytes) -> Bytes:
    height, width = image.shape[:2]
    return shrink(image, fit_within(width, height, min(KEPT_PX, max(width, height))))
