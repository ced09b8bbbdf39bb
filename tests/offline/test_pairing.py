"""Which files make a pair, and which folders make a dataset."""

import os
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


PARTS = st.sampled_from(["a", "A", "é", " ", "_", "-", ".", "rgb", "nir", "ir", "vis", "(1)", "\n"])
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
    "pattern", ["{label}/1_{band}.jpg", "{label}/{band}/1.jpg", "{band}/{label}/1.jpg"]
)
def test_dataset_layouts(tmp_path, pattern):
    for label in ("on", "Küche", "1"):
        touch(tmp_path, *(pattern.format(label=label, band=band) for band in ("rgb", "nir")))
    touch(tmp_path, *CLUTTER)
    dataset = read_dataset(tmp_path)
    assert (dataset.classes, dataset.labels) == (("1", "Küche", "on"), (0, 1, 2))
    assert dataset.files[2].nir == tmp_path / pattern.format(label="on", band="nir")


def test_every_fault_of_a_dataset_is_named_at_once(tmp_path):
    touch(tmp_path, "a/1_rgb.jpg", "a/1_nir.jpg", "a/2_rgb.jpg", "b/3_nir.jpg", "empty/notes.txt")
    with pytest.raises(InputError) as refusal:
        read_dataset(tmp_path)
    for fault in ("2_rgb.jpg: no NIR partner", "3_nir.jpg: this NIR image", "empty: no images"):
        assert fault in str(refusal.value)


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
