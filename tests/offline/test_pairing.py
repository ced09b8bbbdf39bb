"""Which files make a pair, and which folders make a dataset."""

import os
import re
import tempfile
import unicodedata
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nirscene import InputError
from nirscene.offline.dataset import check_class_name, read_dataset
from nirscene.offline.pairing import PairFiles, Problem, find_pairs

CLUTTER = [".DS_Store", "._a_rgb.jpg", "Thumbs.db", "notes.txt", "__MACOSX/a_rgb.jpg", "a.json"]


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [root / name for name in names]


@pytest.mark.parametrize(
    ("visible", "nir"),
    [
        ("a_rgb.jpg", "a_nir.jpg"),
        ("A_RGB.JPG", "a_Nir.tiff"),
        ("a-rgb.png", "a-nir.webp"),
        ("a_vis.bmp", "a_ir.jpeg"),
        ("a.jpg", "a_nir.jpg"),
        ("rgb.png", "nir.png"),
        ("my pond 2.1 rgb.jpg", "my pond 2.1 nir.jpg"),
        ("a_rgb (2).jpg", "a_nir (2).jpg"),
        ("café_rgb.jpg", unicodedata.normalize("NFD", "café_nir.jpg")),
        ("[x]*_rgb.jpg", "[x]*_nir.jpg"),
        ("rgb/a.jpg", "nir/a.png"),
        ("RGB/day/a_rgb.jpg", "IR/day/a_ir.jpg"),
        ("stair_ir_rgb.jpg", "stair_ir_nir.jpg"),
        ("site_2026_06_01.jpg", "site_IR_2026_06_01.jpg"),
        ("rgb_1.jpg", "nir_1.jpg"),
        ("img_rgb01.jpg", "img_nir01.jpg"),
        ("pondRGB.jpg", "pondNIR.jpg"),
        ("1.jfif", "1_noir.jfif"),
        ("1_rgb.jpg", "1_NoIR.jpg"),
        ("pond.jpg", "pond_noir.jpg"),
        ("pond.jpg", "pond NoIR.jpg"),
        ("pond 1.jpg", "pond 1 noir.jpg"),
        ("pond rgb.jpg", "pond noir.jpg"),
        ("chat noir.jpg", "chat noir infrared.jpg"),
        ("a colour.jpg", "a near-infrared.jpg"),
        ("x_D.JPG", "x_MS_NIR.TIF"),
        ("noir_cam_1.jpg", "noir_cam_IR_1.jpg"),
        ("rgb/rgb_1.jpg", "nir/nir_1.jpg"),
        ("rgb/site_1.jpg", "nir/site_IR_1.jpg"),
        ("colour/1.jpg", "infrared/1.jpg"),
        ("images_rgb/1.jpg", "images_nir/1.jpg"),
    ],
)
def test_either_half_or_their_folder_finds_the_pair(tmp_path, monkeypatch, visible, nir):
    touch(tmp_path, visible, nir, *CLUTTER)
    monkeypatch.chdir(tmp_path)
    for root in (tmp_path, Path()):
        for named in ([root], [root / visible], [root / nir], [root / nir, root]):
            assert find_pairs(named) == [PairFiles(root / visible, root / nir)]


def test_a_name_that_only_ends_like_a_band_is_a_plain_image(tmp_path):
    files = touch(tmp_path, "chair.jpg", "chair.png", "elvis.jpg", "rgb/alone.jpg")
    assert find_pairs([tmp_path]) == [PairFiles(file) for file in files]


@pytest.mark.parametrize(
    "names",
    [
        ["chat noir.jpg", "chat.jpg"],
        ["Chat (2).jpg", "Chat Noir (2).jpg"],
        ["cafe\u0301 noir 1.jpg", "cafe\u0301 vert 1.jpg", "noir et blanc.jpg"],
    ],
)
def test_noir_in_a_phrase_is_only_a_colour(tmp_path, names):
    files = touch(tmp_path / "a", *names)
    dataset = read_dataset(tmp_path)
    assert (dataset.files, dataset.notes) == (tuple(map(PairFiles, files)), ())


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a_nir.jpg"], "no visible partner"),
        (["a_rgb.jpg", "a_rgb.png", "a_nir.jpg"], "a_rgb.jpg, a_rgb.png, a_nir.jpg"),
        (["IMG_1.HEIC"], "export it as JPEG"),
        (["notes.txt"], "no images"),
    ],
)
def test_what_gives_no_pair_is_named(tmp_path, names, cause):
    touch(tmp_path, *names)
    [problem] = find_pairs([tmp_path])
    assert cause in problem.cause


