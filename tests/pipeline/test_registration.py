import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nirscene
from benchmarks.registration import BANNERS, LARGE, RIG_SIZED, corner_error_px, warped, with_banner
from nirscene.offline.synthetic import render_scene
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.view import make_view

STREET = render_scene("street", 0)


@pytest.fixture(scope="module")
def real_pairs(shared_data):
    return [nirscene.read_pair(p) for p in sorted(shared_data.glob("epfl-9x20/*/*_rgb.jpg"))[::4]]


@pytest.mark.parametrize("limits", [RIG_SIZED, LARGE])
def test_real_pairs_register_within_two_pixels(real_pairs, limits):
    rng, errors = np.random.default_rng(0), []
    for rgb, nir in real_pairs:
        moved, truth = warped(nir, limits, rng)
        errors.append(corner_error_px(nirscene.register(rgb, moved).matrix, truth, nir.shape))
    assert np.mean(np.less(errors, 2)) >= 0.85
    assert not any(5 < error < np.inf for error in errors)


def test_unrelated_real_images_are_refused_as_different_scenes(real_pairs):
    found = [
        nirscene.register(rgb, cv2.resize(other, rgb.shape[1::-1]))
        for (rgb, _), (_, other) in zip(real_pairs[:20], real_pairs[20:], strict=False)
    ]
    assert not any(alignment.accepted or alignment.matrix is not None for alignment in found)
    assert sum(alignment.same_scene for alignment in found) <= 2


def test_full_size_tiff_pairs_are_nearly_aligned(shared_data):
    for path in shared_data.glob("epfl-tiff/*_rgb.tiff"):
        rgb, nir = nirscene.read_pair(path)
        assert corner_error_px(nirscene.register(rgb, nir).matrix, np.eye(2, 3), nir.shape) < 3


@settings(max_examples=15)
@given(st.integers(0, 999), st.booleans())
def test_a_warp_is_found_even_if_the_contrast_is_inverted(seed, inverted):
    rgb, nir = STREET
    moved, truth = warped(255 - nir if inverted else nir, LARGE, np.random.default_rng(seed))
    assert corner_error_px(nirscene.register(rgb, moved).matrix, truth, nir.shape) < 1


def test_keypoints_find_a_turn_beyond_the_sweep():
    rgb, nir = render_scene("forest", 0)
    truth = cv2.getRotationMatrix2D((240, 180), 40, 1)
    found = nirscene.register(rgb, cv2.warpAffine(nir, truth, (480, 360)))
    assert corner_error_px(found.matrix, truth, nir.shape) < 1


@pytest.mark.parametrize("scale", [0.5, 2])
def test_the_matrix_maps_to_the_nir_image_at_its_own_size(scale):
    rgb, nir = STREET
    found = nirscene.register(rgb, cv2.resize(nir, None, fx=scale, fy=scale))
    truth = np.array([[scale, 0, (scale - 1) / 2], [0, scale, (scale - 1) / 2]])
    assert corner_error_px(found.matrix, truth, nir.shape) < 0.5 * scale


@pytest.mark.parametrize("seed_matrix", [np.eye(2, 3), np.array([[1.0, 0, 90], [0, 1, -70]])])
def test_a_seed_right_or_wrong_leads_to_the_same_fit(seed_matrix):
    rgb, nir = STREET
    moved, truth = warped(nir, RIG_SIZED, np.random.default_rng(1))
    found = nirscene.register(rgb, moved, seed=nirscene.Alignment(True, 99, seed_matrix))
    assert corner_error_px(found.matrix, truth, nir.shape) < 0.5


@pytest.mark.parametrize(
    "nir",
    [
        np.zeros_like(STREET[1]),
        np.full_like(STREET[1], 128),
        np.random.default_rng(0).integers(0, 12, STREET[1].shape, np.uint8),
        cv2.GaussianBlur(STREET[1], (0, 0), 20),
    ],
)
def test_a_featureless_band_is_refused_but_may_be_the_same_scene(nir):
    found = nirscene.register(STREET[0], nir)
    assert (found.accepted, found.matrix, found.same_scene) == (False, None, True)


@given(st.integers(16, 90), st.integers(16, 300), st.integers(0, 99))
def test_small_and_narrow_noise_is_refused_without_a_crash(height, width, seed):
    noise = np.random.default_rng(seed).integers(0, 256, (height, width, 4), np.uint8)
    assert not nirscene.register(noise[..., :3], noise[..., 3]).accepted


@given(st.integers(0, 999))
def test_the_view_is_aligned_and_cropped_to_the_overlap(seed):
    grey = cv2.GaussianBlur(STREET[1], (0, 0), 2) // 2 + 100
    truth = warped(grey, LARGE, np.random.default_rng(seed))[1]
    pair = Pair(np.dstack([grey] * 3), cv2.warpAffine(grey, truth, (480, 360)))
    view = make_view(pair, truth, None, lambda width, height: (160, 120))
    difference = np.abs(view.rgb[..., 0].astype(int) - view.nir)[1:-1, 1:-1]
    assert difference.mean() < 2
    assert difference.max() < 30  # a corner outside the overlap would be black


@pytest.mark.parametrize("kind", BANNERS)
def test_a_clock_burned_into_both_halves_does_not_pull_the_fit(shared_data, kind):
    rng = np.random.default_rng(0)
    # Water gives little to fit by, so a banner once outweighed it.
    for path in sorted(shared_data.glob("epfl-9x20/water/*_rgb.jpg")):
        rgb, nir = nirscene.read_pair(path)
        moved = warped(nir, RIG_SIZED, rng)[0]
        plain = nirscene.register(rgb, moved).matrix
        found = nirscene.register(with_banner(rgb, kind), with_banner(moved, kind)).matrix
        if plain is not None and found is not None:
            assert corner_error_px(found, plain, nir.shape) < 3, path.name


@pytest.mark.parametrize("number", [8, 10, 11, 13, 16, 17, 18])
def test_a_facade_is_not_matched_one_window_along(shared_data, number):
    rgb, nir = nirscene.read_pair(sorted(shared_data.glob("epfl-9x20/urban/*_rgb.jpg"))[number])
    rng = np.random.default_rng(number)
    for degrees in (5, 15) * 10:
        moved, truth = warped(nir, (degrees, 0.1, 40), rng, cv2.BORDER_CONSTANT)
        assert corner_error_px(nirscene.register(rgb, moved).matrix, truth, nir.shape) < 3


def test_a_seed_one_window_along_is_not_believed():
    rgb, nir = (band.copy() for band in STREET)
    windows = (np.indices(nir.shape) % 24 < 10).all(axis=0)[:, 100:]
    nir[:, 100:] = rgb[:, 100:, 0] = rgb[:, 100:, 1] = rgb[:, 100:, 2] = 200 - 150 * windows
    seed = nirscene.Alignment(True, 99, np.array([[1.0, 0, 24], [0, 1, 0]]))
    found = nirscene.register(rgb, nir, seed=seed).matrix
    assert found is None or corner_error_px(found, np.eye(2, 3), nir.shape) < 1
