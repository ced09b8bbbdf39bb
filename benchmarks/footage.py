"""Real footage, taught from ten examples a class and tested on later days.

Names given on the command line run those sections alone.
"""

import tempfile
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import DATA, print_table, run_sections
from benchmarks.rivals import HEADS, RIVALS
from benchmarks.variants import network_alone
from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import encode_image, read_pair
from nirscene.offline.splits import SplitPlan
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.trainer import fit_model
from nirscene.offline.work import in_parallel
from nirscene.pipeline.settings import resolve_settings

FOOTAGE = ("parking", "weather", "cat-flap", "day-to-night")
SETS = {name: DATA / "footage" / name for name in FOOTAGE} | {"scenes7": DATA / "scenes7"}
EXAMPLES, DRAWS = 10, 5
FRAME_SIZE = 640, 480
# Left, top, width and height in the frame, in pixels.
INSETS = {"parking": (400, 270, 84, 140), "cat-flap": (120, 250, 144, 108)}
_SCRATCH = tempfile.TemporaryDirectory()


@cache
def load_part(root, part):
    """A set's `train` or `test` folder, and its decoded pictures."""
    dataset = read_dataset(root / part)
    return dataset, [read_pair(files).rgb for files in dataset.files]


@cache
def inset_set(name):
    """A set made of another: each picture, pasted small on a random frame of the weather camera."""
    root, rng = Path(_SCRATCH.name) / name, np.random.default_rng(0)
    left, top, width, height = INSETS[name]
    for part in ("train", "test"):
        (dataset, pictures), backgrounds = (load_part(SETS[n], part) for n in (name, "weather"))
        for number, (label, picture) in enumerate(zip(dataset.labels, pictures, strict=True)):
            frame = cv2.resize(backgrounds[1][rng.integers(len(backgrounds[1]))], FRAME_SIZE)
            small = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
            frame[top : top + height, left : left + width] = small
            (folder := root / part / dataset.classes[label]).mkdir(parents=True, exist_ok=True)
            (folder / f"{number:03}.bmp").write_bytes(encode_image(frame, ".bmp"))
    return root


def draws_of(root, draws=DRAWS):
    dataset = load_part(root, "train")[0]
    return SplitPlan(splits=draws, train_per_class=EXAMPLES).draw(dataset.labels, dataset.classes)


def models_of(root, overrides, draws=DRAWS):
    examples = load_examples(load_part(root, "train")[0], resolve_settings(None, overrides))
    return (fit_model(examples.subset(chosen)) for chosen in draws_of(root, draws))


def class_balanced(counted, labels):
    """The percentage of true values, with every class counting the same."""
    labels = np.asarray(labels)
    return 100 * np.mean([np.asarray(counted)[labels == k].mean() for k in np.unique(labels)])


def top_right_wrong(results, actual):
    """The three percentages for a model's `results`, given each picture's `actual` class."""
    top = actual == [result.best for result in results]
    named = np.array([result.label is not None for result in results])
    return [class_balanced(counted, actual) for counted in (top, top & named, ~top & named)]


def ours(overrides, root, draws=DRAWS):
    """Top, right and wrong, as means over the draws."""
    (test, pictures), figures = load_part(root, "test"), []
    actual = np.array(test.classes)[list(test.labels)]
    for model in models_of(root, overrides, draws):
        figures.append(top_right_wrong(list(in_parallel(model.classify, pictures)), actual))
    return np.mean(figures, axis=0)


def rival(name, root):
    """Top alone, with the better of its two heads on this set."""
    network = RIVALS[name]()

    def described(part):
        dataset, pictures = load_part(root, part)
        return dataset, np.array([network.features(picture, None) for picture in pictures])

    (train, taught), (test, asked) = described("train"), described("test")

    def top(head, chosen):
        fitted = network.fit(taught[chosen], np.array(train.labels)[chosen], head)
        return class_balanced(fitted.scores(asked).argmax(axis=1) == test.labels, test.labels)

    return np.array([max(np.mean([top(h, chosen) for chosen in draws_of(root)]) for h in HEADS)])


def without_msift(root):
    with network_alone() as overrides:
        return ours(overrides, root)


def show(title, roots, contenders, *, mean):
    figures = np.array([[None] * len(contenders)] * len(roots))
    for row, root in enumerate(roots.values()):
        for column, score in enumerate(contenders.values()):
            figures[row, column] = score(root)
    rows = dict(zip(roots, figures, strict=True)) | ({"mean": figures.mean(axis=0)} if mean else {})
    print_table(
        [title, *contenders],
        [
            [name, *(" / ".join(f"{x:.1f}" for x in cell) for cell in row)]
            for name, row in rows.items()
        ],
    )


def ten_examples():
    contenders = {preset: partial(ours, {"preset": preset}) for preset in ("scene", "fused")}
    contenders |= {name: partial(rival, name) for name in RIVALS}
    show("Top / right / wrong %", SETS, contenders, mean=True)


def ablation():
    show("Top / right / wrong %", SETS, {"fused without MSIFT": without_msift}, mean=True)


def insets():
    contenders = {
        "scene": partial(ours, {}),
        "scene, regular grid": partial(ours, {"dense": {"attention": "grid"}}),
        "fused": partial(ours, {"preset": "fused"}),
        **{name: partial(rival, name) for name in RIVALS},
    }
    show("Inset", {name: inset_set(name) for name in INSETS}, contenders, mean=False)


def peaks_in_inset(model, name, pictures, actual):
    """For each right answer, whether the evidence map's highest point is inside the inset."""
    left, top, width, height = INSETS[name]

    def inside(explanation):
        row, column = divmod(explanation.evidence.argmax(), explanation.evidence.shape[1])
        [(x, y)] = explanation.view.to_source(np.array([[column, row]], float))
        return left <= x < left + width and top <= y < top + height

    explained = zip(in_parallel(model.explain, pictures), actual, strict=True)
    return [inside(one) for one, label in explained if one.result.label == label]


def evidence():
    rows = []
    for name in INSETS:
        test, pictures = load_part(inset_set(name), "test")
        actual = np.array(test.classes)[list(test.labels)]
        rows.append([name])
        for preset in ("scene", "fused"):
            models = models_of(inset_set(name), {"preset": preset})
            peaks = [peaks_in_inset(model, name, pictures[::3], actual[::3]) for model in models]
            rows[-1].append(f"{100 * np.concatenate(peaks).mean():.1f}")
    print_table(["Peak in the inset, % of right answers", "scene", "fused"], rows)


if __name__ == "__main__":
    run_sections(__doc__, ten_examples, insets, evidence, ablation)
