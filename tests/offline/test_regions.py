"""One model for many regions: its dataset, its answers and the command line."""

import csv
import io
import shutil

import numpy as np
import pytest

import nirscene
from benchmarks import regions as lot
from nirscene.offline.dataset import read_dataset
from nirscene.pipeline import framing
from nirscene.pipeline.steadying import Steadier
from tests.bays import BAYS, SIZE, TAUGHT, YARD, expected, write_pair, yard


def write_regions(path, names):
    rows = [",".join(map(str, [name, *BAYS[name].values()])) for name in names]
    path.write_text("\n".join(["region,left,top,right,bottom", *rows]))


def labels(result):
    return {name: answer.label for name, answer in result.regions.items()}


@pytest.fixture(scope="module")
def bays(tmp_path_factory):
    root, rows = tmp_path_factory.mktemp("bays"), ["frame,A,B,C"]
    for number, taken in enumerate(["A", "B", "C", "BC", "AC", "AB"]):
        write_pair(root / f"frames/{number}", yard(taken, number))
        rows.append(",".join([f"{number}_rgb.png", *expected(taken).values()]))
    (root / "labels.csv").write_text("\n".join(rows))
    write_regions(root / "regions.csv", TAUGHT)
    return root


@pytest.fixture
def copy(bays, tmp_path):
    return shutil.copytree(bays, tmp_path / "bays")


@pytest.fixture(scope="module")
def model(bays):
    return nirscene.train(bays, "scene")


def test_each_region_gets_an_answer_and_each_class_a_count(model):
    assert model.summary.examples == {"free": 9, "taken": 9}
    result = model.classify(*yard("AC", 50))
    assert labels(result) == expected("AC")
    assert result.counts == {"free": 1, "taken": 2}
    assert (result.label, result.reason) == (None, "regions differ")
    assert model.classify(*yard("", 51)).label == "free"
    dark = model.classify(*(np.zeros_like(band) for band in YARD))
    assert (dark.reason, dark.counts) == ("no signal", {"free": 0, "taken": 0})


def test_a_frame_is_registered_and_steadied_once(model, monkeypatch):
    calls = []
    for owner, name in ((framing, "register_pair"), (Steadier, "locate")):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a, n=name, r=real: calls.append(n) or r(*a))
    assert labels(model.classify(*yard("B", 52, shift_px=24))) == expected("B")
    assert calls == ["register_pair", "locate"]


def test_only_the_region_that_left_the_picture_is_unknown(model):
    result = model.classify(*yard("B", 53, shift_px=-50))
    assert labels(result) == {"A": None, "B": "taken", "C": "free"}
    assert result.regions["A"].reason == "moved"


def test_a_region_added_later_works_at_once_and_is_saved(model):
    wider = nirscene.Model.from_bytes(model.with_regions(BAYS).to_bytes())
    for taken in ("D", "A"):
        assert labels(wider.classify(*yard(taken, 54, shift_px=10))) == expected(taken, BAYS)
    assert list(model.settings.regions) == list(TAUGHT)


def test_explain_and_describe_take_one_region(model):
    pair = yard("B", 55)
    assert model.explain(*pair, region="B").result == model.classify(*pair).regions["B"]
    x = model.describe(*pair, region="B").frames[:, 0] / SIZE[0]
    assert BAYS["B"]["left"] < x.min() < x.max() < BAYS["B"]["right"]
    with pytest.raises(nirscene.InputError, match="name a region; choose from A, B, C"):
        model.explain(*pair)


@pytest.mark.parametrize(
    ("regions", "message"),
    [
        ({n: {} for n in range(65)}, "the limit is 64"),
        ({"a": {}, "A ": {}}, "two regions are called 'a'"),
        ({"a/b": {}}, "slash"),
        ({" ": {}}, "1 to 40 characters"),
        ({"a": {"left": 0.5, "right": 0.2}}, "left must be less than right"),
    ],
)
def test_bad_regions_are_refused(model, regions, message):
    with pytest.raises(nirscene.SettingsError, match=message):
        model.with_regions(regions)


def test_cut_outs_teach_and_the_last_frame_gives_the_aim(tmp_path):
    for number, taken in enumerate(["A", "B", "C", "BC"]):
        bands = yard(taken, number)
        for name, label in expected(taken).items():
            left = round(BAYS[name]["left"] * SIZE[0])
            cut = [band[216:288, left : left + 72] for band in bands]
            write_pair(tmp_path / f"cut-outs/{label}/{number}{name}", cut)
        write_pair(tmp_path / f"frames/{number}", yard(taken, number, 0 if number == 3 else 20))
    write_regions(tmp_path / "regions.csv", TAUGHT)
    model = nirscene.train(tmp_path, "scene")
    assert model.classify(*yard("A", 56)).pose.matrix is None
    assert labels(model.classify(*yard("A", 56, shift_px=30))) == expected("A")
    assert model.with_regions({}).classify(*cut, register=False).label == "taken"


