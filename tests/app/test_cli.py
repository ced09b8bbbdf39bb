import csv
import io
import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from nirscene.api import settings_from
from nirscene.offline.synthetic import write_dataset
from nirscene.pipeline.model import Model
from nirscene.pipeline.settings import Region

FIELDS = {"path", "label", "best", "confidence", "scores", "registered"}


@pytest.fixture
def small(tmp_path):
    return write_dataset(tmp_path / "small", range(4), ["lake", "street"])


def test_train_inspect_and_classify(cli, small, tmp_path):
    model = tmp_path / "new folder" / "m.nirscene"
    (small / "notes.txt").touch()
    trained = cli("train", small, "-o", model)
    assert trained.status == 0
    assert "Cross-validated accuracy 100.0%" in trained.out
    assert "Encoding" in trained.err
    for text in (trained.out, cli("inspect", model).out):
        assert "lake (4), street (4)" in text
        assert "Passed over 1 file (notes.txt): not a picture." in text
    assert cli("inspect", model, "--json").lines[0]["classes"] == ["lake", "street"]
    [line] = cli("classify", model, small / "lake/synthetic0001_nir.jpg", "--json").lines
    assert set(line) >= FIELDS
    assert (line["path"], line["label"]) == (str(small / "lake/synthetic0001_rgb.jpg"), "lake")


def test_the_suggested_region_can_be_pasted_into_a_settings_file(cli, tmp_path, synthetic_model):
    region = Region(left=0, top=0.25, right=0.625, bottom=1)
    summary = synthetic_model.summary.model_copy(update={"suggested_region": region})
    manifest = synthetic_model.manifest.model_copy(update={"summary": summary})
    Model(manifest, synthetic_model.weights).save(tmp_path / "m")
    [line] = [
        text for text in cli("inspect", tmp_path / "m").out.splitlines() if text.startswith("roi:")
    ]
    (tmp_path / "region.yaml").write_text(line)
    assert settings_from(None, tmp_path / "region.yaml").roi == region


def test_classify_names_each_bad_input_and_carries_on(cli, small, synthetic_model_path):
    lake = small / "lake"
    (lake / "synthetic0000_nir.jpg").unlink()
    (lake / "synthetic0001_rgb.jpg").unlink()
    (lake / "synthetic0002_nir.jpg").write_bytes(
        (lake / "synthetic0002_nir.jpg").read_bytes()[:900]
    )
    done = cli("classify", synthetic_model_path, small / "absent", lake, "--json")
    assert done.status == 1
    causes = ["no such file", "NIR half is missing", "no visible partner", "0002_nir.jpg: the JPEG"]
    for line, cause in zip(done.lines[:-1], causes, strict=True):
        assert cause in line["error"]
        assert line["path"] in done.err
    assert done.lines[-1]["label"] == "lake"


def test_unknown_is_an_answer_and_not_a_failure(cli, tmp_path, synthetic_model_path):
    for band in ("rgb", "nir"):
        cv2.imwrite(str(tmp_path / f"\x1b[2J_{band}.png"), np.zeros((90, 120), np.uint8))
    done = cli("classify", synthetic_model_path, tmp_path)
    assert (done.status, "unknown (no signal" in done.out, "\x1b" in done.out) == (0, True, False)


def test_explanations_of_files_with_one_name_do_not_collide(
    cli, small, tmp_path, synthetic_model_path
):
    shutil.copytree(small / "lake", tmp_path / "$\\x$" / "lake")
    paths = [root / "lake/synthetic0000_rgb.jpg" for root in (small, tmp_path / "$\\x$")]
    assert cli("classify", synthetic_model_path, *paths, "--explain", tmp_path / "why").status == 0
    pictures = [cv2.imread(str(path)) for path in (tmp_path / "why").iterdir()]
    assert [picture.std() > 30 for picture in pictures] == [True, True]


def test_evaluate_reports_mistakes_and_keeps_names_as_text(
    cli, small, tmp_path, synthetic_model_path
):
    (small / "street").rename(small / "<b>road")
    done = cli(
        "evaluate", small, "--model", synthetic_model_path, "--json", "--report", tmp_path / "r"
    )
    [figures] = done.lines
    assert (figures["accuracy"], figures["answered"], figures["std"]) == (0.5, 1, 0)
    assert figures["confusion"][0][figures["classes"].index("street")] == 4
    page = (tmp_path / "r/index.html").read_text()
    assert page.count("data:image/jpeg") == 4
    assert "&lt;b&gt;road" in page
    assert "<b>road" not in page


def test_evaluate_trains_on_splits(cli, small):
    [figures] = cli("evaluate", small, "--splits", 2, "--aligned", "--json").lines
    assert (figures["accuracy"], figures["confusion"]) == (1, [[2, 0], [0, 2]])
    assert "needs 6" in cli("evaluate", small, "--test-per-class", 4).err


def test_evaluate_draws_from_train_and_tests_on_all_of_test(cli, tmp_path):
    write_dataset(tmp_path / "train", range(4), ["lake", "street"])
    write_dataset(tmp_path / "test", range(4, 7), ["lake"])
    write_dataset(tmp_path / "test", range(4, 5), ["street"])
    (tmp_path / "test/lake").rename(tmp_path / "test/Lake")
    (tmp_path / "test/street").rename(tmp_path / "test/road")  # not taught, so always wrong
    done = cli("evaluate", tmp_path, "--train-per-class", 3, "--splits", 2, "--aligned", "--json")
    [figures] = done.lines
    assert figures["classes"] == ["lake", "road", "street"]
    assert figures["confusion"] == [[6, 0, 0], [0, 0, 2], [0, 0, 0]]
    assert (figures["splits"], figures["accuracy"], figures["top"]) == (2, 0.75, 0.5)
    assert "Passed over" not in done.err
    short = cli("evaluate", tmp_path, "--train-per-class", 5, "--splits", 1, "--aligned")
    assert (short.status, "'lake' has only 4 training examples" in short.err) == (0, True)
    assert cli("evaluate", tmp_path, "--protocol", "blocked").status == 2


