import shutil

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

import nirscene
from benchmarks import edits
from benchmarks.robustness import states_of, teach
from nirscene.offline.dataset import read_dataset
from nirscene.offline.evaluation import cross_evaluate
from nirscene.offline.export.encoder import encoder_graph
from nirscene.offline.splits import SplitPlan
from nirscene.offline.synthetic import render_scene, write_dataset
from nirscene.offline.training import examples as examples_module
from nirscene.offline.training.entropy import fit_tree, parzen_entropy_bits
from nirscene.offline.training.folds import assign_folds
from nirscene.offline.training.scene import ridge
from nirscene.offline.training.scene.vocabulary import fit_vocabulary
from nirscene.pipeline.graphs import Graph
from nirscene.pipeline.settings import resolve_settings
from nirscene.pipeline.tree import EntropyTree


@pytest.fixture
def small(tmp_path):
    return write_dataset(tmp_path / "small", range(3), ["lake", "street"])


def test_real_pairs_are_recognised_by_a_small_model(shared_data):
    dataset = read_dataset(shared_data / "epfl-9x20")
    figures = cross_evaluate(dataset, resolve_settings(), SplitPlan(splits=2)).as_dict()
    assert figures["accuracy"] >= 0.86
    assert figures["answered"] >= 0.75
    assert figures["answered_accuracy"] > figures["accuracy"]


def test_a_seed_repeats_whether_or_not_views_stay_in_memory(small, monkeypatch):
    first = nirscene.train(small, seed=3).to_bytes()
    monkeypatch.setattr(examples_module, "_KEPT_VIEW_BYTES", 0)
    assert nirscene.train(small, seed=3).to_bytes() == first
    assert (
        nirscene.train(small, seed=4).weights.graphs
        != nirscene.Model.from_bytes(first).weights.graphs
    )


@pytest.mark.parametrize("shard_rows", [ridge._SHARD_ROWS, 100])
def test_three_examples_hold_their_own_against_twenty(small, monkeypatch, shard_rows):
    monkeypatch.setattr(ridge, "_SHARD_ROWS", shard_rows)
    model = nirscene.train(write_dataset(small, range(20), ["forest"]))
    assert model.summary.examples == {"forest": 20, "lake": 3, "street": 3}
    for name in model.classes:
        assert [model.classify(*render_scene(name, s)).label for s in range(90, 93)] == [name] * 3


def test_nir_tells_apart_what_rgb_cannot_and_the_summary_says_so(tmp_path):
    root = write_dataset(tmp_path, range(12), ["living hedge", "plastic hedge"])
    assert nirscene.train(root).summary.accuracy == 1
    colour_only = nirscene.train(root, config={"bands": "rgb"})
    assert not colour_only.needs_nir
    assert colour_only.summary.accuracy < 0.8
    assert colour_only.summary.confusions
    results = [colour_only.classify(render_scene("living hedge", s)[0]) for s in range(50, 60)]
    assert sum(result.label is None for result in results) >= 7


def test_nothing_outside_the_region_of_interest_matters(small):
    model = nirscene.train(small, config={"roi": {"left": 0.5, "top": 0.25}})
    pair = render_scene("lake", 9)
    before = model.classify(*pair, register=False)
    for band in pair:
        band[:90], band[:, :240] = 0, 255
    assert model.classify(*pair, register=False) == before


@pytest.mark.parametrize("dark", [0, 1])
def test_a_model_taught_with_one_dark_band_answers_from_the_other(tmp_path, dark):
    rng = np.random.default_rng(0)

    def shot(name, seed):
        pair = render_scene(name, seed)
        return [edits.in_the_dark(b, rng) if i == dark else b for i, b in enumerate(pair)]

    taken = {name: [shot(name, seed) for seed in range(4)] for name in ("lake", "street")}
    model = nirscene.train(edits.write_examples(tmp_path, taken))
    assert [model.classify(*shot(name, 9)).label for name in taken] == list(taken)


@pytest.mark.parametrize("kind", ["5% of the frame", "NIR only"])
def test_states_taught_from_near_duplicates_survive_a_change_of_light(real_pairs, kind):
    rng = np.random.default_rng(0)
    states = states_of(kind, real_pairs[0], real_pairs[1:], rng)
    model = teach(states, edits.same_moment, rng)
    assert "near-duplicates" in model.summary.notes[-1]
    for name, pair in states.items():
        for stops in (-1, 1):
            assert model.classify(*edits.same_moment(edits.exposed(pair, stops), rng)).label == name
    assert [model.classify(*elsewhere).label for elsewhere in real_pairs[1:]] == [None] * 3


def test_a_state_and_its_mirror_image_can_be_different_classes(real_pairs):
    states = {
        "left": real_pairs[0],
        "right": [np.ascontiguousarray(band[:, ::-1]) for band in real_pairs[0]],
    }
    model = teach(states, edits.another_hour, np.random.default_rng(0))
    assert [model.classify(*pair).label for pair in states.values()] == list(states)


