import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.spatial.distance import cdist

from benchmarks.papers import opencv_sift, our_sift, oxford_matches
from nirscene.offline.synthetic import render_scene
from nirscene.offline.training.matching.slants import move_frames
from nirscene.pipeline.arrays import unit_rows
from nirscene.pipeline.keypoints.consensus import find_consensus
from nirscene.pipeline.keypoints.histograms import gradient_histograms, normalise
from nirscene.pipeline.keypoints.kdtree import KdTree
from nirscene.pipeline.keypoints.sampler import find_keypoints, grey_descriptors
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.registration.paper import align_by_matches
from nirscene.pipeline.settings import KeypointSettings
from nirscene.pipeline.view import corners, transform_points

SEEDS = st.integers(0, 2**32 - 1)


def texture(seed, shape=(120, 160)):
    noise = np.random.default_rng(seed).standard_normal(shape, np.float32)
    return 0.5 + cv2.GaussianBlur(noise, (0, 0), 2.5)


@pytest.mark.parametrize("sequence", ["boat", "leuven"])
def test_matches_as_well_as_opencv_on_the_oxford_sequences(shared_data, sequence):
    ours, theirs = (
        oxford_matches(sift, shared_data / "oxford" / sequence, (2, 4))
        for sift in (our_sift, opencv_sift)
    )
    for (correct, found), (rival_correct, _) in zip(ours, theirs, strict=True):
        assert correct >= 0.9 * rival_correct
        assert correct >= 0.8 * found


@given(st.floats(50, 70), st.floats(50, 70), st.floats(2.5, 9), st.sampled_from([-0.4, 0.4]))
def test_a_blob_is_found_at_its_place_and_size(x, y, sigma, contrast):
    rows, columns = np.indices((128, 128))
    blob = 0.5 + contrast * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))
    frame = find_keypoints(blob.astype(np.float32), KeypointSettings())[1][0]
    assert frame[:2] == pytest.approx((x, y), abs=0.1 * sigma)
    assert frame[2] / 12 == pytest.approx(sigma * 2 ** (-1 / 6), rel=0.08)  # a DoG's finer blur


@given(SEEDS, st.floats(0, 6.28), st.floats(5, 150), st.booleans())
def test_histograms_agree_with_a_slow_reference(seed, angle, x, root):
    band, y, sigma = texture(seed), 60.3, 2.0
    down, across = (np.indices((16, 16)) - 7.5) * sigma
    columns = x + np.cos(angle) * across - np.sin(angle) * down
    rows = y + np.sin(angle) * across + np.cos(angle) * down
    grid = map_coordinates(band, [rows, columns], order=1, mode="nearest")
    expected = np.zeros((4, 4, 8))
    for i, j in np.ndindex(15, 15):
        (a, b), (c, d) = grid[i : i + 2, j : j + 2]
        gradient = complex(b + d - a - c, c + d - a - b)
        weight = abs(gradient) / (np.sqrt(abs(gradient) + 1 / 255) if root else 1)
        weight *= np.exp(-((i - 7) ** 2 + (j - 7) ** 2) / 72)
        bins = (np.angle(gradient) * 4 / np.pi - np.arange(8) + 4) % 8 - 4
        offsets = (i - 7) / 3 + 1.5 - np.arange(4), (j - 7) / 3 + 1.5 - np.arange(4), bins
        expected += weight * np.einsum("a,b,c", *(np.maximum(0, 1 - abs(o)) for o in offsets))
    found = gradient_histograms([np.stack([band] * 4)], np.float32([[x, y, 24, angle]]), root)
    assert found[0] == pytest.approx(expected.ravel(), abs=0.01 * expected.max())