def test_a_model_is_scored_on_the_test_part_alone(cli, tmp_path, synthetic_model_path):
    write_dataset(tmp_path / "train", range(2), ["lake"])
    write_dataset(tmp_path / "test", range(7, 8), ["lake"])
    done = cli("evaluate", tmp_path, "--model", synthetic_model_path, "--json")
    assert done.lines[0]["tested"] == 1
    assert "train/ is kept for training" in done.err


def test_csv_has_a_row_for_each_pair_and_keeps_names_as_text(
    cli, small, monkeypatch, synthetic_model_path
):
    monkeypatch.chdir(small / "lake")
    for band in ("rgb", "nir"):
        shutil.move(f"synthetic0000_{band}.jpg", f"=1+1, 20260601_120005_{band}.jpg")
    (small / "lake/synthetic0001_nir.jpg").write_bytes(b"")
    (small / "lake/synthetic0002.json").write_text('{"time": "2026-06-02T08:00:00.5+00:00"}')
    done = cli("classify", synthetic_model_path, ".", "--csv")
    rows = list(csv.DictReader(io.StringIO(done.out)))
    assert [(row["path"], row["time"], row["time_from"], row["label"]) for row in rows] == [
        ("'=1+1, 20260601_120005_rgb.jpg", "2026-06-01T12:00:05", "name", "lake"),
        ("synthetic0001_rgb.jpg", "", "", ""),
        ("synthetic0002_rgb.jpg", "2026-06-02T08:00:00+00:00", "sidecar", "lake"),
        ("synthetic0003_rgb.jpg", "", "", "lake"),
    ]
    assert (done.status, rows[1]["error"]) == (1, "synthetic0001_nir.jpg: the file is empty")
    assert "Passed over 1 file (synthetic0002.json): not a picture." in done.err


@pytest.mark.parametrize(
    "arguments",
    [
        "train small -o small/lake/synthetic0000_nir.jpg",
        "train small -o original",
        "train small -o new/../index.html --config index.html",
        "evaluate small --config index.html --report .",
        "register small/lake/linked.jpg b.jpg -o small/street/../lake/linked.jpg",
    ],
)
def test_no_output_replaces_an_input(cli, small, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    shutil.copy(small / "lake/synthetic0000_rgb.jpg", "original")
    (small / "lake/linked.jpg").symlink_to(tmp_path / "original")
    (tmp_path / "index.html").write_text("seed: 1")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    assert cli(*arguments.split()).status == 2
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", ["train", "classify"])
def test_help_says_how_pairs_are_named(cli, command):
    text = cli(command, "--help").out
    assert "a_rgb.jpg + a_nir.jpg" in text
    assert f"    nirscene {command} " in text


def test_the_help_of_every_command_has_an_example(cli):
    listed = cli("--help").out.partition("Commands:\n")[2]
    commands = [line.split()[0] for line in listed.splitlines()]
    assert "train" in commands
    for command in commands:
        assert f"    nirscene {command}" in cli(command, "--help").out


def test_register_prints_the_matrix_or_fails(cli, small, tmp_path):
    visible, nir = (small / f"street/synthetic0000_{band}.jpg" for band in ("rgb", "nir"))
    cv2.imwrite(str(nir), np.roll(cv2.imread(str(nir)), (-3, 6), (0, 1)))
    [found] = cli("register", visible, nir, "--json", "-o", tmp_path / "both.png").lines
    np.testing.assert_allclose(found["matrix"], [[1, 0, 6], [0, 1, -3]], atol=0.3)
    assert cv2.imread(str(tmp_path / "both.png")).shape == (357, 474, 3)
    refused = cli("register", visible, small / "lake/synthetic0000_nir.jpg", "--json")
    assert (refused.status, refused.lines[0]["matrix"]) == (1, None)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("train absent -o m", 1, "absent: no such folder"),
        ("train . -o m --config absent.yaml", 1, "absent.yaml: No such file"),
        ("inspect absent.nirscene", 1, "absent.nirscene: No such file"),
        ("classify . .", 1, "Is a directory"),
        ("train .", 2, "Missing option"),
        ("train . -o m --preset scenery", 2, "choose from fused, scene"),
        ("evaluate . --model m --splits 3", 2, "do not apply"),
        ("classify m . --json --csv", 2, "either --json or --csv"),
    ],
)
def test_exit_status_tells_bad_input_from_wrong_usage(
    cli, tmp_path, monkeypatch, arguments, status, message
):
    monkeypatch.chdir(tmp_path)
    done = cli(*arguments.split())
    assert (done.status, done.out) == (status, "")
    assert message in done.err


def test_classify_imports_no_training_or_web_library(synthetic_model_path, synthetic_dataset):
    program = (
        "import atexit, json, sys\n"
        "atexit.register(lambda: print(json.dumps(list(sys.modules))))\n"
        "from nirscene.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "classify", synthetic_model_path, synthetic_dataset]
    modules = json.loads(subprocess.check_output(command).splitlines()[-1])
    assert "onnxruntime" in modules
    assert not {"sklearn", "onnx", "matplotlib", "fastapi", "torch"} & set(modules)
