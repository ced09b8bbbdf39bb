"""Steadying on real webcam footage. Only the section `cost` measures time."""

import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import nirscene
from benchmarks import light
from benchmarks.common import DATA, EPFL, interleaved_ms, load_pairs, print_table, run_sections
from benchmarks.registration import corner_error_px
from nirscene.offline.images import encode_image
from nirscene.pipeline.steadying import Reference

FOOTAGE = DATA / "footage"
CAMERAS = [f"day-to-night/{{}}/camera{number:02}" for number in (1, 3, 5, 7, 9, 11)]
HARBOUR = "weather/{}/*"
SIZE = 640, 480
INSET = slice(290, 430), slice(420, 504)  # rows and columns
REGION = {"left": 420 / 640, "top": 290 / 480, "right": 504 / 640, "bottom": 430 / 480}
STATES = "empty", "occupied"
EXAMPLES, TESTS = 10, 15  # of each state


@cache
def pictures(pattern):
    return [nirscene.read_pair(path)[0] for path in sorted(FOOTAGE.glob(f"{pattern}/*.jpg"))]


def random_knock(size, rng):
    """A turn of up to 3°, and a shift of up to 5% of each side."""
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(-3, 3), 1)
    matrix[:, 2] += rng.uniform(-0.05, 0.05, 2) * size
    return matrix


def knocked(image, matrix):
    """A mirror image fills the new margin."""
    return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def with_states(frames, part, count, rng):
    """`count` frames for each state, with a picture of the parking space in that state set in."""
    for state in STATES:
        spaces = pictures(f"parking/{part}/{state}")
        for index in rng.choice(len(spaces), count, replace=False):
            frame = cv2.resize(frames[rng.integers(len(frames))], SIZE)
            frame[INSET] = cv2.resize(spaces[index], frame[INSET].shape[1::-1])
            yield state, frame


def teach(examples, **settings):
    """A model from (class, picture) pairs."""
    with tempfile.TemporaryDirectory() as folder:
        for number, (name, picture) in enumerate(examples):
            (Path(folder) / name).mkdir(exist_ok=True)
            (Path(folder) / name / f"{number:03}.png").write_bytes(encode_image(picture))
        return nirscene.train(folder, config=settings)


def right(model, tests):
    return [model.classify(picture).label == state for state, picture in tests]


def knocks():
    """Each camera is taught by day. It is tested on other frames, with later parking pictures."""
    rng, scores = np.random.default_rng(0), {}
    for camera in [*CAMERAS, HARBOUR]:
        first, later = pictures(camera.format("train")), pictures(camera.format("test"))
        unseen = {"harbour, months later": later}
        if camera != HARBOUR:
            first, unseen = first[::2], {"six webcams by day": first[1::2], "at night": later}
        examples = list(with_states(first, "train", EXAMPLES, rng))
        models = [teach(examples, roi=REGION, steady=steady) for steady in (True, False)]
        for title, frames in unseen.items():
            still = list(with_states(frames, "test", TESTS, rng))
            moved = [(state, knocked(picture, random_knock(SIZE, rng))) for state, picture in still]
            row = [right(model, tests) for model in models for tests in (still, moved)]
            scores.setdefault(title, []).append(row)
    scores["all"] = [row for rows in scores.values() for row in rows]
    print_table(
        ["Right, %", "still", "knocked", "still, `steady: false`", "knocked, `steady: false`"],
        [[title, *(100 * np.mean(rows, (0, 2))).round(1)] for title, rows in scores.items()],
    )


def moved():
    """Whole-view models of real footage, asked about every frame that they were not taught."""
    rng, rows = np.random.default_rng(0), []
    for camera in [*CAMERAS, HARBOUR, "cat-flap/{}/*", "parking/{}/*"]:
        first, later = pictures(camera.format("train")), pictures(camera.format("test"))
        taught = rng.permutation(len(first))[: min(2 * EXAMPLES, len(first) // 2)]
        model = teach(("ab"[n % 2], first[index]) for n, index in enumerate(taught))
        by_day = [frame for index, frame in enumerate(first) if index not in taught]
        still = [model.classify(frame).reason == "moved" for frame in by_day + later]
        # A third of the view is new, and shows what lay at the other side.
        turned = [
            model.classify(np.roll(frame, frame.shape[1] // 3, axis=1)).reason == "moved"
            for frame in by_day
        ]
        reference = Reference.read(model.weights)
        without = nirscene.Model(model.manifest, _without(model.weights, reference))
        size_kb = (len(model.to_bytes()) - len(without.to_bytes())) // 1000
        counts = (f"{sum(flags)} of {len(flags)}" for flags in (still, turned))
        rows.append([camera.replace("/{}", "").strip("/*"), size_kb or "many views", *counts])
    print_table(["Footage", "Reference, kB", '"moved" when still', "when turned by a third"], rows)


def _without(weights, reference):
    dropped = reference.as_weights().arrays if reference else {}
    kept = {name: array for name, array in weights.arrays.items() if name not in dropped}
    return type(weights)(kept, weights.graphs)


def lamp():
    """EPFL views through the simulated rig, taught by day and then knocked under the IR lamp."""
    rng, camera, errors, false_alarms = np.random.default_rng(0), light.Camera(0), [], []
    for pair in load_pairs(EPFL)[1][::9]:
        pair = [cv2.resize(band, light.SIZE, interpolation=cv2.INTER_AREA) for band in pair]
        model = light.teach({name: camera.take(pair, "day", 4, rng) for name in "ab"})
        false_alarms.append(model.classify(*camera.take(pair, "ir-lamp", 1)[0]).reason == "moved")
        for _ in range(3):
            knock = random_knock(light.SIZE, rng)
            taken = camera.take([knocked(band, knock) for band in pair], "ir-lamp", 1)[0]
            pose = model.classify(*taken).pose
            found = pose and pose.matrix_for(*light.SIZE)
            errors.append(corner_error_px(found, knock, light.SIZE[::-1]) / light.SIZE[0])
    print(
        f"Under the lamp: {np.sum(np.less(errors, 0.01))} of {len(errors)} knocks found to within "
        f"1% of the width, {np.isinf(errors).sum()} not found; "
        f'{sum(false_alarms)} of {len(false_alarms)} still views called "moved"\n'
    )


def cost():
    """The mean time of a whole answer on one thread, over the six webcams."""
    rng, times = np.random.default_rng(0), {}
    for camera in CAMERAS:
        first, later = pictures(camera.format("train")), pictures(camera.format("test"))
        examples = list(with_states(first[::2], "train", EXAMPLES, rng))
        models = {steady: teach(examples, roi=REGION, steady=steady) for steady in (True, False)}
        by_day, at_night = (
            [picture for _, picture in with_states(frames, "test", TESTS, rng)]
            for frames in (first[1::2], later)
        )
        moved = [knocked(picture, random_knock(SIZE, rng)) for picture in by_day]
        cases = {"still": by_day, "knocked": moved, "night": at_night}
        contenders = {steady: model.classify for steady, model in models.items()}
        with threadpool_limits(1):
            for title, frames in cases.items():
                taken = interleaved_ms(contenders, [(frame,) for frame in frames])
                times.setdefault(title, []).append([taken[True], taken[False]])
    rows = [[title, *np.mean(taken, axis=0).round(2)] for title, taken in times.items()]
    print_table(["Mean ms", "steadied", "`steady: false`"], rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    run_sections(__doc__, knocks, moved, lamp, cost)
