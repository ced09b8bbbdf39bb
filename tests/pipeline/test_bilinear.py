import platform

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from nirscene.pipeline import bilinear, view

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the reference is on x86")
SIZES = st.tuples(st.integers(1, 400), st.integers(1, 400))


@given(SIZES, SIZES, st.sampled_from([(), (3,)]))
@example((320, 240), (224, 160), (3,))
@example((8, 8), (192, 192), ())
def test_it_gives_the_same_bytes_as_opencv(size, wanted, channels):
    frame = np.random.default_rng(0).integers(0, 256, (410, 410, *channels), np.uint8)
    crop = frame[5 : 5 + size[1], 3 : 3 + size[0]]
    np.testing.assert_array_equal(bilinear.resize(crop, wanted), cv2.resize(crop, wanted))


def test_other_processors_give_the_same_answer(synthetic_model, real_pairs, monkeypatch):
    on_x86, used, resize = synthetic_model.classify(*real_pairs[0]), [], bilinear.resize
    monkeypatch.setattr(view, "_ON_X86", False)
    monkeypatch.setattr(bilinear, "resize", lambda *given: used.append(1) or resize(*given))
    assert synthetic_model.classify(*real_pairs[0]) == on_x86
    assert used
