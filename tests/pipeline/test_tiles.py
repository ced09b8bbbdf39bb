import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nirscene.pipeline.dense.cells import unsigned_cells
from nirscene.pipeline.tiles import TILES, describe_tiles, tile_of


def slow_unsigned_cells(band):
    """Each doubled gradient, solved as a sum of its two nearest directions."""
    padded = np.pad(band.astype(float), ((1, 1), (0, 0)), "edge")
    cells = np.zeros((8, band.shape[0] // 4, band.shape[1] // 4))
    for y, x in np.ndindex(band.shape[0], band.shape[1] - 2):
        gx, gy = padded[y + 1, x + 2] - padded[y + 1, x], padded[y + 2, x + 1] - padded[y, x + 1]
        angle = 2 * np.arctan2(gy, gx) % (2 * np.pi)
        nearest = int(angle // (np.pi / 4)) + np.arange(2)
        basis = np.array([np.cos(nearest * np.pi / 4), np.sin(nearest * np.pi / 4)])
        parts = np.linalg.solve(basis, np.hypot(gx, gy) * np.array([np.cos(angle), np.sin(angle)]))
        cells[nearest % 8, y // 4, (x + 1) // 4] += parts / 16
    return cells


def test_unsigned_cells_agree_with_the_slow_reference():
    band = np.random.default_rng(0).random((16, 24), np.float32)
    np.testing.assert_allclose(unsigned_cells(band), slow_unsigned_cells(band), atol=1e-5)


def test_edges_are_the_same_in_a_negative_and_at_half_the_contrast():
    bands = np.random.default_rng(0).random((1, 160, 224), np.float32)
    edges = describe_tiles(bands)[..., :8]
    np.testing.assert_allclose(describe_tiles(1 - bands)[..., :8], edges, atol=1e-4)
    np.testing.assert_allclose(describe_tiles(bands / 2)[..., :8], edges, rtol=0.02)


@given(st.integers(16, 300), st.integers(16, 300), st.integers(1, 4))
def test_any_view_gives_finite_tiles(height, width, count):
    tiles = describe_tiles(np.random.default_rng(0).random((count, height, width), np.float32))
    assert tiles.shape == (TILES, TILES, 8 + count)
    assert np.isfinite(tiles).all()


def test_a_spot_changes_the_tile_that_it_lies_on_most():
    bands = np.full((1, 160, 224), 0.3, np.float32)
    bands[0, 42:52, 152:166] = 0.9
    [tile] = tile_of(np.array([[159.0, 47, 16, 0]]), (224, 160))
    assert describe_tiles(bands)[..., 8].argmax() == tile == 3 * TILES + 8
