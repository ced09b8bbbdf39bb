import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nirscene
from benchmarks import knocks
from benchmarks.registration import corner_error_px, with_banner
from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import encode_image
from nirscene.offline.splits import SplitPlan
from nirscene.offline.synthetic import render_scene
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.steadying import steady_examples
from nirscene.pipeline.settings import Region, resolve_settings
from nirscene.pipeline.steadying import Pose, Reference
from nirscene.pipeline.weights import Weights

SIZE = 480, 360
BIN = {"left": 0.55, "top": 0.6, "right": 0.65, "bottom": 0.75}
STILL = np.eye(2, 3)
YARD = render_scene("lake", 0)


def turn(degrees=0, x=0, y=0):
    return cv2.getRotationMatrix2D((240, 180), degrees, 1) + np.array([[0, 0, x], [0, 0, y]])


def shot(state, aim=STILL, seed=0, view=YARD):
    """The yard with its bin out or in, from a camera with that aim, with sensor noise."""
    rng, bands = np.random.default_rng(seed), []
    for band in view:
        band = band.copy()
        if state == "out":
            cv2.rectangle(band, (275, 228), (300, 262), (230, 220, 60), cv2.FILLED)
        band = cv2.warpAffine(band, aim, SIZE, borderMode=cv2.BORDER_REFLECT)
        noise = rng.standard_normal(band.shape, np.float32)
        bands.append(cv2.convertScaleAbs(band * np.float32(rng.uniform(0.85, 1.05)) + noise))
    return bands


def darkness(shape):
    return np.random.default_rng(0).integers(0, 5, shape, np.uint8)


def teach(folder, examples, **settings):
    for number, (name, bands) in enumerate(examples):
        (folder / name).mkdir(exist_ok=True)
        for suffix, band in zip(("rgb", "nir"), bands, strict=False):
            (folder / name / f"{number:02}_{suffix}.jpg").write_bytes(encode_image(band, ".jpg"))
    return nirscene.train(folder, config=settings)


def bin_examples(aims=(STILL,) * 4):
    return [
        (state, shot(state, aim, seed + 10 * len(state)))
        for state in ("in", "out")
        for seed, aim in enumerate(aims)
    ]


def error_px(result, aim):
    found = result.pose.matrix_for(*SIZE)
    return corner_error_px(STILL if found is None else found, aim, SIZE[::-1])


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return teach(tmp_path_factory.mktemp("yard"), bin_examples(), roi=BIN)


@given(st.floats(-3, 3), st.floats(-24, 24), st.floats(-18, 18), st.sampled_from(["in", "out"]))
def test_a_knock_is_found_and_the_state_still_named(model, degrees, x, y, state):
    aim = turn(degrees, x, y)
    result = model.classify(*shot(state, aim, 99))
    assert error_px(result, aim) < 1
    assert (result.best, result.pose.moved) == (state, False)


def test_a_camera_that_has_not_moved_is_not_resampled(model):
    explained = model.explain(*shot("out", seed=99))
    assert explained.result.pose.matrix is None
    assert explained.view.knock is None
    assert "pose" not in explained.result.as_dict()


def test_the_view_says_where_it_lies_in_the_knocked_picture(model):
    still, knocked = (model.explain(*shot("out", aim)).view for aim in (STILL, turn(0, 20, -9)))
    points = np.zeros((1, 2))
    shift = knocked.to_source(points) - still.to_source(points)
    assert shift[0] == pytest.approx([20, -9], abs=1)


def test_under_the_lamp_nir_alone_shows_the_knock(model):
    rgb, nir = shot("out", aim := turn(2, -15, 10))
    assert error_px(model.classify(darkness(rgb.shape), nir), aim) < 1


def test_the_last_pose_holds_through_darkness_and_a_change_of_resolution(model):
    rgb, nir = shot("out", aim := turn(2, -15, 10))
    pose = model.classify(*(cv2.resize(band, (960, 720)) for band in (rgb, nir))).pose
    dark = darkness(rgb.shape), darkness(nir.shape)
    assert error_px(model.classify(*dark, last_pose=pose), aim) < 1
    assert model.classify(*dark).pose.matrix is None  # the model itself remembers nothing
    assert model.classify(*shot("out"), last_pose=pose).pose.matrix is None


@pytest.mark.parametrize(
    "bands",
    [shot("out", turn(0, 200, 0)), shot("out", turn(40)), render_scene("street", 0)],
    ids=["the region out of sight", "turned far", "another view"],
)
def test_a_camera_turned_too_far_is_moved_until_it_is_turned_back(model, bands):
    result = model.classify(*bands)
    assert (result.label, result.reason) == (None, "moved")
    dark = [darkness(band.shape) for band in bands]
    assert model.classify(*dark, last_pose=result.pose).pose.moved
    assert not model.classify(*shot("out"), last_pose=result.pose).pose.moved


