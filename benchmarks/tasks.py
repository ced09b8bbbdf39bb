"""The suite: 17 tasks of real pictures, each a folder with `train` and `test` parts."""

import csv
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from benchmarks.common import DATA
from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import encode_image, read_pair
from nirscene.offline.splits import SplitPlan

FOOTAGE = ("parking", "weather", "cat-flap", "trail", "day-to-night")
THINGS = (
    "bees", "bottles", "coins", "hand-signs", "lego", "solar-cells", "steel", "traffic-lights",
)  # fmt: skip
SETS = (
    {name: DATA / "footage" / name for name in FOOTAGE}
    | {"scenes7": DATA / "scenes7"}
    | {name: DATA / "things" / name for name in THINGS}
)
LOT_SPACES = ("3", "11", "15", "19", "25", "27", "29", "39")
FRAME_SIZE = 640, 480
# Left, top, width and height in the frame, in pixels.
INSETS = {"parking inset": (400, 270, 84, 140), "cat-flap inset": (120, 250, 144, 108)}
TASKS = (*SETS, "lot", *INSETS)
EXAMPLES = 10
_SCRATCH = tempfile.TemporaryDirectory()


def roots_of(task):
    """A task's folders. `lot` has one for each space, and its figure is their mean."""
    if task == "lot":
        return _lot_spaces()
    return [_inset(task) if task in INSETS else SETS[task]]


@cache
def load_part(root, part):
    """A folder's `train` or `test` part, and its decoded pictures."""
    dataset = read_dataset(root / part)
    return dataset, [read_pair(files).rgb for files in dataset.files]


def draws_of(root, draws, seed):
    """For each draw, the indices of ten training examples a class."""
    dataset = load_part(root, "train")[0]
    plan = SplitPlan(splits=draws, train_per_class=EXAMPLES, seed=seed)
    return plan.draw(dataset.labels, dataset.classes)


def class_balanced(counted, labels):
    """The percentage of true values, with every class counting the same."""
    labels = np.asarray(labels)
    return 100 * np.mean([np.asarray(counted)[labels == k].mean() for k in np.unique(labels)])


def top_right_wrong(results, actual):
    """The three percentages for a model's `results`, given each picture's `actual` class."""
    top = actual == [result.best for result in results]
    named = np.array([result.label is not None for result in results])
    return [class_balanced(counted, actual) for counted in (top, top & named, ~top & named)]


def save_picture(folder, name, picture):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.bmp").write_bytes(encode_image(picture, ".bmp"))


@cache
def _inset(task):
    """A set made of another: each picture, pasted small on a random frame of the weather camera."""
    root, rng = Path(_SCRATCH.name) / task, np.random.default_rng(0)
    left, top, width, height = INSETS[task]
    for part in ("train", "test"):
        dataset, pictures = load_part(SETS[task.removesuffix(" inset")], part)
        backgrounds = load_part(SETS["weather"], part)[1]
        for number, (label, picture) in enumerate(zip(dataset.labels, pictures, strict=True)):
            frame = cv2.resize(backgrounds[rng.integers(len(backgrounds))], FRAME_SIZE)
            small = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
            frame[top : top + height, left : left + width] = small
            save_picture(root / part / dataset.classes[label], f"{number:03}", frame)
    return root


@cache
def _lot_spaces():
    """Each space cut to its box, taught on the first day and tested on the second."""
    spaces, frames = (
        list(csv.DictReader((DATA / "lot" / name).read_text().splitlines()))
        for name in ("spaces.csv", "taken.csv")
    )
    roots = {space: Path(_SCRATCH.name) / f"space {space}" for space in LOT_SPACES}
    first_day = frames[0]["frame"][:10]
    for frame in frames:
        picture = cv2.imread(str(DATA / "lot" / "frames" / frame["frame"]))[..., ::-1]
        part = "train" if frame["frame"].startswith(first_day) else "test"
        for space in (own for own in spaces if own["space"] in roots):
            box = [float(space[side]) for side in ("left", "top", "right", "bottom")]
            left, top, right, bottom = np.rint(np.multiply(box, picture.shape[1::-1] * 2)).astype(
                int
            )
            state = "taken" if frame[space["space"]] == "1" else "free"
            crop = np.ascontiguousarray(picture[top:bottom, left:right])
            save_picture(roots[space["space"]] / part / state, Path(frame["frame"]).stem, crop)
    return list(roots.values())
