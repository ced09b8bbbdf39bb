from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import nirscene
from benchmarks import edits
from nirscene.offline.synthetic import SCENES, render_scene

RGB, NIR = render_scene("lake", 50)
SHAPE = (*NIR.shape, 4)
RNG = np.random.default_rng(0)


@pytest.mark.parametrize("name", SCENES)
def test_new_scenes_are_named(synthetic_model, name):
    result = synthetic_model.classify(*render_scene(name, 50))
    assert (result.label, result.best, result.reason) == (name, name, None)
    assert result.registered
    assert result.confidence == max(result.scores.values())
    assert sum(result.scores.values()) == pytest.approx(1)


BLANKS = {
    "black": np.zeros(SHAPE),
    "white": np.full(SHAPE, 255),
    "flat": np.full(SHAPE, (40, 120, 60, 200)),
    "uniform noise": RNG.integers(0, 256, SHAPE),
    "grey noise": RNG.integers(0, 256, (*SHAPE[:2], 1)).repeat(4, axis=2),
    "dark noise": RNG.normal(6, 4, SHAPE).clip(0),
    "faint noise": RNG.normal(128, 5, SHAPE),
    "small noise": RNG.integers(0, 256, (48, 64, 4)),
}


@pytest.mark.parametrize("register", [True, False])
@pytest.mark.parametrize("kind", BLANKS)
def test_blank_and_noise_frames_are_unknown(synthetic_model, kind, register):
    frame = BLANKS[kind].astype(np.uint8)
    result = synthetic_model.classify(frame[..., :3], frame[..., 3], register=register)
    assert result.label is None
    assert result.best in SCENES


def test_fine_stripes_are_not_mistaken_for_noise(synthetic_model):
    stripes = np.tile(np.uint8([40] * 6 + [200] * 6), (360, 40))
    assert synthetic_model.classify(stripes, stripes).reason == "hidden"  # and not "no signal"


def test_halves_of_different_scenes_get_no_label(synthetic_model):
    result = synthetic_model.classify(render_scene("street", 1)[0], render_scene("forest", 1)[1])
    assert (result.label, result.registered, result.reason) == (None, False, "different scenes")


def test_a_pair_without_a_fit_is_still_answered(synthetic_model):
    rgb, nir = render_scene("living hedge", 50)
    flow = cv2.resize(np.random.default_rng(0).normal(0, 6, (24, 32, 2)), (480, 360))
    grid = np.dstack(np.meshgrid(range(480), range(360))) + flow
    windy = cv2.remap(
        nir, grid.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
    )
    result = synthetic_model.classify(rgb, windy)
    assert (result.label, result.registered) == ("living hedge", False)


@pytest.mark.parametrize("dark", [0, 1])
def test_a_model_taught_by_day_answers_from_whichever_band_is_lit(synthetic_model, dark):
    pair = [edits.in_the_dark(b, RNG) if i == dark else b for i, b in enumerate((RGB, NIR))]
    assert synthetic_model.classify(*pair).label == "lake"


def with_alpha(image):
    return np.dstack([image, np.full(image.shape[:2], 255, np.uint8)])


def read_only(image):
    return np.frombuffer(image.tobytes(), image.dtype).reshape(image.shape)


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image / 255,
        lambda image: (image / 255).astype(np.float32),
        lambda image: (image / 255).astype(np.float16),
        lambda image: image.astype(np.uint16) * 257,
        lambda image: (image.astype(np.uint16) * 257).astype(">u2"),
        lambda image: (image * (4095 / 255)).round().astype(np.uint16),
        lambda image: (image * (1023 / 255)).round().astype(np.uint16),
        lambda image: image.repeat(2, axis=1)[:, ::2],
        lambda image: image if image.ndim == 3 else np.dstack([image] * 3),
        lambda image: image if image.ndim == 3 else image[..., None],
        np.asfortranarray,
        with_alpha,
        read_only,
    ],
)
def test_every_array_type_gives_the_same_answer(synthetic_model, convert):
    assert synthetic_model.classify(convert(RGB), convert(NIR)) == synthetic_model.classify(
        RGB, NIR
    )


