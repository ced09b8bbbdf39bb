"""One recogniser for the 20 spaces of a car park, against the large rival on 20 crops.

    python -m benchmarks.regions [accuracy] [added] [speed]

Ten labels a class in all are drawn from the first, cloudy day. Every space is then asked in every
frame of the second, sunny day. The rival gets the same labels, and the better of its two heads.
"""

import csv
import shutil
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np

import nirscene
from benchmarks.common import DATA, interleaved_ms, print_table, run_sections
from benchmarks.rivals import HEADS, large_rival
from nirscene.offline.region_tables import read_regions

LOT = DATA / "lot"
CLASSES = "free", "taken"
FIRST_DAY = "2013-04-14"
PRESETS = "fused", "scene"
DRAWS, LABELS_A_CLASS, TIMED_FRAMES = 5, 10, 20


@cache
def spaces():
    return read_regions(LOT / "spaces.csv")


def truth(first_day):
    """One day's class numbers, by frame and then by space."""
    with (LOT / "taken.csv").open() as file:
        rows = {row.pop("frame"): row for row in csv.DictReader(file)}
    return {
        frame: {space: int(taken) for space, taken in row.items()}
        for frame, row in rows.items()
        if frame.startswith(FIRST_DAY) == first_day
    }


@cache
def picture(frame):
    return nirscene.read_pair(LOT / "frames" / frame)[0]


def draw(seed, among=None, count=LABELS_A_CLASS):
    """That many `(frame, space, class number)` a class from the first day, `among` some spaces."""
    cells = [(f, s, k) for f, row in truth(True).items() for s, k in row.items()]
    rng, drawn = np.random.default_rng(seed), []
    for label in range(len(CLASSES)):
        own = [cell for cell in cells if cell[2] == label and cell[1] in (among or spaces())]
        drawn += [own[index] for index in rng.choice(len(own), count, replace=False)]
    return drawn


def write_dataset(root, labels):
    """Lay out those labels as `nirscene train` reads them."""
    (root / "frames").mkdir(parents=True)
    shutil.copy(LOT / "spaces.csv", root / "regions.csv")
    rows = {}
    for frame, space, label in labels:
        rows.setdefault(frame, {"frame": frame})[space] = CLASSES[label]
        shutil.copy(LOT / "frames" / frame, root / "frames")
    with (root / "labels.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, ["frame", *spaces()])
        table.writeheader()
        table.writerows(rows.values())
    return root


def taught(labels, preset, config=None):
    with tempfile.TemporaryDirectory() as folder:
        return nirscene.train(write_dataset(Path(folder) / "lot", labels), preset, config=config)


def crop(rgb, space):
    box, (height, width) = spaces()[space], rgb.shape[:2]
    rows = slice(round(box.top * height), round(box.bottom * height))
    return rgb[rows, round(box.left * width) : round(box.right * width)]


def balanced(actual, hits):
    """The percentage of hits, with each class counting the same."""
    actual, hits = np.array(actual), np.array(hits)
    return 100 * np.mean([hits[actual == label].mean() for label in range(len(CLASSES))])


def score(model, asked):
    """Top, right and wrong on the second day, over the spaces in `asked`."""
    model = model.with_regions({space: spaces()[space] for space in asked})
    answers, actual = [], []
    for frame, row in truth(False).items():
        for space, answer in model.classify(picture(frame)).regions.items():
            answers.append((answer, CLASSES[row[space]]))
            actual.append(row[space])
    return (
        balanced(actual, [answer.best == name for answer, name in answers]),
        balanced(actual, [answer.label == name for answer, name in answers]),
        balanced(actual, [answer.label not in (name, None) for answer, name in answers]),
    )


@cache
def rival():
    return large_rival()


@cache
def rival_features(frame, space):
    return rival().features(crop(picture(frame), space), None)


def fit_rival(labels, head):
    features = [rival_features(frame, space) for frame, space, _ in labels]
    return rival().fit(features, [label for *_, label in labels], head)


def rival_top(labels, asked):
    cells = [(frame, space, row[space]) for frame, row in truth(False).items() for space in asked]
    features = np.array([rival_features(frame, space) for frame, space, _ in cells])
    actual = [label for *_, label in cells]
    answers = (fit_rival(labels, head).scores(features).argmax(axis=1) for head in HEADS)
    return max(balanced(actual, best == actual) for best in answers)


def compare(among, asked):
    draws, rows = [draw(seed, among) for seed in range(DRAWS)], []
    for preset in PRESETS:
        scores = np.array([score(taught(labels, preset), asked) for labels in draws])
        means = (f"{mean:.1f}" for mean in scores.mean(axis=0))
        rows.append((f"`{preset}`", *means, f"{scores[:, 0].min():.1f}"))
    tops = [rival_top(labels, asked) for labels in draws]
    rows.append(("Large rival", f"{np.mean(tops):.1f}", "", "", f"{min(tops):.1f}"))
    print_table(["%", "Top", "Right", "Wrong", f"Top, worst of {DRAWS} draws"], rows)


def accuracy():
    compare(list(spaces()), list(spaces()))


def added():
    """Taught on every other space, and asked about the ten that were added afterwards."""
    compare(list(spaces())[::2], list(spaces())[1::2])


def speed():
    """From a decoded frame to the answers for all 20 spaces, on one thread."""
    cv2.setNumThreads(1)
    labels = draw(0)
    contenders = {f"`{preset}`": taught(labels, preset).classify for preset in PRESETS}
    network = fit_rival(labels, HEADS[0])
    contenders["Large rival"] = lambda rgb: [network.predict(crop(rgb, s), None) for s in spaces()]
    frames = list(truth(False))
    timed = [(picture(frame),) for frame in frames[:: len(frames) // TIMED_FRAMES]]
    times_ms = interleaved_ms(contenders, timed)
    rows = [(n, f"{ms:.0f}", f"{times_ms['Large rival'] / ms:.1f}×") for n, ms in times_ms.items()]
    print_table(["", "ms a frame", "Speed ÷ the large rival's"], rows)


if __name__ == "__main__":
    run_sections(__doc__, accuracy, added, speed)
