"""Floors on the suite's tasks, the hard ones too, and what must never get a name."""

from itertools import chain, product

import numpy as np
import pytest

import nirscene
from benchmarks import hiding, suite, tasks
from nirscene.offline.work import in_parallel

pytestmark = pytest.mark.usefixtures("shared_data")


def taught(task, preset, root=0):
    root = tasks.roots_of(task)[root]
    return next(suite.models_of(root, {"preset": preset}, draws=1, seed=0)), root


@pytest.mark.parametrize(
    ("task", "preset", "least_top", "least_right", "most_wrong"),
    [
        ("parking", "scene", 95, 95, 1),
        ("day-to-night", "fused", 95, 75, 1),
        ("weather", "scene", 74, 50, 9),
        ("cat-flap", "fused", 85, 70, 7),
        ("lego", "fused", 80, 45, 7),
        ("coins", "fused", 72, 50, 9),
    ],
)
def test_ten_examples_still_work_later(task, preset, least_top, least_right, most_wrong):
    model, root = taught(task, preset)
    figures = suite.measure(model, task, root)
    assert figures["top"] >= least_top
    assert figures["right"] >= least_right
    assert figures["wrong"] <= most_wrong
    assert max(figures.get(cover, 0) for cover in hiding.COVERS) <= 5


def test_the_tiles_do_not_drown_the_network_on_a_sunny_day():
    model, root = taught("lot", "fused", tasks.LOT_SPACES.index("25"))
    assert suite.measure(model, "lot", root, hidden=False)["top"] >= 85


def peaks_in_inset(model, task, pictures, actual, margin_px):
    """For each right answer, whether the evidence map's highest point is inside the inset."""
    left, top, width, height = tasks.INSETS[task] + margin_px * np.array([-1, -1, 2, 2])

    def inside(explanation):
        row, column = divmod(explanation.evidence.argmax(), explanation.evidence.shape[1])
        [(x, y)] = explanation.view.to_source(np.array([[column, row]], float))
        return left <= x < left + width and top <= y < top + height

    explained = zip(in_parallel(model.explain, pictures), actual, strict=True)
    return [inside(one) for one, label in explained if one.result.best == label]


@pytest.fixture(scope="module")
def inset():
    """A model of the parking inset, and some test pictures with their classes."""
    model, root = taught("parking inset", "fused")
    test, pictures = tasks.load_part(root, "test")
    return model, pictures[::10], np.array(test.classes)[list(test.labels)][::10]


# The network's cells are two tiles wide, so its peak may lie half a tile outside.
@pytest.mark.parametrize(("preset", "margin_px"), [("scene", 0), ("fused", 27)])
def test_attention_finds_the_part_that_differs_and_the_evidence_lies_there(
    inset, preset, margin_px
):
    model, pictures, actual = inset
    if preset == "scene":
        model, _ = taught("parking inset", preset)
    peaks = peaks_in_inset(model, "parking inset", pictures, actual, margin_px)
    assert len(peaks) >= 0.8 * len(pictures)
    assert np.mean(peaks) >= 0.9

    region, (width, height) = model.summary.suggested_region, tasks.FRAME_SIZE
    left, top, inset_width, inset_height = tasks.INSETS["parking inset"]
    found = np.array([[region.left, region.top], [region.right, region.bottom]]) * (width, height)
    box = np.array([[left, top], [left + inset_width, top + inset_height]])
    shared = np.minimum(found[1], box[1]) - np.maximum(found[0], box[0])
    assert (shared >= 0.9 * (box[1] - box[0])).all()
    assert (found[1] - found[0]).prod() <= width * height / 8
    explanation = model.explain(pictures[0])
    assert len(explanation.attended) < len(explanation.frames) / 8


def test_a_person_in_the_way_hides_the_state_and_a_passer_by_does_not(inset):
    (model, pictures, actual), rng = inset, np.random.default_rng(0)

    def with_people(in_the_way):
        edited = (
            hiding.with_person(p, "parking inset", rng, in_the_way=in_the_way) for p in pictures
        )
        return [model.classify(picture) for picture in edited]

    assert np.mean([model.classify(p).label for p in pictures] == actual) >= 0.8
    before, beside = with_people(True), with_people(False)
    assert sum(r.label not in (None, name) for r, name in zip(before, actual, strict=True)) <= 2
    assert np.mean([result.reason == "hidden" for result in before]) >= 0.6
    unchanged = [r.label == model.classify(p).label for r, p in zip(beside, pictures, strict=True)]
    assert np.mean(unchanged) >= 0.9


@pytest.mark.parametrize("cover", ["plain", "blur"])
def test_a_covered_part_is_hidden(inset, cover):
    (model, pictures, _), rng = inset, np.random.default_rng(0)
    results = [model.classify(hiding.covered(p, "parking inset", cover, rng)) for p in pictures]
    assert np.mean([result.reason == "hidden" for result in results]) >= 0.9


def test_doors_left_part_way_are_not_called_shut(real_pairs):
    rng, part_way = np.random.default_rng(1), []
    cases = product(suite.PRESETS, (False, True))
    for (view, _), (preset, with_region) in zip(real_pairs, cases, strict=True):
        door = hiding.Door.in_view(view, rng)
        labels = suite.door_labels(door, preset, door.region if with_region else None, rng)
        assert (set(labels.pop(0)), set(labels.pop(1))) == ({"shut"}, {"open"})
        assert set(labels[0.5]) == {None}
        part_way += chain(*labels.values())
    assert part_way.count("shut") <= 0.05 * len(part_way)


@pytest.mark.parametrize("preset", suite.PRESETS)
def test_three_examples_beside_twenty_are_named_and_training_asks_for_more(tmp_path, preset):
    root = tasks.SETS["parking"]
    (train, pictures), rng = tasks.load_part(root, "train"), np.random.default_rng(0)
    for label, count in enumerate((20, 3)):
        for index in rng.choice(np.flatnonzero(np.equal(train.labels, label)), count, False):
            tasks.save_picture(tmp_path / train.classes[label], index, pictures[index])
    model = nirscene.train(tmp_path, preset)
    many, few = model.summary.by_class.values()
    assert few.needs_more
    assert model.summary.accuracy == pytest.approx((many.accuracy + few.accuracy) / 2)
    figures = suite.measure(model, "parking", root, hidden=False)
    assert figures["top"] >= 90
    assert figures["right"] >= 70