@pytest.mark.parametrize("size", [(320, 240), (1920, 1440), (4000, 3000)])
def test_any_resolution_gives_the_same_label(synthetic_model, size):
    assert synthetic_model.classify(cv2.resize(RGB, size), cv2.resize(NIR, size)).label == "lake"
    assert synthetic_model.classify(RGB, cv2.resize(NIR, size), register=False).label == "lake"


@pytest.mark.parametrize(
    ("rgb", "nir", "cause"),
    [
        (RGB, None, "NIR half is missing"),
        (np.where(RGB.max() == RGB, np.nan, RGB / 255), NIR, "visible image contains NaN"),
        (RGB, NIR.astype(float), "floats must be from 0 to 1"),
        (RGB.astype(np.int64), NIR, "type int64"),
        (RGB.transpose(2, 0, 1), NIR, "shape"),
        (None, NIR, "not NoneType"),
        ("lake_rgb.jpg", NIR, "not str"),
        (RGB[:5], NIR[:5], "at least 16"),
        (RGB, NIR.T, "is one turned"),
        (np.broadcast_to(np.uint8(0), (20000, 20000, 3)), NIR, "120 megapixels"),
    ],
)
def test_bad_arrays_are_refused_with_the_cause(synthetic_model, rgb, nir, cause):
    with pytest.raises(nirscene.InputError, match=cause):
        synthetic_model.classify(rgb, nir)


def test_threads_can_share_a_model_and_inputs_stay_untouched(synthetic_model):
    pairs = [render_scene(name, 60) for name in SCENES]
    copies = [(rgb.copy(), nir.copy()) for rgb, nir in pairs]
    alone = [synthetic_model.classify(*pair) for pair in pairs]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda pair: synthetic_model.classify(*pair), pairs * 30))
    assert together == alone * 30
    np.testing.assert_equal(pairs, copies)


def test_an_explanation_is_of_the_same_answer_and_covers_the_view(synthetic_model):
    explanation = synthetic_model.explain(RGB, NIR)
    assert explanation.result == synthetic_model.classify(RGB, NIR)
    assert len(explanation.frames) == len(explanation.entropy_bits) >= 4 * len(explanation.attended)
    scores = explanation.result.scores
    assert explanation.runner_up == sorted(scores, key=scores.get)[-2]
    assert explanation.evidence.shape == explanation.view.nir.shape
    assert explanation.evidence.mean() > 0


def test_descriptors_match_across_a_shift_with_opencv(synthetic_model):
    rgb, nir = render_scene(
        "street", 50, (896, 640)
    )  # four times the view, so 32 px is a patch step
    moved = [np.roll(band, 32, axis=1) for band in (rgb, nir)]
    first, second = (synthetic_model.describe(*p, register=False) for p in ((rgb, nir), moved))
    assert first.descriptors.shape == (len(first.frames), 39)
    matches = cv2.BFMatcher().match(first.descriptors, second.descriptors)
    shifts = [second.frames[m.trainIdx, :2] - first.frames[m.queryIdx, :2] for m in matches]
    np.testing.assert_allclose(np.median(shifts, axis=0), (32, 0), atol=0.01)


def test_vectors_are_nearest_within_a_class_and_have_one_length_in_any_light(synthetic_model):
    known, asked = (
        np.array([synthetic_model.describe(*render_scene(name, seed)).vector for name in SCENES])
        for seed in (70, 71)
    )
    nearest = np.linalg.norm(asked[:, None] - known, axis=2).argmin(axis=1)
    assert nearest.tolist() == list(range(len(SCENES)))
    assert synthetic_model.describe(np.zeros_like(RGB), NIR).vector.shape == known[0].shape
