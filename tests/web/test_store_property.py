"""Whatever is done to the store, each picture ever added is still there beside its own partner."""

import shutil
import tempfile
import unicodedata
from contextlib import suppress
from itertools import count
from pathlib import Path

import cv2
import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from nirscene.offline.images import encode_image
from nirscene.pipeline.pair import Pair
from nirscene.store.archive import zip_stream
from nirscene.store.backup import backup_members
from nirscene.store.disk import scratch_folder
from nirscene.store.errors import ConflictError
from nirscene.store.folder import DataFolder
from nirscene.store.restoring import restore
from nirscene.store.trash import DAY_S, KEPT_S
from nirscene.store.unpacking import unpack

# The colour and NIR file of pair {n} in class {c}, in each layout that docs/datasets.md gives.
IN_A_CLASS = [
    ("{c}/{n}_rgb.png", "{c}/{n}_nir.png"),
    ("{c}/a{n}_RGB.png", "{c}/a{n}_ir.png"),
    ("{c}/b{n}.png", "{c}/b{n}_nir.png"),
    ("{c}/rgb_c{n}.png", "{c}/nir_c{n}.png"),
    ("{c}/site_{n}.png", "{c}/site_IR_{n}.png"),
    ("{c}/x{n}_D.png", "{c}/x{n}_MS_NIR.png"),
    ("{c}/rgb/{n}.png", "{c}/nir/{n}.png"),
    ("{c}/rgb/d{n}_rgb.png", "{c}/nir/d{n}_nir.png"),
    ("{c}/monday/{n}_rgb.png", "{c}/monday/{n}_nir.png"),
    ("{c}/photos/{n}.png", None),
]
ABOVE_THE_CLASSES = [
    [("rgb/{c}/{n}.png", "nir/{c}/{n}.png")],
    [(f"{part}/{{c}}/{{n}}_rgb.png", f"{part}/{{c}}/{{n}}_nir.png") for part in ("train", "test")],
    [(f"{p}/rgb/{{c}}/{{n}}.png", f"{p}/nir/{{c}}/{{n}}.png") for p in ("train", "valid")],
]
labels = st.sampled_from(["open", "shut", "Küche"])
picks = st.lists(st.integers(0, 99), min_size=1, max_size=3)


def picture(number, with_nir=True):
    """Both halves spell the number."""
    nir = np.full((2, 2), number, np.uint8)
    return Pair(np.dstack([nir, nir, 0 * nir]), nir if with_nir else None)


def number_in(path):
    return int(cv2.imread(str(path))[0, 0, 1])


