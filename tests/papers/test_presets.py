from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

import nirscene
from benchmarks.papers import in_clutter
from nirscene.offline.images import encode_image
from nirscene.offline.synthetic import render_scene, write_dataset
from nirscene.offline.training.matching import votes
from nirscene.offline.training.matching.nbnn import nearest_graph
from nirscene.pipeline.heads.nbnn import NbnnHead
from nirscene.pipeline.settings import VoteSettings, resolve_settings
from nirscene.pipeline.weights import Weights

PRESETS = ("place", "msift-paper", "isift-paper")
NAMES = ("forest", "lake", "street")
SMALL = {"keypoints": {"side_px": 256, "most": 300}}
scene = cache(render_scene)


@pytest.fixture(scope="module")
def objects(tmp_path_factory):
    """One RGB+NIR view of each of three things."""
    return write_dataset(tmp_path_factory.mktemp("objects"), [0], NAMES)


@pytest.fixture(scope="module")
def trained(objects):
    return cache(lambda preset: nirscene.train(objects, preset, config=SMALL, aligned=True))


@pytest.fixture(scope="module")
def place_of_buildings(shared_data):
    return nirscene.train(shared_data / "buildings" / "train", "place")


def pictures(folder):
    return [(p.parent.name, nirscene.read_pair(p)[0]) for p in sorted(folder.rglob("*.jpg"))]


@pytest.mark.parametrize("preset", PRESETS)
def test_one_view_is_enough_to_know_it_turned_and_scaled(trained, preset):
    matrix = cv2.getRotationMatrix2D((240, 180), 70, 1.2)
    for name in NAMES:
        pair = [cv2.warpAffine(band, matrix, (480, 360)) for band in scene(name, 0)]
        assert trained(preset).classify(*pair, register=False).label == name


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("shape", [(16, 16), (20, 400), (360, 480)])
def test_a_view_without_keypoints_is_unknown(trained, preset, shape):
    ramp = np.broadcast_to(np.linspace(0.2, 0.8, shape[1]), shape)
    for grey in (np.zeros(shape), ramp):
        result = trained(preset).classify(grey, grey)
        assert (result.label, result.outline) == (None, None)
        assert sum(result.scores.values()) == pytest.approx(1)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_class_without_keypoints_is_named(tmp_path, preset):
    write_dataset(tmp_path, [0], NAMES[:1])
    (tmp_path / "wall").mkdir()
    for band in ("rgb", "nir"):
        plain = encode_image(np.full((90, 120, 3), 128, np.uint8))
        (tmp_path / "wall" / f"a_{band}.png").write_bytes(plain)
    with pytest.raises(nirscene.InputError, match="too few keypoints in 'wall'"):
        nirscene.train(tmp_path, preset, config=SMALL, aligned=True)


def test_place_learns_a_single_object_inside_a_region(tmp_path):
    config = SMALL | {"roi": {"left": 0.5}}
    model = nirscene.train(write_dataset(tmp_path, [0], ["forest"]), "place", config=config)
    known, other = scene("forest", 0), scene("forest", 1)

    def halves(left, right):
        return [np.hstack([a[:, :240], b[:, 240:]]) for a, b in zip(left, right, strict=True)]

    result = model.classify(*halves(other, known))
    assert result.label == "forest"
    assert 239 <= min(x for x, _ in result.outline) < 270
    assert model.classify(*halves(known, other)).label is None
    with pytest.raises(nirscene.InputError, match="only class"):
        nirscene.train(tmp_path, "isift-paper")


def test_place_does_not_learn_a_backdrop_that_objects_share(tmp_path):
    def photograph(seed, degrees):
        rgb = scene("forest", 7)[0].copy()
        if seed is not None:
            rgb[90:270, 140:340] = scene("living hedge", seed)[0][110:290, 140:340, ::-1]
        matrix = cv2.getRotationMatrix2D((240, 180), degrees, 1.1)
        return cv2.warpAffine(rgb, matrix, (480, 360), borderMode=cv2.BORDER_REFLECT)

    for seed in range(2):
        (tmp_path / str(seed)).mkdir()
        (tmp_path / str(seed) / "a.png").write_bytes(encode_image(photograph(seed, 3 * seed)))
    model = nirscene.train(tmp_path, "place")
    assert [model.classify(photograph(seed, -5)).label for seed in (0, 1, 2, None)] == [
        *("0", "1", None, None)
    ]


def test_place_knows_the_buildings_and_no_others(shared_data, place_of_buildings):
    model, root = place_of_buildings, shared_data / "buildings"
    results = [(name, model.classify(image)) for name, image in pictures(root / "test")]
    assert sum(result.best == name for name, result in results) >= 19
    assert sum(result.label == name for name, result in results) >= 18
    assert all(result.label in (name, None) for name, result in results)
    assert not any(model.classify(image).label for _, image in pictures(root / "background"))
    assert len(model.to_bytes()) < 250_000