@pytest.mark.parametrize(
    ("encoding", "separator"), [("utf-8-sig", ","), ("utf-8", ";"), ("utf-16", "\t")]
)
def test_tables_are_read_as_spreadsheets_save_them(bays, copy, encoding, separator):
    for name in ("regions.csv", "labels.csv"):
        text = (copy / name).read_text().replace(",", f"{separator} ").replace("_rgb.png", "")
        text = text.replace("0.", "0,") if separator == ";" else text
        text = text.replace("left", "Left").replace("\n", f"{separator}\r\n") + "\r\n\r\n"
        (copy / name).write_bytes("Taken".join(text.rsplit("taken", 1)).encode(encoding))
    found, clean = read_dataset(copy), read_dataset(bays)
    for field in ("classes", "labels", "regions", "region_names", "notes"):
        assert getattr(found, field) == getattr(clean, field)


@pytest.mark.parametrize(
    ("table", "text", "message"),
    [
        ("regions.csv", "name,x,y,w,h\nA,0,0,1,1", "expected the line region,left,top"),
        ("regions.csv", "region,left,top,right,bottom\nA,10,10,90,90", "not in pixels"),
        ("regions.csv", "region,left,top,right,bottom\nA,0,0,1,1\nA,0,0,1,1", "line 3: two"),
        ("regions.csv", None, "regions.csv: No such file"),
        ("labels.csv", "", "the table is empty"),
        ("labels.csv", "frame,A\n0,", "nothing is labelled"),
        ("labels.csv", "frame,Z\n0,free", "the column 'Z' is not a region"),
        ("labels.csv", "frame,A\n9.png,free", "line 2: nothing in frames/ is called '9.png'"),
        ("labels.csv", "frame,A\n0,free\n0,taken", "line 3: region 'A' is labelled on line 2 too"),
    ],
)
def test_a_faulty_table_is_named_with_its_cause(copy, table, text, message):
    (copy / table).unlink()
    if text is not None:
        (copy / table).write_text(text)
    with pytest.raises(nirscene.InputError, match=message):
        read_dataset(copy)


def test_whole_frames_in_class_folders_are_not_taken_for_regions(synthetic_dataset):
    with pytest.raises(nirscene.InputError, match=r"'regions' needs regions\.csv"):
        nirscene.train(synthetic_dataset, config={"regions": BAYS})


def test_a_frame_without_labels_is_counted(copy):
    (copy / "labels.csv").write_text("frame,A,B\n0,taken,\n1,free,taken")
    dataset = read_dataset(copy)
    assert dataset.region_names == ("A", "A", "B")
    assert dataset.notes[0].startswith("Passed over 4 files (frames/2_rgb.png")


def test_the_command_line_trains_classifies_and_evaluates(cli, bays, tmp_path):
    path, frame = tmp_path / "bays.nirscene", tmp_path / "new/a_rgb.png"
    write_pair(tmp_path / "new/a", yard("AD", 57))
    assert "Regions: A, B, C" in cli("train", bays, "-o", path, "--preset", "scene").out
    first, *rest = cli("classify", path, frame).out.splitlines()
    assert first == f"{frame}\t2 free, 1 taken"
    assert [line.split()[:2] for line in rest] == [["A", "taken"], ["B", "free"], ["C", "free"]]

    write_regions(tmp_path / "more.csv", BAYS)
    [answer] = cli("classify", path, frame, "--json", "--regions", tmp_path / "more.csv").lines
    assert {name: one["label"] for name, one in answer["regions"].items()} == expected("AD", BAYS)
    assert answer["counts"] == {"free": 2, "taken": 2}

    why = tmp_path / "why"
    table = cli("classify", path, frame, tmp_path / "gone.png", "--csv", "--explain", why).out
    *rows, failed = csv.DictReader(io.StringIO(table))
    assert {row["region"]: row["label"] for row in rows} == expected("A")
    assert {(row["count_free"], row["count_taken"]) for row in rows} == {("2", "1")}
    assert (failed["error"], failed["region"]) == ("no such file or folder", "")
    assert sorted(p.name for p in why.iterdir()) == [f"new_a_rgb_{n}.explained.png" for n in "ABC"]

    [figures] = cli("evaluate", bays, "--model", path, "--json", "--report", why).lines
    assert (figures["tested"], figures["accuracy"]) == (18, 1)


def test_a_real_car_park_taught_on_one_frame_is_counted_the_next_day(shared_data):
    frame, row = min(lot.truth(True).items(), key=lambda item: abs(sum(item[1].values()) - 10))
    model = lot.taught([(frame, space, label) for space, label in row.items()], "scene")
    right, moved = [], 0
    for frame, row in lot.truth(False).items():
        result = model.classify(lot.picture(frame))
        moved += result.pose.moved
        right += [one.best == lot.CLASSES[row[space]] for space, one in result.regions.items()]
    assert np.mean(right) > 0.8
    assert moved <= 1  # of 132: one cloudy frame says little about the hardest shadows