@given(SEEDS)
def test_normalising_is_lowes_clip_or_its_square_root(seed):
    raw = np.random.default_rng(seed).exponential(size=(3, 128)).astype(np.float32) ** 3
    raw[0] = 0
    clipped = np.minimum(unit_rows(raw), 0.2)
    for root, expected in ((False, unit_rows(clipped)), (True, unit_rows(np.sqrt(clipped)))):
        normalise(found := raw.copy(), root)
        assert found == pytest.approx(expected, abs=1e-5)


@given(st.integers(8, 40), st.integers(8, 40), SEEDS)
def test_any_small_picture_gives_finite_descriptors(height, width, seed):
    space, frames = find_keypoints(texture(seed, (height, width)), KeypointSettings())
    assert np.linalg.norm(grey_descriptors(space, frames, True), axis=1) == pytest.approx(
        1, abs=1e-4
    )


@given(st.integers(1, 700), st.integers(1, 20), SEEDS)
def test_the_tree_is_exact_when_it_may_visit_every_leaf(count, dimensions, seed):
    rng = np.random.default_rng(seed)
    points, queries = (rng.standard_normal((n, dimensions), np.float32) for n in (count, 9))
    rows, squared = KdTree(points).nearest(queries, 3, leaves=16)
    truth, real = cdist(queries, points, "sqeuclidean"), min(count, 3)
    assert squared[:, :real] == pytest.approx(np.sort(truth)[:, :real], abs=1e-3)
    assert np.take_along_axis(truth, rows, 1)[:, :real] == pytest.approx(
        squared[:, :real], abs=1e-3
    )
    assert (squared[:, real:] > 1e9).all()


def test_a_few_leaves_find_most_close_neighbours():
    rng = np.random.default_rng(0)
    points = rng.standard_normal((20_000, 40), np.float32) / np.sqrt(np.arange(1, 41, dtype="f"))
    rows, _ = KdTree(points).nearest(points[:300] + rng.normal(0, 0.12, (300, 40)), 1, leaves=6)
    assert np.mean(rows[:, 0] == np.arange(300)) > 0.9


@given(st.floats(-180, 180), st.floats(0.5, 2), st.floats(-5e-4, 5e-4), SEEDS)
def test_consensus_recovers_a_homography_among_more_false_matches(degrees, zoom, slant, seed):
    rng = np.random.default_rng(seed)
    stored = rng.uniform((0, 0, 20, 0), (400, 300, 60, 6.28), (200, 4)).astype(np.float32)
    descriptors = unit_rows(rng.standard_normal((200, 16), np.float32))
    matrix = np.vstack([cv2.getRotationMatrix2D((200, 150), degrees, zoom), [slant, 0, 1]])
    frames, tree = move_frames(stored, matrix), KdTree(descriptors)
    false = rng.permutation(200)[:130]
    frames[false] = frames[np.roll(false, 1)]
    found = find_consensus(tree, stored, frames, descriptors + rng.normal(0, 0.02, (200, 16)))
    errors = move_frames(stored, found.matrix)[:, :2] - move_frames(stored, matrix)[:, :2]
    assert found.matches > 45
    assert np.median(np.linalg.norm(errors, axis=1)) < 2
    assert find_consensus(tree, stored, np.roll(frames, 1, 0), descriptors).score < 6


def test_the_papers_registration_needs_its_fifty_matches():
    rgb, nir = render_scene("street", 1)
    truth = cv2.getRotationMatrix2D((240, 180), 8, 1.05)
    pair = Pair(rgb, cv2.warpAffine(nir, truth, (480, 360)))
    found, points = align_by_matches(pair, 50), corners((0, 0, 480, 360))
    assert found.accepted
    assert transform_points(found.matrix, points) == pytest.approx(
        transform_points(truth, points), abs=1
    )
    refused = align_by_matches(pair, found.inliers + 1)
    assert (refused.accepted, refused.matrix, refused.same_scene) == (False, None, True)
    assert not align_by_matches(Pair(rgb, np.zeros_like(nir)), 50).accepted
    assert not align_by_matches(Pair(rgb, render_scene("forest", 2)[1]), 50).accepted