def test_place_outlines_a_turned_and_partly_hidden_building(shared_data, place_of_buildings):
    [(name, image)] = pictures(shared_data / "buildings" / "test" / "building06")
    clutter = pictures(shared_data / "buildings" / "background")[0][1]
    pasted, quad = in_clutter(image, clutter, 130, 0.6)
    result = place_of_buildings.classify(pasted)
    assert result.label == name
    outline, quad = np.float32(result.outline), np.float32(quad)
    shared = cv2.intersectConvexConvex(outline, quad)[0]
    assert shared / (cv2.contourArea(outline) + cv2.contourArea(quad) - shared) > 0.6


def test_isift_attends_to_few_keypoints_and_rejects_background(trained):
    model = trained("isift-paper")
    seen = model.explain(scene("street", 0)[0])
    assert 0 < len(seen.attended) <= 0.4 * len(seen.frames)
    skipped = np.delete(seen.entropy_bits, seen.attended)
    assert seen.entropy_bits[seen.attended].max() <= skipped.min()
    rows, columns = np.indices((360, 480)) // 30
    assert model.classify(np.float32((rows + columns) % 2)).label is None


def test_the_store_skips_twins_and_descriptors_that_nothing_vouches_for():
    rng = np.random.default_rng(0)
    paired, lonely = rng.standard_normal((2, 2, 30, 16), np.float32)
    descriptors = np.vstack([*paired, *paired + 0.01, *lonely])
    images = np.repeat([0, 1, 2, 3, 0, 1], 30)
    described = votes.TrainingDescriptors(Weights(), descriptors, descriptors, images % 2, images)
    bits = votes.rate(described, resolve_settings("isift-paper")).bits
    assert bits[:120].max() < 0.2
    assert bits[120:] == pytest.approx(1)
    store = votes.sparse_store(described, bits, 0.45, VoteSettings(store_bits=0.5, stored_share=1))
    assert store.sizes.tolist() == [30, 30]


def test_nbnn_picks_the_class_that_brute_force_picks():
    rng = np.random.default_rng(0)
    stores = [rng.standard_normal((count, 8), np.float32) for count in (900, 1500, 2500)]
    head = NbnnHead(nearest_graph(stores), 3, threads=1)
    for store in stores:
        queries = store[-20:] + rng.standard_normal((20, 8), np.float32) / 3
        sums = [((queries[:, None] - s) ** 2).sum(axis=2).min(axis=1).sum() for s in stores]
        logits = np.log(head.probabilities(queries))
        assert np.corrcoef(logits, sums)[0, 1] < -0.999


@pytest.mark.parametrize(
    "config",
    [
        {"sampler": "dense", "head": "nbnn"},
        {"sampler": "keypoints", "head": "fisher", **SMALL},
        {"preset": "msift-paper", "keypoints": {"side_px": 200, "pooling": "max", "band": "nir"}},
    ],
)
def test_samplers_and_heads_interchange(tmp_path, config):
    names = ("forest", "street")
    model = nirscene.train(write_dataset(tmp_path, range(3), names), config=config, aligned=True)
    assert [model.classify(*scene(name, 9), register=False).best for name in names] == list(names)
    assert model.classify(np.zeros((90, 120, 3)), np.zeros((90, 120))).label is None


def test_settings_that_cannot_work_are_refused(objects):
    with pytest.raises(nirscene.SettingsError, match="needs 'sampler: keypoints'"):
        nirscene.train(objects, "place", config={"sampler": "dense"})
    with pytest.raises(nirscene.SettingsError, match="needs NIR"):
        nirscene.train(objects, "place", config={"bands": "rgb", "keypoints": {"band": "nir"}})


@pytest.mark.parametrize("preset", PRESETS)
def test_a_damaged_array_is_refused_or_harmless(trained, preset):
    model = trained(preset)
    for name, array in model.weights.arrays.items():
        cut = [array[..., :-1], array[:-1], array[:0]] if array.ndim else []
        refused = 0
        for damaged in (*cut, -array, np.zeros_like(array), np.full(array.shape, 127, array.dtype)):
            weights = replace(model.weights, arrays=model.weights.arrays | {name: damaged})
            try:
                opened = nirscene.Model(model.manifest, weights)
                scores = opened.classify(*scene("lake", 0), register=False).scores
                assert sum(scores.values()) == pytest.approx(1)
            except nirscene.ModelError:
                refused += 1
        assert refused or not cut, name