def test_links_are_followed_once_and_broken_ones_named(tmp_path):
    [image] = touch(tmp_path, "a/x.jpg")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    (tmp_path / "gone.jpg").symlink_to("nowhere")
    found, problem = find_pairs([tmp_path])
    assert (found, problem.path.name) == (PairFiles(image), "gone.jpg")


PARTS = st.sampled_from([*"aAé _-.1\n", "rgb", "nir", "ir", "vis", "noir", "_d", "_ms", "(1)"])
NAMES = st.builds(
    lambda folder, parts, suffix: f"{folder}{''.join(parts)}{suffix}",
    st.sampled_from(["", "", "rgb/", "nir/", "ir/"]),
    st.lists(PARTS, min_size=1, max_size=4).filter(lambda parts: parts[0] != "."),
    st.sampled_from([".jpg", ".PNG"]),
)


@settings(max_examples=100)
@given(st.sets(NAMES, min_size=1, max_size=8))
def test_no_image_is_lost_or_used_twice(names):
    with tempfile.TemporaryDirectory() as folder:
        files, found = touch(Path(folder), *names), find_pairs([Path(folder)])
        used = [f for e in found if isinstance(e, PairFiles) for f in (e.visible, e.nir) if f]
        assert len(used) == len(set(used))
        for file in set(files) - set(used):
            [problem] = find_pairs([file])
            assert isinstance(problem, Problem)
            assert problem in found


@pytest.mark.parametrize(
    "pattern",
    [
        "{label}/1_{band}.jpg",
        "{label}/{band}/1.jpg",
        "{band}/{label}/1.jpg",
        "{band}_images/{label}/1.jpg",
        "train/{label}/{band}_1.jpg",
        "train/{band}/{label}/1.jpg",
        "{band}/train/{label}/1.jpg",
    ],
)
def test_dataset_layouts(tmp_path, pattern):
    for label in ("on", "Küche", "1"):
        touch(tmp_path, *(pattern.format(label=label, band=band) for band in ("rgb", "nir")))
    touch(tmp_path, *CLUTTER)
    dataset = read_dataset(tmp_path)
    assert (dataset.classes, dataset.labels) == (("1", "Küche", "on"), (0, 1, 2))
    assert dataset.files[2].nir == tmp_path / pattern.format(label="on", band="nir")


def names_in(dataset):
    return [
        path.relative_to(dataset.root).as_posix()
        for f in dataset.files
        for path in (f.visible, f.nir)
        if path
    ]


@pytest.mark.parametrize(
    ("parts", "trained", "tested"),
    [
        (["train", "test"], ["train"], "test"),
        (["Train", "valid", "Test"], ["Train", "valid"], "Test"),
        (["training", "val"], ["training"], "val"),
    ],
)
def test_the_test_part_is_kept_out_of_training(tmp_path, parts, trained, tested):
    touch(tmp_path, "background/1.jpg", *(f"{part}/{c}/1.jpg" for part in parts for c in "ab"))
    dataset = read_dataset(tmp_path)
    assert dataset.classes == ("a", "b")
    assert names_in(dataset) == [f"{part}/{c}/1.jpg" for c in "ab" for part in trained]
    assert set(dataset.notes) == {
        f"Passed over 2 files ({tested}/a/1.jpg, {tested}/b/1.jpg): {tested}/ is kept for testing.",
        "Passed over 1 file (background/1.jpg): not in a class folder.",
    }
    assert names_in(read_dataset(tmp_path, part="test")) == [f"{tested}/{c}/1.jpg" for c in "ab"]


@pytest.mark.parametrize(
    "names",
    [
        ["bus/1.jpg", "train/day/1.jpg"],
        ["test/1.jpg", "train/1.jpg"],
        ["colour/1.jpg", "infrared/1.jpg"],
        ["day/1.jpg", "ir/1.jpg"],
    ],
)
def test_classes_may_be_named_like_parts_and_bands(tmp_path, names):
    files = touch(tmp_path, *names)
    dataset = read_dataset(tmp_path)
    assert dataset.classes == tuple(name.partition("/")[0] for name in names)
    assert dataset.files == tuple(map(PairFiles, files))


def test_classes_named_like_bands_stay_apart_in_a_divided_dataset(tmp_path):
    touch(
        tmp_path, *(f"{p}/{c}/1.jpg" for p in ("train", "val", "test") for c in ("colour", "noir"))
    )
    dataset = read_dataset(tmp_path)
    assert (dataset.labels, dataset.has_nir) == ((0, 0, 1, 1), False)