def test_fog_and_a_lorry_are_not_movement(model):
    foggy = [cv2.GaussianBlur(band, (0, 0), 12) // 4 + 150 for band in shot("in")]
    blocked = shot("in")
    for band, lorry in zip(blocked, render_scene("street", 1), strict=True):
        band[:, :330] = lorry[:, :330]
    for bands in (foggy, blocked):
        pose = model.classify(*bands).pose
        assert (pose.matrix, pose.moved) == (None, False)


def test_a_burned_in_clock_does_not_hide_a_knock(tmp_path):
    def stamped(bands):
        return [with_banner(bands[0], "a bar at each end")]

    examples = [(state, stamped(bands)) for state, bands in bin_examples()]
    model, aim = teach(tmp_path, examples, roi=BIN), turn(1, 9, -6)
    assert error_px(model.classify(*stamped(shot("out", aim))), aim) < 1
    assert model.classify(*stamped(render_scene("street", 0))).reason == "moved"


def test_examples_from_before_and_after_a_knock_are_steadied_to_the_usual_aim(tmp_path):
    knock = turn(2, 22, -16)
    model = teach(tmp_path, bin_examples([knock, STILL, STILL, knock, STILL]), roi=BIN)
    assert model.summary.accuracy == 1
    for aim in (STILL, knock):
        result = model.classify(*shot("out", aim, 99))
        assert result.best == "out"
        assert error_px(result, aim) < 1


@pytest.mark.parametrize("wall_px", [0, 170])
def test_a_sliding_gate_that_fills_the_view_is_not_taken_for_a_knock(tmp_path, wall_px):
    gate = render_scene("forest", 0)[0]

    def picture(state, seed):
        frame = np.roll(gate, 20 if state == "open" else 0, axis=1)
        frame[:, :wall_px] = render_scene("street", 0)[0][:, :wall_px]
        return shot("in", seed=seed, view=[frame])

    states = "open", "shut"
    model = teach(tmp_path, [(states[n % 2], picture(states[n % 2], n)) for n in range(8)])
    assert (Reference.read(model.weights) is not None) == (wall_px > 0)
    for state in states:
        pose = model.classify(*picture(state, 99)).pose
        assert pose is None or (pose.matrix is None and not pose.moved)


def test_models_of_many_views_have_no_reference(synthetic_model, tmp_path):
    other = render_scene("street", 0)
    second_camera = [
        (state, shot(state, seed=n, view=other)) for n, state in enumerate(["in", "out"] * 3)
    ]
    for model in (synthetic_model, teach(tmp_path, bin_examples() + second_camera)):
        result = model.classify(*other)
        assert Reference.read(model.weights) is None
        assert result.pose is None
        assert "steady" not in result.timings_ms


def test_steadying_can_be_turned_off(tmp_path):
    model = teach(tmp_path, bin_examples([STILL] * 2), steady=False)
    assert model.classify(*shot("in")).pose is None


def test_a_region_follows_the_pose_and_stays_in_the_frame():
    pose = Pose((320, 240), np.array([[1.0, 0, 32], [0, 1, -24]]))
    now = pose.region_now(Region(left=0.5, top=0.05, right=0.7, bottom=0.25))
    assert list(now.model_dump().values()) == pytest.approx([0.6, 0, 0.8, 0.15])
    assert pose.share_in_sight(None) == pytest.approx(0.81)


@pytest.mark.parametrize("shape", [(0, 0, 2), (9, 400, 2), (240, 320), (200, 320, 2)])
def test_a_damaged_reference_is_refused(model, shape):
    damaged = model.weights | Weights({"steadying_edges_full": np.ones(shape, np.int8)})
    with pytest.raises(nirscene.ModelError):
        Reference.read(damaged)


def test_a_view_that_a_cat_hides_half_of_the_time_is_not_steadied(shared_data):
    dataset = read_dataset(shared_data / "footage/cat-flap/train")
    examples = load_examples(dataset, resolve_settings())
    for draw in SplitPlan(splits=3, train_per_class=10).draw(dataset.labels, dataset.classes):
        assert Reference.read(steady_examples(examples.subset(draw))[1]) is None


def test_a_real_webcam_taught_by_day_is_steadied_by_day_and_at_night(shared_data):
    rng = np.random.default_rng(0)
    day, night = (
        [nirscene.read_pair(p)[0] for p in sorted(shared_data.glob(f"footage/*/{part}/camera09/*"))]
        for part in ("train", "test")
    )
    model = knocks.teach(("ab"[n % 2], frame) for n, frame in enumerate(day[::2]))
    stored = Reference.read(model.weights).as_weights().arrays.values()
    assert sum(len(zlib.compress(array.tobytes())) for array in stored) < 60_000
    for frame in day[1::2] + night:
        aim = turn(rng.uniform(-3, 3), *rng.uniform(-22, 22, 2))
        knocked = cv2.warpAffine(frame, aim, frame.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
        found = model.classify(knocked).pose.matrix_for(*frame.shape[1::-1])
        assert corner_error_px(found, aim, frame.shape) < 2
        assert model.classify(frame).reason != "moved"
