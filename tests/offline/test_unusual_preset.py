"""The `unusual` preset through Python and the command line."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

import nirscene
from benchmarks import unusual as benchmark
from nirscene.device.simulated.lamp import under_lamp
from nirscene.offline.synthetic import render_scene
from nirscene.pipeline.unusual.memory import MAX_LOOKS, Memory
from nirscene.pipeline.unusual.teaching import Teacher
from tests.bays import write_pair
from tests.porch import PARCEL_BOX, SIZE, is_round_the_parcel, porch


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    root = tmp_path_factory.mktemp("porch")
    for seed in range(3):
        write_pair(root / "clear" / str(seed), porch(seed))
    return root


@pytest.fixture(scope="module")
def model(dataset):
    return nirscene.train(dataset, "unusual")


def is_on_the_parcel(x, y):
    return PARCEL_BOX[0] < x < PARCEL_BOX[2] and PARCEL_BOX[1] < y < PARCEL_BOX[3]


def at_night(pair):
    return 0 * pair[0], under_lamp(pair[1])


def in_shade(pair, share=0.5, stops=2.5):
    gain = np.where(np.arange(SIZE[0]) < share * SIZE[0], 2 ** (-stops / 2.2), 1)
    return (pair[0] * gain[:, None]).astype(np.uint8), (pair[1] * gain).astype(np.uint8)


def test_a_parcel_is_outlined_and_explained(model):
    clear, explanation = model.classify(*porch(9)), model.explain(*porch(9, parcel=1))
    assert model.classes == ("clear", "unusual")
    assert (clear.label, clear.outline) == ("clear", None)
    assert explanation.result.label == "unusual"
    assert is_round_the_parcel(explanation.result.outline)
    evidence = cv2.resize(explanation.evidence, SIZE)
    row, column = np.unravel_index(evidence.argmax(), evidence.shape)
    assert is_on_the_parcel(column, row)
    scores = [model.classify(*porch(parcel=share)).scores["unusual"] for share in (0, 0.3, 1)]
    assert scores == sorted(set(scores))


def test_shade_dim_light_and_a_knock_are_not_news(model):
    knocked = [np.roll(band, 9, axis=1) for band in porch()]
    pairs = in_shade(porch()), porch(gain=0.5), porch(gain=1.3), knocked
    assert [model.classify(*pair).label for pair in pairs] == ["clear"] * 4
    assert model.classify(*in_shade(porch(parcel=1))).label == "unusual"


def test_a_covered_or_turned_camera_is_news_and_darkness_is_not(model):
    cloth = np.full((*SIZE[::-1], 3), (170, 150, 120), np.uint8)
    assert model.classify(cloth, cloth[..., 0]).label == "unusual"
    assert model.classify(*render_scene("forest", 0, SIZE)).label == "unusual"
    assert model.classify(*porch(gain=0)).reason == "no signal"


def test_a_plastic_plant_is_seen_in_nir_alone():
    living, plastic = (render_scene(f"{kind} hedge", 0, SIZE) for kind in ("living", "plastic"))
    model, nir = benchmark.taught([living]), living[1].copy()
    nir[:, 100:200] = plastic[1][:, 100:200]
    result = model.classify(living[0], nir)
    assert result.label == "unusual"
    assert 100 < np.mean(result.outline, axis=0)[0] < 200
    assert model.classify(living[0], plastic[1]).label == "unusual"
    assert model.classify(living[0], living[1] // 2).label == "usual"


def test_a_new_light_is_unknown_until_it_is_marked_usual(model):
    assert model.classify(*at_night(porch())).reason == "unfamiliar light"
    taught = nirscene.Model.from_bytes(model.with_usual(*at_night(porch())).to_bytes())
    assert taught.classify(*at_night(porch(1))).label == "clear"
    assert taught.classify(*at_night(porch(1, parcel=1))).label == "unusual"
    assert taught.classify(*porch(1)).label == "clear"


def test_marking_makes_a_new_model_and_leaves_the_old(model, synthetic_model):
    before = model.to_bytes()
    assert model.with_usual(*porch(parcel=1)).classify(*porch(1, parcel=1)).label == "clear"
    assert model.to_bytes() == before
    assert model.classify(*porch(1, parcel=1)).label == "unusual"
    with pytest.raises(nirscene.InputError, match="black"):
        model.with_usual(*porch(gain=0))
    with pytest.raises(nirscene.ModelError, match="'unusual' preset"):
        synthetic_model.with_usual(*porch())


def test_the_memory_has_a_fixed_size_and_keeps_what_differs(model):
    teacher = Teacher(model)
    pairs = [porch(parcel=1), *map(porch, range(MAX_LOOKS + 5))]
    full = teacher.taught([teacher.sight_of(model.explain(*pair).view) for pair in pairs])
    assert len(Memory.read(full.weights, 1).looks.fine) == MAX_LOOKS
    assert full.classify(*porch(1, parcel=1)).label == "clear"


def test_each_region_gets_its_own_answer(tmp_path):
    write_pair(tmp_path / "frames" / "0", porch())
    (tmp_path / "regions.csv").write_text(
        "region,left,top,right,bottom\nwest,0,0.3,0.45,1\neast,0.45,0.3,0.9,1\n"
    )
    (tmp_path / "labels.csv").write_text("frame,west,east\n0_rgb.png,clear,clear\n")
    model = nirscene.train(tmp_path, "unusual")
    result = model.classify(*porch(1, parcel=1))
    assert [one.label for one in result.regions.values()] == ["clear", "unusual"]
    assert is_on_the_parcel(*np.mean(result.regions["east"].outline, axis=0))
    marked = model.with_usual(*porch(parcel=1), region="east")
    assert marked.classify(*porch(1, parcel=1)).label == "clear"


def test_the_command_line_outlines_and_explains(model, tmp_path, cli):
    model.save(path := tmp_path / "porch.nirscene")
    write_pair(tmp_path / "new" / "a", porch(parcel=1))
    [line] = cli("classify", path, tmp_path / "new", "--json", "--explain", tmp_path / "why").lines
    assert line["label"] == "unusual"
    assert is_round_the_parcel(line["outline"])
    assert len(list((tmp_path / "why").glob("*.png"))) == 1
    assert "unusual model" in cli("inspect", path).out


@pytest.mark.parametrize(
    ("classes", "gain", "message"),
    [(["a", "b"], 1, "takes one class"), (["Unusual"], 1, "cannot be called"), (["a"], 0, "black")],
)
def test_unfit_datasets_are_refused(classes, gain, message, tmp_path, cli):
    for seed, name in enumerate(classes):
        write_pair(tmp_path / "set" / name / "0", porch(seed, gain=gain))
    refused = cli("train", tmp_path / "set", "--preset", "unusual", "-o", tmp_path / "m.nirscene")
    assert refused.status
    assert message in refused.err


@pytest.mark.parametrize("name", ["fine", "coarse", "peaks", "projection", "limits", "nir_stops"])
def test_a_damaged_memory_is_refused_on_loading(model, name):
    arrays, key = model.weights.arrays, f"usual_{name}"
    damaged = replace(model.weights, arrays=arrays | {key: arrays[key][..., :-1]})
    with pytest.raises(nirscene.ModelError):
        nirscene.Model.from_bytes(nirscene.Model(model.manifest, damaged).to_bytes())


def played(model, pairs, apart_s=60):
    learner = benchmark.Learner(model)
    return [learner.see(apart_s * number, *pair) for number, pair in enumerate(pairs)], learner


def test_what_comes_gradually_is_learned_and_what_comes_at_once_is_not(model):
    fading_in = [porch(parcel=share) for share in np.linspace(0, 1, 25)]
    assert played(model, fading_in)[0] == ["clear"] * 25
    assert played(model, fading_in, apart_s=1)[0][-1] == "unusual"
    labels, learner = played(model, [porch(), *[porch(parcel=1)] * 4, porch()])
    assert (labels, learner.learned) == (["clear", *["unusual"] * 4, "clear"], 0)


def test_a_thing_that_comes_at_once_is_not_learned_though_it_is_too_faint_to_report(model):
    model = model.with_usual(*porch(parcel=0.25))  # as a shadow might lie, which hides some things
    faint = [porch(parcel=share) for share in np.linspace(0.3, 0.8, 26)]
    plainest = [pair for pair in faint if model.classify(*pair).label == "clear"][-1]
    labels, learner = played(model, [porch(), porch(), *[plainest] * 4])
    assert (labels, learner.learned) == (["clear"] * 6, 0)


@pytest.mark.parametrize("before_dark", [[porch(parcel=1)], []], ids=["by day", "in the dark"])
def test_dawn_does_not_teach_a_thing_that_the_dark_hid(model, before_dark):
    dawn = [porch(parcel=share, gain=0.35 + 0.4 * share) for share in np.linspace(0, 1, 25)]
    labels, _ = played(model, [porch(), *before_dark, porch(gain=0), *dawn, porch(parcel=1)])
    assert labels[-1] == "unusual"


def test_the_lamp_is_learned_unless_something_was_there_or_the_view_is_another(model):
    night, with_parcel = at_night(porch()), at_night(porch(parcel=1))
    labels, _ = played(model, [porch(), night, night, night, with_parcel])
    assert labels[3:] == ["clear", "unusual"]
    assert played(model, [porch(), porch(parcel=1), *[with_parcel] * 3])[1].learned == 0
    elsewhere = at_night(render_scene("forest", 0, SIZE))
    assert played(model, [porch(), *[elsewhere] * 3])[1].learned == 0


def test_on_real_footage_visitors_are_found_and_the_weather_is_not(shared_data):
    train, pictures, is_unusual = benchmark.task_of(shared_data / "footage" / "trail", "empty")
    model = benchmark.taught(benchmark.drawn(train, 0))
    area, found, false = benchmark.at_its_limit(model, pictures, is_unusual)
    assert area > 0.92
    assert found > 0.7
    assert false < 0.05
