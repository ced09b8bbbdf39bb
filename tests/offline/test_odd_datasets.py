"""Legal but unusual datasets and settings give a model or a clear error."""

import numpy as np
import pytest

import nirscene
from nirscene.offline.images import encode_image
from nirscene.offline.synthetic import render_scene, write_dataset
from nirscene.offline.training.scene.region import suggest_region
from nirscene.pipeline.settings import Region
from nirscene.pipeline.tiles import TILES

KEYPOINTS = {"sampler": "keypoints", "keypoints": {"side_px": 160, "most": 60}}


def write_flat(root, levels_by_class):
    for name, levels in levels_by_class.items():
        (root / name).mkdir(parents=True)
        for level in levels:
            picture = np.full((120, 160, 3), level, np.uint8)
            (root / name / f"{level}.png").write_bytes(encode_image(picture, ".png"))
    return root


@pytest.mark.parametrize("encoders", [["msift"], ["tiles"], ["network", "tiles"]])
def test_any_list_of_encoders_gives_a_model_that_answers_and_explains(tmp_path, encoders):
    root = write_dataset(tmp_path, range(2), ["lake", "street"])
    model = nirscene.train(root, config={"encoders": encoders}, aligned=True)
    assert ("network" in model.weights.graphs) == ("network" in encoders)
    rgb, nir = render_scene("lake", 0)
    for pair in (rgb, nir), (rgb, 0 * nir), (0 * rgb, nir):
        explanation = model.explain(*pair, register=False)
        assert explanation.result.best == "lake"
        assert explanation.evidence.mean() > 0


def test_classes_that_are_all_blank_and_grey_give_a_model(tmp_path):
    model = nirscene.train(write_flat(tmp_path, {"dim": (60, 64), "bright": (200, 204)}))
    assert model.classify(np.full((120, 160, 3), 202, np.uint8)).best == "bright"


def test_blank_pictures_have_no_keypoints_for_the_fisher_head(tmp_path):
    root = write_flat(tmp_path, {"dim": (60, 64), "bright": (200, 204)})
    with pytest.raises(nirscene.InputError, match="no detail"):
        nirscene.train(root, config=KEYPOINTS)


def test_keypoints_in_one_example_only_give_a_model(tmp_path):
    root = write_flat(tmp_path, {"dim": (60, 64), "street": (200,)})
    (root / "street/a.png").write_bytes(encode_image(render_scene("street", 0)[0], ".png"))
    model = nirscene.train(root, config=KEYPOINTS)
    assert model.classify(render_scene("street", 0)[0]).best == "street"


def test_no_region_is_suggested_inside_one_too_small_to_divide():
    information = np.zeros((TILES, TILES))
    information[0, 0] = 1
    assert suggest_region(information, Region(right=0.5, bottom=0.5)).right < 0.1
    assert suggest_region(information, Region(right=0.003, bottom=0.003)) is None