def test_spellings_of_one_class_are_joined_and_named(tmp_path):
    touch(tmp_path, "Open/1.jpg", "open/1.jpg", "shut/1.jpg")
    dataset = read_dataset(tmp_path)
    assert (dataset.classes, dataset.labels) == (("Open", "shut"), (0, 0, 1))
    assert dataset.notes == ("The folders 'Open' and 'open' are one class, 'Open'.",)


def test_a_drones_other_bands_are_passed_over(tmp_path):
    touch(tmp_path, "a/x_D.JPG", *(f"a/x_MS_{band}.TIF" for band in ("G", "R", "RE", "NIR")))
    dataset = read_dataset(tmp_path)
    assert names_in(dataset) == ["a/x_D.JPG", "a/x_MS_NIR.TIF"]
    assert re.fullmatch(
        r"Passed over 3 files .*: a band other than colour and NIR\.", *dataset.notes
    )


@pytest.mark.parametrize(
    ("visible", "nir"),
    [
        ("a/site_120005.jpg", "a/site_IR_120035.jpg"),
        ("a/img1.jpg", "a/nir1.jpg"),
        ("a/1.jpg", "a/nir/1.jpg"),
        ("images/a/1.jpg", "nir/a/1.jpg"),
    ],
)
def test_nir_halves_that_find_no_partner_are_not_trained_as_photos(tmp_path, visible, nir):
    touch(tmp_path, visible, nir)
    with pytest.raises(InputError, match=f"{nir}: named like a NIR image"):
        read_dataset(tmp_path)
    assert "though named like NIR: 1 file" in read_dataset(tmp_path, use_nir=False).notes[0]


def test_a_word_for_nir_in_every_name_only_names_the_camera(tmp_path):
    touch(tmp_path, "a/noir_cam_1.jpg")
    assert "though named like NIR: 1 file" in read_dataset(tmp_path).notes[0]


STRAYS = ["x.txt", ".x.jpg", ".cache/x.jpg", "x.dng", "x.explained.png", "1_red.jpg"]


@given(
    st.sampled_from(["", "train/"]),
    st.sets(st.tuples(st.sampled_from(["", "{}a/", "{}a/deep/", "{}A/"]), st.sampled_from(STRAYS))),
    st.booleans(),
)
def test_every_file_is_used_or_counted(part, strays, use_nir):
    folders = [f"{part}{name}/" for name in ("a", "a/deep", "A")] + ["test/a/"] * bool(part)
    names = [f"{folder}1_{band}.jpg" for folder in folders for band in ("rgb", "nir")]
    names += [folder.format(part) + name for folder, name in strays]
    with tempfile.TemporaryDirectory() as root:
        touch(Path(root), *names)
        dataset = read_dataset(Path(root), use_nir=use_nir)
    notes = "\n".join(dataset.notes)
    counted = sum(map(int, re.findall(r"Passed over (\d+)", notes)))
    assert len(dataset.files) == 3
    assert len(names_in(dataset)) + counted == len(names)
    assert root not in notes


def test_every_fault_of_a_dataset_is_named_at_once(tmp_path):
    touch(tmp_path, "a/1_rgb.jpg", "a/1_nir.jpg", "a/2_rgb.jpg", "b/3_nir.jpg", "empty/notes.txt")
    with pytest.raises(InputError) as refusal:
        read_dataset(tmp_path)
    for fault in ("2_rgb.jpg: no NIR partner", "3_nir.jpg: this NIR image", "empty: no images"):
        assert fault in str(refusal.value)


def test_a_data_folder_is_no_dataset(tmp_path):
    touch(tmp_path, "journal/1.jpg", "recognisers/gate/dataset/open/1.jpg")
    with pytest.raises(InputError, match="backup or data folder"):
        read_dataset(tmp_path)


def test_too_many_classes_are_refused(tmp_path):
    for number in range(1001):
        (tmp_path / str(number)).mkdir()
    with pytest.raises(InputError, match="the limit is 1000"):
        read_dataset(tmp_path)


def test_a_folder_name_that_is_not_utf8_becomes_valid_text(tmp_path):
    touch(tmp_path, os.fsdecode(b"K\xfcche/a.jpg"))
    assert read_dataset(tmp_path).classes[0].encode().startswith(b"K")


@pytest.mark.parametrize("name", ["", " ", "../x", "a/#", "a\\b", ".", "a\nb", "NIR", "x" * 101])
def test_names_that_cannot_be_folders_are_refused(name):
    with pytest.raises(InputError, match="cannot be used as a name"):
        check_class_name(name)
