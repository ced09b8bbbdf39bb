"""The keypoint presets against OpenCV: python -m benchmarks.papers [PART...].

The parts are keypoints, accuracy, place and msift; the last two measure time, on one thread.
"""

import shutil
import tempfile
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import nirscene
from benchmarks.common import DATA, EPFL, interleaved_ms, load_pairs, print_table, run_sections
from benchmarks.paper_recipe import PaperRecipe
from nirscene.offline.splits import SplitPlan
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.trainer import fit_model
from nirscene.pipeline.keypoints.sampler import find_keypoints, grey_descriptors
from nirscene.pipeline.settings import KeypointSettings, resolve_settings
from nirscene.pipeline.view import corners, fit_within, shrink, transform_points

BUILDINGS = DATA / "buildings"
OXFORD_KEYPOINTS = 1000
RATIO = 0.8  # Lowe's test
# Long side, trees and checks. Of seven settings from 160 to 480 pixels: the quickest that has all
# 20 plain test views right, and the largest.
FLANN_SETTINGS = {"OpenCV": (240, 1, 16), "OpenCV at 480 pixels": (480, 4, 32)}


class OpenCvPlaces:
    """OpenCV's SIFT and FLANN's k-d trees; each match that passes the ratio test is a vote."""

    def __init__(self, images, labels, side_px, trees, checks):
        self._side_px = side_px
        described = list(map(self._describe, images))
        self._matcher = cv2.FlannBasedMatcher({"algorithm": 1, "trees": trees}, {"checks": checks})
        self._matcher.add([np.concatenate(described)])
        cv2.setRNGSeed(0)
        self._matcher.train()
        self._labels = np.repeat(labels, list(map(len, described)))

    def predict(self, rgb):
        pairs = self._matcher.knnMatch(self._describe(rgb), 2)
        rows = [a.trainIdx for a, b in pairs if a.distance < RATIO * b.distance]
        return np.bincount(self._labels[rows], minlength=1).argmax()

    def _describe(self, rgb):
        small = shrink(rgb, fit_within(*rgb.shape[1::-1], self._side_px))
        return cv2.SIFT.create().detectAndCompute(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), None)[1]


def our_sift(grey):
    space, frames = find_keypoints(grey / np.float32(255), KeypointSettings(most=OXFORD_KEYPOINTS))
    return frames[:, :2], grey_descriptors(space, frames, root=False)


def opencv_sift(grey):
    keypoints, descriptors = cv2.SIFT.create(OXFORD_KEYPOINTS).detectAndCompute(grey, None)
    return cv2.KeyPoint.convert(keypoints), descriptors


def oxford_matches(sift, folder, numbers):
    """For each numbered picture: (matches within 3 pixels of the truth, all matches)."""
    sources, first = sift(cv2.imread(str(folder / "img1.png"), cv2.IMREAD_GRAYSCALE))
    for number in numbers:
        targets, second = sift(cv2.imread(str(folder / f"img{number}.png"), cv2.IMREAD_GRAYSCALE))
        truth = cv2.perspectiveTransform(sources[None], np.loadtxt(folder / f"H1to{number}p"))[0]
        pairs = cv2.BFMatcher().knnMatch(first, second, 2)
        kept = [a for a, b in pairs if a.distance < RATIO * b.distance]
        errors = np.array([np.linalg.norm(truth[m.queryIdx] - targets[m.trainIdx]) for m in kept])
        yield int((errors < 3).sum()), len(errors)