def test_bursts_stay_in_one_fold(tmp_path):
    rng = np.random.default_rng(0)
    places = [render_scene("street", seed) for seed in range(3)]
    taken = {
        "places": [edits.same_moment(place, rng) for place in places for _ in range(4)],
        "hours": [
            edits.same_moment(edits.exposed(places[0], s), rng)
            for s in (-1, 0, 1)
            for _ in range(4)
        ],
    }
    dataset = read_dataset(edits.write_examples(tmp_path, taken))
    folds = assign_folds(examples_module.load_examples(dataset, resolve_settings()))
    for bursts in folds.of_example.reshape(2, 3, 4):
        assert (bursts == bursts[:, :1]).all()
        assert len(set(bursts[:, 0])) == 3


def test_unusable_datasets_are_refused_with_every_cause(small):
    for band in ("rgb", "nir"):
        shutil.copy(small / f"lake/synthetic0000_{band}.jpg", small / f"street/again_{band}.jpg")
    (small / "lake/synthetic0001_nir.jpg").write_bytes(b"")
    with pytest.raises(
        nirscene.InputError, match=r"(?s)0001_nir.jpg.*empty.*again_rgb.*same picture"
    ):
        nirscene.train(small)


def test_too_little_to_learn_from_is_refused(tmp_path):
    with pytest.raises(nirscene.InputError, match="only class"):
        nirscene.train(write_dataset(tmp_path, range(3), ["lake"]))
    with pytest.raises(nirscene.InputError, match="too few examples of 'street'"):
        nirscene.train(write_dataset(tmp_path, range(1), ["street"]))


@pytest.mark.parametrize("name", ["levels", "descriptors"])
def test_the_encoder_graph_computes_the_textbook_fisher_vector(name):
    rng = np.random.default_rng(0)
    values, heights = rng.random((500, 12), np.float32), rng.random((500, 1), np.float32)
    words = fit_vocabulary(values, heights, 6, 4, seed=0)
    graph = Graph(encoder_graph({name: words}))
    attention = rng.random((60, 1), np.float32)
    inputs = {name: values[:60], "heights": heights[:60], "attention": attention}
    found = graph.run(inputs)[f"{name}_block"][0]

    x = (values @ words.projection + heights @ words.lift + words.offset)[:60, None]
    sigma, priors = np.sqrt(words.variances), words.priors[:, None]
    log_joint = np.log(words.priors) + norm.logpdf(x, words.means, sigma).sum(axis=2)
    q = attention * softmax(log_joint / 3, axis=1)  # our departures: softer, and weighted
    z = (x - words.means) / sigma
    u = (q[..., None] * z).sum(axis=0) / np.sqrt(priors)
    v = (q[..., None] * (z**2 - 1)).sum(axis=0) / np.sqrt(2 * priors)
    vector = np.hstack([u, v])
    vector = np.sign(vector) * np.sqrt(np.abs(vector))
    if name == "descriptors":
        vector /= np.sqrt((vector**2).sum(axis=1, keepdims=True) + 50)
    vector = vector.ravel()
    np.testing.assert_allclose(found, vector / np.linalg.norm(vector), atol=1e-3)


def test_entropy_is_low_only_where_other_images_of_one_class_agree():
    places = {"own class": 0, "shared": 10, "alone": 20, "own image": 30}
    points = np.repeat(list(places.values()), [40, 30, 1, 9]).astype(np.float32)[:, None]
    labels = np.r_[[0] * 40, [0] * 20, [1] * 10, [1] * 10]  # 60 against 20
    images = np.r_[np.arange(71), [99] * 9]
    bits = parzen_entropy_bits(points, labels, images, radius=1, prior_weight=1)
    assert bits[0] < 0.2
    assert bits[40] > 0.95  # 20 against 10, but of a class three times the size
    np.testing.assert_allclose(bits[70:], 1)


@pytest.mark.parametrize("min_leaf", [1, 150, 1000])
def test_the_exported_tree_predicts_what_scikit_learn_does(min_leaf):
    from sklearn.tree import DecisionTreeRegressor

    cues = np.random.default_rng(0).random((1000, 6), np.float32)
    bits = np.sin(5 * cues[:, 0]) + cues[:, 3]
    reference = DecisionTreeRegressor(max_depth=5, min_samples_leaf=min_leaf, random_state=0)
    found = EntropyTree.read(fit_tree(cues, bits, 5, min_leaf).as_weights()).predict(cues)
    np.testing.assert_allclose(found, reference.fit(cues, bits).predict(cues), atol=1e-6)


@pytest.mark.parametrize(
    "protocol", [SplitPlan(), SplitPlan("blocked"), SplitPlan("random", 3, 2, 5)]
)
def test_protocols_split_each_class_without_overlap(protocol):
    labels = np.repeat([0, 1], 20)
    splits = protocol.split(labels, ["a", "b"])
    tested = protocol.test_per_class or {"random": 4, "blocked": 5}[protocol.name]
    for train, test in splits:
        assert not set(train) & set(test)
        assert np.bincount(labels[test]).tolist() == [tested] * 2
        assert len(train) == 2 * (protocol.train_per_class or 20 - tested)
    if protocol.name == "blocked":
        assert [test[:5].tolist() for _, test in splits] == np.arange(20).reshape(4, 5).tolist()