class Store(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.top = Path(tempfile.mkdtemp())
        self.numbers = count(1)
        self.places, self.plain = {}, set()  # the place of every picture, and those without NIR
        self.origins, self.ages_s = {}, {}  # of those in the trash
        self.origin_ids = {}  # of the classes that those in the trash came from
        self.unseen = set()  # copied in since the store last looked
        self.folder = DataFolder(self.top / "0")
        self.name = self.folder.create("garden").name

    def teardown(self):
        try:
            self.restart()
            self.every_picture_is_in_its_place_beside_its_partner()
        finally:
            shutil.rmtree(self.top)

    @property
    def pairs(self):
        return self.folder.get(self.name).collection

    def listed(self):
        found = [pair for place in self.pairs.sizes() for pair in self.pairs.pairs(place)]
        return sorted(((number_in(pair.files.visible), pair) for pair in found), key=lambda x: x[0])

    def picked(self, picks, place=None):
        listed = [entry for entry in self.listed() if place in (None, entry[1].place)]
        return dict(listed[pick % len(listed)] for pick in picks) if listed else {}

    def place(self, name):
        return name if name in ("inbox", "trash") else f"dataset/{self.pairs.ensure_class(name)}"

    def class_id(self, place):
        return self.pairs.class_ids.get(place.removeprefix("dataset/"))

    def moved(self, number, place, class_id=None):
        if place == "trash" != self.places[number]:
            self.origin_ids[number] = class_id or self.class_id(self.places[number])
            self.origins[number], self.ages_s[number] = self.places[number], 0
        self.places[number] = place

    def write(self, layout, label, folder_name):
        """Under the lowest name that is free there, so that names clash between classes."""
        dataset = self.pairs.root / "dataset"
        for n in count():
            paths = [dataset / name.format(c=folder_name, n=n) for name in layout if name]
            if not any(path.exists() for path in paths):
                break
        pair = picture(number := next(self.numbers))
        for path, half in zip(paths, (pair.rgb, pair.nir), strict=False):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encode_image(half))
        self.places[number] = f"dataset/{label}"
        self.plain |= {number} if len(paths) == 1 else set()
        self.unseen.add(number)

    @initialize(layouts=st.lists(st.sampled_from(IN_A_CLASS), min_size=2, max_size=4))
    def start_with(self, layouts):
        for layout in layouts:
            for label in ("open", "shut"):
                self.write(layout, label, label)
        self.restart()

    @rule(name=labels | st.just("inbox"), with_nir=st.booleans())
    def add(self, name, with_nir):
        self.pairs.add(picture(number := next(self.numbers), with_nir), self.place(name))
        self.places[number] = self.place(name)
        self.plain |= set() if with_nir else {number}

    @rule(layout=st.sampled_from(IN_A_CLASS), label=labels)
    def copy_in_while_running(self, layout, label):
        homes = (self.pairs.root / "dataset").iterdir()
        names = {unicodedata.normalize("NFC", home.name): home.name for home in homes}
        self.write(layout, label, names.get(label, label))

    @rule(layouts=st.sampled_from([*ABOVE_THE_CLASSES, IN_A_CLASS[:1]]), label=labels)
    def copy_in_from_a_mac_and_restart(self, layouts, label):
        for layout in layouts:
            self.write(layout, label, unicodedata.normalize("NFD", label))
        self.restart()

    @rule(
        picks=picks, name=labels | st.sampled_from(["inbox", "trash", "trash"]), undo=st.booleans()
    )
    def move(self, picks, name, undo):
        place, chosen = self.place(name), self.picked(picks)
        moves = self.pairs.move({pair.id: place for pair in chosen.values()})
        for number in chosen:
            self.moved(number, place)
        if undo:
            self.pairs.move(moves)
            for number, pair in chosen.items():
                self.moved(number, pair.place)

    @rule(picks=picks)
    def restore_from_the_trash(self, picks):
        chosen = self.picked(picks, "trash")
        self.pairs.restore(pair.id for pair in chosen.values())
        self.places |= {number: self.origins[number] for number in chosen}

    @rule(picks=picks, place=st.sampled_from(["inbox", "trash"]))
    def erase(self, picks, place):
        chosen = self.picked(picks, place)
        self.pairs.erase([pair.id for pair in chosen.values()], place)
        self.places = {number: p for number, p in self.places.items() if number not in chosen}

    @precondition(lambda self: "trash" in self.places.values())
    @rule(days=st.sampled_from([1, 16]))
    def wait(self, days):
        self.folder.age_trash(days * DAY_S)
        for number in [number for number, place in self.places.items() if place == "trash"]:
            self.ages_s[number] += days * DAY_S
            if self.ages_s[number] > KEPT_S:
                del self.places[number]

    @rule(label=labels)
    def remove_class(self, label):
        class_id = self.class_id(place := self.place(label))
        self.origin_ids |= {n: class_id for n, origin in self.origins.items() if origin == place}
        self.pairs.remove_class(label)
        for number in [number for number in self.places if self.places[number] == place]:
            self.moved(number, "trash", class_id)
        self.unseen.clear()

    @rule(label=labels, name=labels)
    def rename_class(self, label, name):
        old = self.place(label)
        with suppress(ConflictError):
            self.pairs.rename_class(label, name)
            new = f"dataset/{name}"
            self.places |= {n: new for n, place in self.places.items() if place == old}
            self.origins |= {n: new for n, i in self.origin_ids.items() if i == self.class_id(new)}

    @rule(name=st.sampled_from(["garden", "gate"]))
    def rename_recogniser(self, name):
        self.name = self.folder.rename(self.name, name).name

    @rule()
    def delete_and_restore_recogniser(self):
        self.folder.delete(self.name)
        self.restart()
        self.folder.restore(*self.folder.deleted())

    @rule(onto_a_new_card=st.booleans())
    def back_up_and_restore(self, onto_a_new_card):
        data, archive = self.folder.path, self.top / "backup.zip"
        members = backup_members(data, data / "rig.yaml", with_secrets=False)
        archive.write_bytes(b"".join(zip_stream(members)))
        data = Path(tempfile.mkdtemp(dir=self.top)) if onto_a_new_card else data
        with scratch_folder(data) as unpacked:
            unpack(archive, unpacked)
            restore(unpacked, data, data / "rig.yaml")
        self.folder = DataFolder(data)

    @rule()
    def restart(self):
        self.folder = DataFolder(self.folder.path)
        self.unseen.clear()

    @invariant()
    def every_picture_is_in_its_place_beside_its_partner(self):
        listed = self.listed()
        unseen = self.unseen - dict(listed).keys()
        assert [(number, pair.place) for number, pair in listed] == sorted(
            entry for entry in self.places.items() if entry[0] not in unseen
        )
        for number, pair in listed:
            assert (pair.files.nir and number_in(pair.files.nir)) == (
                None if number in self.plain else number
            )
        files = len(list(self.pairs.root.rglob("*.png")))
        assert files == sum(1 if number in self.plain else 2 for number in self.places)
        assert not self.folder.get(self.name).problems


TestStore = Store.TestCase
TestStore.settings = settings(max_examples=15, stateful_step_count=25)
