"""The light must never be what tells two classes apart, and night need not be taught."""

import cv2
import numpy as np
import pytest

import nirscene
from benchmarks import edits
from benchmarks.light import Camera, teach
from benchmarks.robustness import states_of
from nirscene.device.simulated.lamp import under_lamp
from nirscene.offline.images import encode_image
from nirscene.offline.synthetic import render_scene


@pytest.fixture(scope="module")
def shots(real_pairs):
    """By state and light, eight pairs of a street through the simulated rig. Two are for asking."""
    states = states_of("5% of the frame", real_pairs[0], real_pairs[1:], np.random.default_rng(0))
    camera = Camera(seed=0)
    return {
        (name, light): camera.take(states[name], light, 8)
        for name in ("empty", "first")
        for light in ("day", "ir-lamp")
    }


def teach_with(shots, empty, first):
    """Each state gets that many examples by day and under the lamp."""
    counts = {"empty": empty, "first": first}
    return teach(
        {n: shots[n, "day"][:day] + shots[n, "ir-lamp"][:lamp] for n, (day, lamp) in counts.items()}
    )


def answers(model, shots):
    return {key: {model.classify(*p).label for p in pairs[6:]} for key, pairs in shots.items()}


@pytest.mark.parametrize(
    ("empty", "first"), [((5, 0), (5, 0)), ((6, 4), (4, 6)), ((4, 1), (5, 0)), ((4, 4), (5, 0))]
)
def test_states_are_named_by_day_and_night_however_the_night_was_taught(shots, empty, first):
    model = teach_with(shots, empty, first)
    assert answers(model, shots) == {key: {key[0]} for key in shots}
    assert (model.summary.accuracy, model.summary.answered) == (1, 1)
    lacks = any("no examples of first under the IR lamp" in note for note in model.summary.notes)
    assert lacks == (empty[1] > 0 == first[1])


def test_classes_that_share_no_light_are_right_or_unknown_and_training_says_why(shots):
    model = teach_with(shots, (0, 5), (5, 0))
    found = answers(model, shots)
    assert found["empty", "ir-lamp"] == {"empty"}
    assert found["first", "day"] == {"first"}
    assert found["first", "ir-lamp"] <= {"first", None}
    assert found["empty", "day"] <= {"empty", None}
    notes = " ".join(model.summary.notes)
    assert "no examples of empty with both bands lit" in notes
    assert "no examples of first under the IR lamp" in notes


def test_a_band_that_no_example_lit_is_unfamiliar_light(shots):
    model = teach_with(shots, (0, 3), (0, 3))
    rgb, nir = shots["first", "day"][0]
    assert model.classify(rgb, np.zeros_like(nir)).reason == "unfamiliar light"
    assert model.manifest.telling_bands == ("nir",)


def test_a_colour_camera_that_turns_grey_at_night_is_read_in_that_light(shots, tmp_path):
    def night(name, index):
        return under_lamp(cv2.cvtColor(shots[name, "day"][index][0], cv2.COLOR_RGB2GRAY))

    for name in ("empty", "first"):
        (tmp_path / name).mkdir()
        pictures = [pair[0] for pair in shots[name, "day"][:4]]
        pictures += [night(name, index) for index in range(4 * (name == "empty"))]
        for number, picture in enumerate(pictures):
            (tmp_path / name / f"{number}.png").write_bytes(encode_image(picture))
    model = nirscene.train(tmp_path)
    assert [model.classify(night(name, 7)).label for name in model.classes] == ["empty", "first"]
    assert "no examples of first in grey" in model.summary.notes[0]


def test_a_change_in_nir_alone_is_watched_there_and_unknown_without_it(real_pairs):
    rng = np.random.default_rng(0)
    states = states_of("NIR only", real_pairs[0], [], rng)
    model = teach({n: [edits.another_hour(s, rng) for _ in range(6)] for n, s in states.items()})
    assert model.manifest.telling_bands == ("nir",)
    for rgb, nir in (edits.another_hour(state, rng) for state in states.values()):
        assert model.classify(rgb, np.zeros_like(nir)).label is None


def test_classes_that_one_band_cannot_tell_apart_are_not_guessed_but_others_are_named(real_pairs):
    rng = np.random.default_rng(1)
    street, _, forest, _ = real_pairs
    states = states_of("NIR only", street, [], rng)
    states["object"] = edits.with_object(street, forest, edits.region(street[1].shape, rng))
    model = teach({n: [edits.another_hour(s, rng) for _ in range(6)] for n, s in states.items()})
    assert "in visible light alone, and are unknown there: after, before." in model.summary.notes[0]
    for name, state in states.items():
        for rgb, nir in (edits.another_hour(state, rng) for _ in range(10)):
            under_leds = model.classify(rgb, np.zeros_like(nir)).label
            assert under_leds == (name if name == "object" else None)
            assert model.classify(rgb, nir).label == name


def plain(level, rng):
    return edits.noisy([np.full((120, 160, 3), level), np.full((120, 160), level)], rng, 1)


@pytest.mark.parametrize(("level", "others"), [(170, (0, 60, 255)), (2, (170, 255))])
def test_a_plain_class_is_named_and_other_blank_frames_are_not(level, others):
    rng, street = np.random.default_rng(0), render_scene("street", 0, (160, 120))
    model = teach(
        {
            "open": [edits.another_hour(street, rng) for _ in range(4)],
            "shut": [plain(level, rng) for _ in range(4)],
        }
    )
    assert (model.summary.accuracy, model.summary.answered) == (1, 1)
    assert not any("blank" in note for note in model.summary.notes)
    assert model.classify(*plain(level, rng)).label == "shut"
    assert {model.classify(*plain(other, rng)).reason for other in others} == {"no signal"}


def test_a_few_black_examples_do_not_name_the_dark_and_count_as_unanswered():
    rng = np.random.default_rng(0)
    taken = {n: [render_scene(n, s, (160, 120)) for s in range(4)] for n in ("lake", "street")}
    taken["lake"] += [plain(2, rng) for _ in range(2)]
    model = teach(taken)
    assert model.classify(*plain(2, rng)).reason == "no signal"
    assert model.summary.answered == 0.8
    assert sum("blank" in note for note in model.summary.notes) == 2
