"""The commands and Python calls in the manual of release 0.1.0 still work.

The commands and fields are copied from that manual, at most with --json added. Never update them.
"""

import glob
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import nirscene

ANSWER = {"label", "best", "confidence", "scores", "registered", "reason", "outline"}
EVALUATION = {"accuracy", "std", "answered", "answered_accuracy", "splits", "tested"}
PYTHON_EXAMPLE = """
import nirscene

nirscene.train("photos", preset="scene").save("garden.nirscene")
model = nirscene.load("garden.nirscene", threads=1)

rgb, nir = nirscene.read_pair("photos/lake/synthetic0000_rgb.jpg")
result = model.classify(rgb, nir)
print(result.label, result.best, result.confidence, result.scores)

alignment = nirscene.register(rgb, nir)
print(alignment.accepted, alignment.inliers, alignment.matrix)
assert model.classify(rgb, nir, register=alignment) == result
"""


@pytest.fixture(autouse=True)
def _in_the_manuals_folder(tmp_path, monkeypatch, synthetic_dataset, synthetic_model_path):
    for name in "lake", "street":
        shutil.copytree(synthetic_dataset / name, tmp_path / "photos" / name)
    shutil.copy(synthetic_model_path, tmp_path / "garden.nirscene")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def shell(cli):
    """Run a line in this process, with `*` expanded as a shell would, and check its status."""

    def run(line, status=0):
        words = [found for word in shlex.split(line)[1:] for found in expanded(word)]
        finished = cli(*words)
        assert finished.status == status, finished.err
        return finished

    return run


def expanded(word):
    return sorted(glob.glob(word)) or [word]  # noqa: PTH207 (a shell's rules)


def test_classify_and_inspect(shell, synthetic_model):
    assert shell("nirscene classify garden.nirscene photos/lake").out.count("\tlake (") == 6
    shell("nirscene classify garden.nirscene photos/lake --explain why")
    assert len(list(Path("why").iterdir())) == 6
    for answer in shell("nirscene classify garden.nirscene photos/street --json").lines:
        assert answer.keys() >= ANSWER | {"path"}
        assert (answer["best"], answer["path"][-8:]) == ("street", "_rgb.jpg")
    [refusal] = shell("nirscene classify garden.nirscene missing.jpg --json", status=1).lines
    assert refusal.keys() == {"path", "error"}
    shell("nirscene classify garden.nirscene", status=2)

    assert "lake (6)" in shell("nirscene inspect garden.nirscene").out
    [manifest] = shell("nirscene inspect garden.nirscene --json").lines
    assert manifest.keys() >= {"format_version", "classes", "bands", "settings", "summary"}
    assert tuple(manifest["classes"]) == synthetic_model.classes


def test_register(shell):
    line = "nirscene register photos/lake/*0_rgb.jpg photos/lake/*0_nir.jpg -o aligned.png"
    [fit] = shell(f"{line} --json").lines
    assert (fit["accepted"], fit["inliers"] > 0, np.shape(fit["matrix"])) == (True, True, (2, 3))
    assert Path("aligned.png").read_bytes().startswith(b"\x89PNG")


def test_train_with_settings(shell):
    Path("door.yaml").write_text("roi: {left: 0.5, top: 0.1, right: 0.9, bottom: 0.9}\nseed: 7\n")
    shell("nirscene train photos -o door.nirscene --config door.yaml")
    settings = nirscene.load("door.nirscene").settings
    assert (settings.roi.left, settings.seed) == (0.5, 7)


def test_evaluate(shell):
    [figures] = shell("nirscene evaluate photos --protocol blocked --report report --json").lines
    assert figures.keys() >= EVALUATION
    assert np.shape(figures["confusion"]) == (len(figures["classes"]),) * 2
    assert np.sum(figures["confusion"]) == figures["tested"] == 6 * len(figures["classes"])
    assert Path("report/index.html").exists()


def test_places(shell):
    for name in "lake", "street":
        Path("objects", name).mkdir(parents=True)
        for half in expanded(f"photos/{name}/synthetic0000_*"):
            shutil.copy(half, f"objects/{name}")
    shell("nirscene train objects -o objects.nirscene --preset place")
    [answer] = shell("nirscene classify objects.nirscene objects/street --json --explain why").lines
    assert (answer["label"], np.shape(answer["outline"])[1]) == ("street", 2)


def test_reproduce(shell):
    page = shell("nirscene reproduce bands photos --report studies --quick").out.strip()
    assert Path(page).is_relative_to("studies") and Path(page).is_file()


def test_the_simulated_rig(shell):
    text = shell("nirscene run --model garden.nirscene --simulate photos --pairs 5").out
    assert len(text.splitlines()) == 5
    lines = shell("nirscene run --simulate photos --model garden.nirscene --pairs 5 --json").lines
    fields = ANSWER | {"path", "time", "model", "state", "timings_ms"}
    assert [line.keys() >= fields for line in lines] == [True] * 5
    shutil.copy("garden.nirscene", "bins.nirscene")
    both = "nirscene run --model garden.nirscene --model bins.nirscene --simulate photos"
    [line] = shell(f"{both} --pairs 1 --json").lines
    assert (line["model"], list(line["models"])) == ("garden", ["garden", "bins"])

    shell("nirscene doctor --simulate photos --lighting led")
    shell("nirscene capture night lake --simulate photos --lighting ir-lamp --pairs 3")
    notes = sorted(Path("night/lake").glob("*.json"))
    assert [bool(json.loads(path.read_text())) for path in notes] == [True] * 3
    for band in "rgb", "nir":
        assert all(path.with_name(f"{path.stem}_{band}.png").exists() for path in notes)


def test_python_calls():
    exec(PYTHON_EXAMPLE, names := {})
    model, rgb, nir, result = (names[name] for name in ("model", "rgb", "nir", "result"))
    assert (result.label, result.registered, result.reason) == ("lake", True, None)
    assert result.outline is None and result.timings_ms
    assert model.needs_nir and "lake" in model.classes and model.summary.examples["lake"] == 6
    assert nirscene.register(rgb, nir, seed=names["alignment"]).same_scene
    assert model.classify(rgb / 255, nir / 255, register=False).best == "lake"
    assert nirscene.read_pair("photos/lake/synthetic0000_nir.jpg", bit_depth=None)[0].ndim == 3

    explanation = model.explain(rgb, nir)
    assert explanation.result == result
    assert explanation.view.rgb.shape == (*explanation.view.nir.shape, 3)
    assert explanation.frames.shape == (len(explanation.entropy_bits), 4)
    assert 0 <= min(explanation.attended) <= max(explanation.attended) < len(explanation.frames)

    for kind, bad_call in {
        nirscene.InputError: lambda: model.classify(nir.ravel()),
        nirscene.ModelError: lambda: nirscene.load("missing.nirscene"),
        nirscene.SettingsError: lambda: nirscene.train(
            "photos", None, config={"rio": 1}, seed=1, aligned=True, progress=print
        ),
    }.items():
        assert issubclass(kind, ValueError) and issubclass(kind, nirscene.NirsceneError)
        with pytest.raises(kind):
            bad_call()