def in_clutter(image, clutter, degrees, zoom):
    """`image` turned and scaled on `clutter`, with its left quarter hidden; and its corners."""
    height, width = image.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, zoom)
    behind = cv2.resize(clutter, (width, height))
    hidden = np.hstack([behind[:, : width // 4], image[:, width // 4 :]])
    cv2.warpAffine(hidden, matrix, (width, height), behind, borderMode=cv2.BORDER_TRANSPARENT)
    return behind, transform_points(matrix, corners((0, 0, width, height)))


def views(part):
    return [(p.parent.name, nirscene.read_pair(p)[0]) for p in sorted(BUILDINGS.glob(part))]


def keypoints():
    rows = [
        [name, sift.__name__]
        + [f"{a} of {b}" for a, b in oxford_matches(sift, DATA / "oxford" / name, range(2, 7))]
        for name in ("boat", "leuven")
        for sift in (our_sift, opencv_sift)
    ]
    print_table(["sequence", "correct matches", *(f"1 → {n}" for n in range(2, 7))], rows)


def accuracy():
    test, background = views("test/*/*"), [image for _, image in views("background/*")]
    rng = np.random.default_rng(0)
    cluttered = [
        (name, in_clutter(image, behind, rng.uniform(-180, 180), rng.uniform(0.55, 1.3))[0])
        for (name, image), behind in zip(test, background, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        for building in (BUILDINGS / "train").iterdir():
            (Path(folder) / building.name).mkdir()
            shutil.copy(min(building.iterdir()), Path(folder) / building.name)
        models = {
            "place": nirscene.train(BUILDINGS / "train", "place"),
            "place, one view": nirscene.train(folder, "place"),
            "isift-paper": nirscene.train(BUILDINGS / "train", "isift-paper"),
        }
    rows = []
    for title, model in models.items():
        rows.append([title, len(model.to_bytes()) // 1000])
        for pictures in (test, cluttered):
            results = [(name, model.classify(image)) for name, image in pictures]
            answers = [result.label == name for name, result in results if result.label]
            on_top = sum(result.best == name for name, result in results)
            rows[-1].append(f"{on_top} / {sum(answers)} / {answers.count(False)}")
        rows[-1].append(sum(model.classify(image).label is None for image in background))
        rows[-1] += _shares(model, [image for _, image in test])
    dataset, pairs = load_pairs(BUILDINGS / "train")
    for title, settings in FLANN_SETTINGS.items():
        rival = OpenCvPlaces([rgb for rgb, _ in pairs], dataset.labels, *settings)
        on_top = [
            sum(dataset.classes[rival.predict(image)] == name for name, image in pictures)
            for pictures in (test, cluttered)
        ]
        rows.append([title, "", *on_top, "", "", ""])
    header = ["of 20", "kB", "on top / answered / wrong", "in clutter", "background unknown"]
    print_table([*header, "stored", "searched"], rows)


def _shares(model, test):
    tested = list(map(model.explain, test))
    trained = sum(len(model.explain(image).frames) for _, image in views("train/*/*"))
    trained *= sum(model.summary.examples.values()) / len(list(BUILDINGS.glob("train/*/*")))
    searched = sum(len(e.attended) for e in tested) / sum(len(e.frames) for e in tested)
    return [f"{model.weights.arrays['store_sizes'].sum() / trained:.0%}", f"{searched:.0%}"]


def place():
    """The other 180 objects of the larger model are the EPFL scenes, one view each."""
    with tempfile.TemporaryDirectory() as folder:
        for building in (BUILDINGS / "train").iterdir():
            (Path(folder) / building.name).symlink_to(building.resolve())
        for number, path in enumerate(sorted(EPFL.glob("*/*_rgb.jpg"))):
            (Path(folder) / f"scene{number}").mkdir()
            shutil.copyfile(path, Path(folder) / f"scene{number}" / "view.jpg")
        larger = nirscene.train(folder, "place")
    dataset, pairs = load_pairs(BUILDINGS / "train")
    contenders = {
        title: OpenCvPlaces([rgb for rgb, _ in pairs], dataset.labels, *settings).predict
        for title, settings in FLANN_SETTINGS.items()
    }
    contenders |= {
        "place": nirscene.train(BUILDINGS / "train", "place").classify,
        "place, 200 objects": larger.classify,
    }
    for part in ("test/*/*", "background/*"):
        inputs = [(image,) for _, image in views(part)] * 3
        _print_times(part, interleaved_ms(contenders, inputs))
    right = [larger.classify(image).label == name for name, image in views("test/*/*")]
    print(f"200 objects: {len(larger.to_bytes()) // 1000} kB, {sum(right)} of 20 answered\n")


def msift():
    """Both are trained on the first random split, and timed on one test pair of each class."""
    dataset, pairs = load_pairs(EPFL)
    train, test = SplitPlan().split(dataset.labels, dataset.classes)[0]
    examples = load_examples(dataset, resolve_settings("msift-paper"), aligned=True)
    model = fit_model(examples.subset(train))
    rival = PaperRecipe().fit([pairs[i] for i in train], [dataset.labels[i] for i in train])
    contenders = {
        "OpenCV": rival.predict,
        "msift-paper": lambda rgb, nir: model.classify(rgb, nir, register=False),
        "msift-paper, registering": model.classify,
    }
    _print_times("per pair", interleaved_ms(contenders, [pairs[i] for i in test[::4]]))
    print(f"{len(model.to_bytes()) / 1e6:.0f} MB against {rival.size_bytes / 1e6:.0f} MB\n")


def _print_times(title, times_ms):
    rows = [[name, f"{ms:.1f}", f"{times_ms['OpenCV'] / ms:.1f}×"] for name, ms in times_ms.items()]
    print_table([title, "ms", "speed"], rows)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        run_sections(__doc__, keypoints, accuracy, place, msift)
