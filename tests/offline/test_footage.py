"""Ten examples of real footage, tested on later days; attention and evidence on an inset."""

import numpy as np
import pytest

from benchmarks import footage

pytestmark = pytest.mark.usefixtures("shared_data")


@pytest.mark.parametrize(("name", "least_right"), [("parking", 95), ("day-to-night", 75)])
def test_ten_examples_still_work_weeks_later_and_at_night(name, least_right):
    top, right, wrong = footage.ours({}, footage.SETS[name], draws=1)
    assert top >= 95
    assert right >= least_right
    assert wrong <= 1


def test_attention_finds_the_part_that_differs_and_the_evidence_lies_there():
    root = footage.inset_set("parking")
    [model] = footage.models_of(root, {}, draws=1)
    test, pictures = footage.load_part(root, "test")
    actual, pictures = np.array(test.classes)[list(test.labels)][::6], pictures[::6]
    peaks = footage.peaks_in_inset(model, "parking", pictures, actual)
    assert len(peaks) >= 0.8 * len(pictures)
    assert np.mean(peaks) >= 0.9

    region, (width, height) = model.summary.suggested_region, footage.FRAME_SIZE
    left, top, inset_width, inset_height = footage.INSETS["parking"]
    found = np.array([[region.left, region.top], [region.right, region.bottom]]) * (width, height)
    inset = np.array([[left, top], [left + inset_width, top + inset_height]])
    shared = np.minimum(found[1], inset[1]) - np.maximum(found[0], inset[0])
    assert (shared >= 0.9 * (inset[1] - inset[0])).all()
    assert (found[1] - found[0]).prod() <= width * height / 8
    explanation = model.explain(pictures[0])
    assert len(explanation.attended) < len(explanation.frames) / 8
