"""The dense kernels against slow, obvious references."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nirscene.pipeline.dense import cells, layout
from nirscene.pipeline.dense.sampler import DenseSampler, view_size
from nirscene.pipeline.settings import DenseSettings
from nirscene.pipeline.view import View

seeds = st.integers(0, 2**16)


def reference_cells(band):
    """Each gradient as a sum of vectors along its two neighbouring directions."""
    gx, gy = np.zeros_like(band), np.zeros_like(band)
    gx[:, 1:-1] = band[:, 2:] - band[:, :-2]
    padded = np.pad(band, ((1, 1), (0, 0)), "edge")
    gy[:, 1:-1] = (padded[2:] - padded[:-2])[:, 1:-1]
    apart = np.abs(np.angle((gx + 1j * gy) * np.exp(-0.25j * np.pi * np.arange(8))[:, None, None]))
    parts = np.hypot(gx, gy) * np.sin(np.maximum(np.pi / 4 - apart, 0)) / np.sin(np.pi / 4)
    return in_cells(parts).mean(axis=(-3, -1))


def in_cells(planes):
    rows, columns = planes.shape[-2] // 4, planes.shape[-1] // 4
    return planes[..., : 4 * rows, : 4 * columns].reshape(*planes.shape[:-2], rows, 4, columns, 4)


def halved(bands):
    count, height, width = bands.shape
    return bands.reshape(count, height // 2, 2, width // 2, 2).mean(axis=(2, 4))


def sample(bands, **settings):
    view = View(np.zeros((*bands.shape[1:], 3), np.uint8), None, (0, 0, *bands.shape[:0:-1]))
    return DenseSampler(DenseSettings(**settings)).sample(view, bands)


def random_bands(seed, count=4, shape=(96, 128)):
    return np.random.default_rng(seed).random((count, *shape), np.float32)


@given(seeds, st.integers(4, 40), st.integers(4, 70))
def test_orientation_cells_match_the_reference(seed, height, width):
    band = random_bands(seed, 1, (height, width))[0]
    found = np.empty((8, height // 4, width // 4), np.float32)
    cells.orientation_cells(band, found)
    np.testing.assert_allclose(found, reference_cells(band), atol=1e-5)


@given(seeds, st.integers(1, 4))
def test_descriptors_and_cues_match_the_reference(seed, count):
    bands = random_bands(seed, count)
    patches = sample(bands)
    index = np.random.default_rng(seed).integers(len(patches))
    features = patches.describe(np.array([index]))
    x, y, size, _ = features.frames[0]
    for _ in range(int(np.log2(size / 16))):
        bands = halved(bands)
    left, top = (round((centre + 0.5) / (size / 4)) - 2 for centre in (x, y))
    quarters = np.s_[..., top // 2 : top // 2 + 2, left // 2 : left // 2 + 2]

    grey = reference_cells(bands[0])[:, top : top + 4, left : left + 4]
    expected = [np.sqrt(grey / (grey.sum() + 16 * 0.004))]
    for band in halved(bands)[1:]:
        chroma = reference_cells(band)[quarters]
        expected.append(0.5 * np.sqrt(chroma / (chroma.sum() + 4 * 0.002)))
    flat = np.concatenate([part.transpose(1, 2, 0).ravel() for part in expected])
    np.testing.assert_allclose(features.descriptors[0], flat, atol=1e-3)

    unsigned = grey.reshape(2, 4, -1).sum(axis=(0, 2))
    np.testing.assert_allclose(patches.cues[index, :4], unsigned / (grey.sum() + 0.064), atol=1e-4)

    levels, pixels = features.levels.reshape(count, 9), in_cells(halved(bands))
    np.testing.assert_allclose(levels[:, :4], pixels.mean((2, 4))[quarters].reshape(-1, 4), 1e-4)
    np.testing.assert_allclose(levels[:, 4:8], pixels.std((2, 4))[quarters].reshape(-1, 4), 1e-2)


def test_each_band_is_normalised_by_itself():
    bands = random_bands(0)
    weaker = bands * np.float32([1, 1, 0.5, 1])[:, None, None]
    strong, weak = (sample(b).describe(np.arange(50)).descriptors for b in (bands, weaker))
    np.testing.assert_allclose(weak, strong, rtol=0.02)


@given(seeds)
def test_attention_keeps_the_lowest_entropy_of_every_block(seed):
    patches = sample(random_bands(0))
    bits = np.random.default_rng(seed).random(len(patches), np.float32)
    chosen = patches.attend(bits)
    np.testing.assert_array_equal(bits[chosen], bits.reshape(-1, 4).min(axis=1))
    blocks = patches.frames.reshape(-1, 4, 4)
    assert (np.ptp(blocks[..., :2], axis=1) == blocks[:, 0, 2:3] / 4).all()  # one cell apart


@pytest.mark.parametrize("mode", ["tree", "grid", "random"])
def test_the_modes_compared_with_attention_cost_the_same(mode):
    patches = sample(random_bands(0), attention=mode)
    assert 4 * len(set(patches.attend(np.zeros(len(patches), np.float32)))) == len(patches)


@given(seeds, st.integers(1, 30), st.integers(1, 30))
def test_tiles_share_out_cells_by_area(seed, rows, columns):
    planes = random_bands(seed, 2, (rows, columns))
    fine = planes.repeat(4, axis=1).repeat(4, axis=2)
    expected = fine.reshape(2, 4, rows, 4, columns).mean(axis=(2, 4))
    np.testing.assert_allclose(layout._tile_means(planes, 4), expected, atol=1e-5)


@given(st.integers(8, 9000), st.integers(8, 9000), st.integers(96, 512), st.integers(2, 4))
def test_every_shape_and_setting_gives_finite_features(width, height, side_px, levels):
    size = view_size(width, height, DenseSettings(side_px=side_px))
    patches = sample(random_bands(0, 3, size[::-1]), levels=levels)
    features = patches.describe(patches.attend(patches.cues[:, 0].copy()))
    assert len(features.descriptors) > 20
    for part in (features.descriptors, features.levels, *features.format1_layouts().values()):
        assert np.isfinite(part).all()
