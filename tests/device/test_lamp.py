import numpy as np
import pytest

from nirscene.device import gamma
from nirscene.device.simulated.lamp import under_lamp


def test_the_lamp_fades_with_distance_and_towards_the_edge_of_its_beam():
    light = gamma.decode(under_lamp(np.full((120, 160), 128, np.uint8)))
    assert light[90, 86] > 3 * light[5, 86]
    assert light[90, 86] > 2.5 * light[90, 0]


def test_an_object_casts_a_shadow_on_its_side_away_from_the_lamp():
    wall = np.full((240, 320), 128, np.uint8)
    with_box = wall.copy()
    with_box[120:160, 150:180] = 200
    change = gamma.decode(under_lamp(with_box)) / gamma.decode(under_lamp(wall))
    assert change[140, 148] < 0.3
    assert change[140, 183] > 0.7


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (333, 47)])
def test_a_picture_of_any_shape_keeps_it_and_black_stays_black(shape):
    night = under_lamp(np.zeros(shape, np.uint8))
    assert (night.shape, night.dtype, night.max()) == (shape, np.uint8, 0)
