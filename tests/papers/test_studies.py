import csv
import shutil

import numpy as np
import pytest

from nirscene.cli.reproduce import Study
from nirscene.offline.studies import lab, trials
from nirscene.offline.studies.attention import study_attention
from nirscene.offline.studies.bands import joint_entropy_bits
from nirscene.offline.studies.baselines import gist, hmax
from nirscene.offline.studies.cache import Cache
from nirscene.offline.studies.comparisons import COMPARISONS, band_count
from nirscene.offline.studies.features import build_describer
from nirscene.offline.studies.runner import STUDIES
from nirscene.offline.synthetic import write_dataset
from nirscene.offline.work import no_progress

TINY = lab.Effort(splits=2, side_px=112, keypoints=40, prototypes=12)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    """Only NIR tells the hedges apart."""
    names = ("living hedge", "plastic hedge")
    return write_dataset(tmp_path_factory.mktemp("hedges"), range(5), names)


@pytest.fixture
def reproduce(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(lab, "QUICK", TINY)
    return lambda study, root: cli(
        "reproduce", study, root, "--report", tmp_path / "report", "--quick", "--aligned"
    )


def table(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_all_writes_a_page_a_table_and_a_plot_for_each_study(reproduce, dataset, tmp_path):
    finished, report = reproduce("all", dataset), tmp_path / "report"
    assert finished.status == 0, finished.err
    assert "about" in finished.err
    assert {"all", *STUDIES} == set(Study)
    for study in STUDIES:
        assert f'href="{study}.html"' in (report / "index.html").read_text(encoding="utf-8")
        assert table(report / f"{study}.csv")
        assert list(report.glob(f"{study}-*.png"))
    rows = table(report / "colour.csv")
    accuracies = [float(row["accuracy %"]) for row in rows]
    assert len(rows) == 36
    assert accuracies == sorted(accuracies, reverse=True)
    [msift] = [row for row in rows if (row["colour"], row["variant"]) == ("pca4", "SIFT")]
    assert msift["published %"] == "73.1"
    assert "paired t-test" in (report / "colour.html").read_text(encoding="utf-8")
    searches = [float(row["searches %"]) for row in table(report / "attention.csv")[1:-1]]
    assert searches == sorted(searches)


def test_a_rerun_resumes_until_a_picture_changes(dataset, tmp_path, monkeypatch):
    root, described, real = shutil.copytree(dataset, tmp_path / "data"), [], trials.describe_all
    monkeypatch.setattr(trials, "describe_all", lambda *a: described.append(1) or real(*a))

    def run(**keypoints):
        setting = lab.Lab(root, TINY, tmp_path / "cache", True, no_progress)
        return trials.score(setting, trials.Trial("", "li", keypoints=keypoints)).confusion.tolist()

    assert run() == run()
    assert len(described) == 1
    run(band="nir")
    assert len(described) == 2
    shutil.copy(*sorted(root.glob("living*/*_nir.jpg"))[:2])
    run()
    assert len(described) == 3


def test_attention_uses_a_test_folder_however_it_is_spelt(dataset, tmp_path):
    root = tmp_path / "divided"
    shutil.copytree(dataset, root / "Training")
    first = min(dataset.iterdir())
    shutil.copytree(first, root / "testing" / first.name.upper())
    findings = study_attention(lab.Lab(root, TINY, tmp_path / "cache", True, no_progress))
    tested = len(list(first.glob("*_rgb.*")))
    assert f"training, {tested} test" in findings.method
    assert findings.rows[0][findings.columns.index("accuracy %")] == 100


def test_a_damaged_cache_entry_is_computed_again(tmp_path):
    Cache(tmp_path).get("key", lambda: [np.arange(3)])
    [entry] = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:40])
    assert Cache(tmp_path).get("key", lambda: [np.ones(2)])[0].tolist() == [1, 1]


def test_nothing_is_fitted_to_a_test_picture(dataset, tmp_path):
    setting = lab.Lab(dataset, TINY, tmp_path, True, no_progress)
    for train, test in setting.splits:
        assert set(setting.set_aside) <= set(train)
        assert sorted([*train, *test]) == list(range(10))


def test_every_colour_space_gives_its_bands_and_only_nir_spaces_see_nir(dataset, tmp_path):
    setting = lab.Lab(dataset, TINY, tmp_path, True, no_progress)
    view = setting.examples.view(0)
    other_nir = type(view)(view.rgb, view.nir[::-1], view.box)
    for trial in COMPARISONS["colour"].trials(True)[:12]:
        describe = build_describer(setting, trial.method(setting, 0))
        assert describe(view).shape[1] == 128 * band_count(trial.space, True)
        blind = trial.space in ("l", "rgb", "opp", "nopp", "lrg")
        assert np.array_equal(describe(view), describe(other_nir)) == blind


def test_a_study_that_does_not_fit_says_why(reproduce, dataset, tmp_path):
    for path in sorted(dataset.glob("*/*[01]_rgb.jpg")):
        (tmp_path / "few" / path.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "few" / path.parent.name / path.name.replace("_rgb", ""))
    for study, cause in (("bands", "RGB+NIR pairs"), ("all", "at least 4 examples")):
        finished = reproduce(study, tmp_path / "few")
        assert finished.status == 1
        assert cause in finished.err
    assert reproduce("nonsense", dataset).status == 2
    assert not (tmp_path / "report").exists()


def test_joint_entropy_runs_from_three_bits_for_copies_to_six_for_strangers():
    first, second = np.indices((256, 256)).reshape(2, -1)
    assert joint_entropy_bits(first, first) == pytest.approx(3)
    assert joint_entropy_bits(first, second) == pytest.approx(6)


def test_gist_peaks_at_a_gratings_scale_and_direction():
    grating = np.float32(0.5 + 0.3 * np.sin(2 * np.pi * 0.16 * np.indices((112, 112))))
    for band, direction in zip(grating, (4, 0), strict=True):
        energy = gist.gist(band).reshape(3, 8, 16).sum(axis=2)
        assert np.unravel_index(energy.argmax(), energy.shape) == (1, direction)


def test_hmax_finds_its_own_prototypes_exactly():
    rng = np.random.default_rng(0)
    own, other = rng.random((2, 60, 80), np.float32)
    prototypes = hmax.sample_prototypes([hmax.complex_cells(own)], 9, rng)
    assert hmax.hmax(own, prototypes) == pytest.approx(np.ones(9), abs=1e-4)
    assert hmax.hmax(other, prototypes).max() < 0.9999
