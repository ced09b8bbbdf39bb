"""The figures of docs/unusual.md: the `unusual` preset, taught on the usual view alone.

python -m benchmarks.unusual [accuracy] [others] [lot] [people] [week] [speed]
"""

import csv
import tempfile
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score

import nirscene
from benchmarks.common import DATA, EPFL, interleaved_ms, print_table, run_sections
from benchmarks.rigs import simulated_rig
from benchmarks.rivals import large_rival
from benchmarks.soak import lighting_at
from benchmarks.tasks import SETS, load_part, roots_of, save_picture
from nirscene.device.sources.choice import source_of
from nirscene.pipeline.pair import Pair
from nirscene.pipeline.states import UNUSUAL
from nirscene.pipeline.unusual.learning import Gradual
from nirscene.pipeline.unusual.teaching import Teacher

USUAL_CLASSES = {"parking": "empty", "trail": "empty", "bottles": "good", "lot": "free"}
EXAMPLES, DRAWS, MARKED = 20, 3, 10
FIRST_FRAMES = 3  # that a camera teaches itself with
SOFA = {"left": 0.2, "top": 0.3, "right": 0.6, "bottom": 0.8}
BAG_ALONE = slice(82, None)  # the frames of `lobby` in which the man has left the sofa
WEEK_SIZE, WEEK_STEP_H = (320, 240), 1 / 6
WEEK_VIEWS = "street", "oldbuilding", "country"
LEFT_AT_H = 24 + 11, 72 + 23, 120 + 17.5  # at noon, in the night and before dusk; each for a day


def taught(pictures, seed=0, **config):
    """A model of those colour pictures, or `(rgb, nir)` pairs."""
    with tempfile.TemporaryDirectory() as root:
        for number, picture in enumerate(pictures):
            is_pair = isinstance(picture, tuple)
            halves = zip(("_rgb", "_nir"), picture, strict=True) if is_pair else [("", picture)]
            for ending, half in halves:
                save_picture(Path(root) / "usual", f"{number:03}{ending}", half)
        return nirscene.train(root, "unusual", config=config, seed=seed)


class Learner:
    """A model that goes on learning as the service's does, from the pairs that it is shown."""

    def __init__(self, model):
        self.teacher, self.learned, self._gradual = Teacher(model), 0, Gradual()

    def see(self, time_s, rgb, nir=None, register=True):
        teacher = self.teacher
        result = teacher.model.classify(rgb, nir, register=register)
        if result.reason == "no signal":
            self._gradual.see_nothing()
        elif result.reason != "different scenes":
            sight = teacher.sight_of(teacher.model.view_of(Pair(rgb, nir), register=register))
            if self._gradual.worth_learning(teacher, sight, time_s):
                self.teacher, self.learned = Teacher(teacher.taught([sight])), self.learned + 1
                # The service looks again at once, long before a thing would have stayed.
                result = self.teacher.model.classify(rgb, nir, register=register)
        return result.label


def task_of(root, usual):
    """The usual training pictures, the test pictures by name, and whether each is unusual."""
    (train, examples), (test, pictures) = load_part(root, "train"), load_part(root, "test")
    names = [train.classes[label] for label in train.labels]
    order = np.argsort([files.visible.name for files in test.files])
    return (
        [picture for picture, name in zip(examples, names, strict=True) if name == usual],
        [pictures[index] for index in order],
        np.array([test.classes[test.labels[index]] != usual for index in order]),
    )


def drawn(pictures, seed):
    chosen = np.random.default_rng(seed).permutation(len(pictures))[:EXAMPLES]
    return [pictures[index] for index in sorted(chosen)]


def at_its_limit(model, pictures, is_unusual):
    """The area under the ROC curve, and the shares found and falsely raised."""
    results = [model.classify(picture) for picture in pictures]
    raised = np.array([result.label == UNUSUAL for result in results])
    area = roc_auc_score(is_unusual, [result.scores[UNUSUAL] for result in results])
    return area, raised[is_unusual].mean(), raised[~is_unusual].mean()


def while_marking(model, pictures, is_unusual):
    """The shares found and falsely raised, when the first ten false alarms are marked as they come.

    Few runs have ten, and none can follow a run's last. So every picture counts but the first
    false alarm, before which nothing has been marked.
    """
    raised, marks = np.zeros(len(pictures), bool), []
    for index, picture in enumerate(pictures):
        raised[index] = model.classify(picture).label == UNUSUAL
        if raised[index] and not is_unusual[index] and len(marks) < MARKED:
            model, marks = model.with_usual(picture), [*marks, index]
    counted = ~np.isin(np.arange(len(pictures)), marks[:1])
    return raised[is_unusual].mean(), raised[counted & ~is_unusual].sum() / max(
        1, (counted & ~is_unusual).sum()
    )


def accuracy():
    rival, rows = large_rival(), {}
    for task, usual in USUAL_CLASSES.items():
        runs = []
        for root in roots_of(task):
            train, pictures, is_unusual = task_of(root, usual)
            features = np.array([rival.features(picture, None) for picture in pictures])
            for seed in range(DRAWS):
                examples = drawn(train, seed)
                nearest = features @ np.array([rival.features(own, None) for own in examples]).T
                model = taught(examples, seed)
                theirs = roc_auc_score(is_unusual, -nearest.max(axis=1))
                ours = at_its_limit(model, pictures, is_unusual)
                runs.append([theirs, *ours, *while_marking(model, pictures, is_unusual)])
        rows[task] = np.mean(runs, axis=0)
    rows["**mean**"] = np.mean(list(rows.values()), axis=0)
    print_table(
        ["", "Area, rival", "Area", "Found / false alarms, %", "While marking"],
        [
            [task, f"{theirs:.3f}", f"{area:.3f}"]
            + [f"{100 * found:.0f} / {100 * false:.1f}" for found, false in (rest[:2], rest[2:])]
            for task, (theirs, area, *rest) in rows.items()
        ],
    )


def with_photograph(picture, share, rng):
    """The picture with a foreign photograph over that share of it, away from its edges."""
    photographs = sorted((DATA / "scenes8").glob("*/*.jpg"))
    size = np.rint(np.sqrt(share) * np.array(picture.shape[1::-1])).astype(int)
    left, top = rng.uniform(0.1, 0.9, 2) * (picture.shape[1::-1] - size)
    photograph = nirscene.read_pair(photographs[rng.integers(len(photographs))])[0]
    covered = picture.copy()
    covered[int(top) :, int(left) :][: size[1], : size[0]] = cv2.resize(
        photograph, size.tolist(), interpolation=cv2.INTER_AREA
    )
    return covered


def others():
    """Other cameras: their later pictures as they are, and with a photograph pasted in."""
    rng, shares, rows = np.random.default_rng(0), (0.25, 0.05, 0.02), []
    parts = [load_part(SETS["day-to-night"], part) for part in ("train", "test")]
    cameras = {
        "weather, a later season": [[load_part(SETS["weather"], p)[1] for p in ("train", "test")]]
    }
    cameras["six webcams, at night"] = [
        [
            [picture for picture, own in zip(pictures, dataset.labels, strict=True) if own == label]
            for dataset, pictures in parts
        ]
        for label in range(len(parts[0][0].classes))
    ]
    cameras["the same, on other day pictures"] = [
        (day[::2], day[1::2]) for day, _ in cameras["six webcams, at night"]
    ]
    for name, splits in cameras.items():
        plain, covered = [], []
        for train, test in splits:
            model = taught(drawn(train, 0))
            plain += [model.classify(picture).label for picture in test]
            covered += [
                [model.classify(with_photograph(picture, share, rng)).label for share in shares]
                for picture in test
            ]
        found = (np.array(covered) == UNUSUAL).mean(axis=0)
        counts = plain.count(UNUSUAL), plain.count(None)
        rows.append([name, len(plain), *counts, *(f"{share:.0%}" for share in found)])
    print_table(
        ["", "Pictures", "False alarms", "Unknown", *(f"Found, {s:.0%}" for s in shares)], rows
    )


@cache
def frames_of(folder):
    return [nirscene.read_pair(path)[0] for path in sorted((DATA / folder).iterdir())]


def lot():
    """Every space through both days, each taught on its first frames and learning from then on."""
    spaces, states = (
        list(csv.DictReader((DATA / "lot" / name).read_text().splitlines()))
        for name in ("spaces.csv", "taken.csv")
    )
    frames, arrivals, false_alarms, learned = frames_of("lot/frames"), [], 0, 0
    for space in spaces:
        box = [float(space[side]) for side in ("left", "top", "right", "bottom")]
        left, top, right, bottom = np.rint(np.multiply(box, frames[0].shape[1::-1] * 2)).astype(int)
        crops = [np.ascontiguousarray(frame[top:bottom, left:right]) for frame in frames]
        learner = Learner(taught(crops[:FIRST_FRAMES]))
        seen = [
            (state[space["space"]] == "1", learner.see(300 * number, crop) == UNUSUAL)
            for number, (state, crop) in enumerate(zip(states, crops, strict=True))
        ]
        for taken, run in groupby(seen, key=lambda frame: frame[0]):
            raised = [is_raised for _, is_raised in run]
            if taken:
                arrivals.append(raised[0])
            else:
                false_alarms += sum(
                    now and not before for before, now in pairwise([False, *raised])
                )
        learned += learner.learned
    print_table(
        ["Arrivals found in their first frame", "False alarms a space and day", "Views learned"],
        [[f"{sum(arrivals)} of {len(arrivals)}", f"{false_alarms / len(spaces) / 2:.2f}", learned]],
    )


def meets(outline, mask):
    return cv2.fillPoly(np.zeros_like(mask), [np.int32(outline)], 1)[mask > 0].any()


def people():
    """No frame is empty, so the usual view is the median of what the masks call background."""
    rows = []
    for video in ("lobby", "corridor"):
        frames = frames_of(f"passers-by/{video}/frames")
        masks = [mask[..., 0] for mask in frames_of(f"passers-by/{video}/masks")]
        hidden = np.repeat(np.array(masks[::3])[..., None] > 0, 3, axis=3)
        empty = np.ma.median(np.ma.array(frames[::3], mask=hidden), axis=0).filled(0)
        results = map(taught([empty.astype(np.uint8)]).classify, frames)
        met = [meets(r.outline, mask) for r, mask in zip(results, masks, strict=True) if r.outline]
        rows.append([video, len(frames), len(met), sum(met)])
    print_table(["", "Frames", "Called unusual", "The outline meets the mask"], rows)
    frames, rows = frames_of("passers-by/lobby/frames"), []
    for name, roi in (("the sofa", SOFA), ("the whole frame", None)):
        results = list(map(taught(frames[:10], roi=roi).classify, frames[BAG_ALONE]))
        found = sum(result.label == UNUSUAL for result in results)
        rows.append([name, f"{found} of {len(results)}"])
    print_table(["Region", "Unusual while only the bag is left"], rows)


def in_the_sun(bands, hour):
    """The shadow of a house crosses the view on every other day, and three stops are lost in it."""
    y, x = np.indices(bands[1].shape) / bands[1].shape[1]
    angle = np.pi * (hour % 24 - 6) / 12
    shade = np.clip(40 * ((x - 0.5) * np.cos(angle) + (y - 0.5) * np.sin(angle)), 0, 1)
    stops = 3 * max(np.sin(angle), 0) * (hour // 24 % 2) * shade
    gain = 2 ** (-stops / 2.2)
    return (bands[0] * gain[..., None]).astype(np.uint8), (bands[1] * gain).astype(np.uint8)


def play_week(view, thing, hours=7 * 24):
    """Each pair's hour, whether the thing is there, and the label; and how many were learned."""
    rig, world = simulated_rig(size=WEEK_SIZE)
    source, learner, seen = source_of(rig), None, []
    for hour in np.arange(10, hours, WEEK_STEP_H):
        bands = [band.copy() for band in view]
        if is_there := any(0 <= hour - left_h < 24 for left_h in LEFT_AT_H):
            for band, own in zip(bands, thing, strict=True):
                band[130:200, 120:210] = cv2.resize(own, (90, 70), interpolation=cv2.INTER_AREA)
        world.optics.show(*in_the_sun(bands, hour))
        world.optics.lighting = lighting_at(hour % 24)
        rig.clock.sleep(3600 * WEEK_STEP_H)
        if learner is None:
            first = [source.take(asked=True) for _ in range(FIRST_FRAMES)]
            learner = Learner(taught([(pair.rgb, pair.nir) for pair in first]))
        pair = source.take(asked=True)
        seen.append((hour, is_there, learner.see(3600 * hour, pair.rgb, pair.nir, pair.alignment)))
    source.close()
    return seen, learner.learned


def epfl_pair(name, number=0):
    bands = nirscene.read_pair(sorted((EPFL / name).glob("*_rgb.jpg"))[number])
    return [cv2.resize(band, WEEK_SIZE, interpolation=cv2.INTER_AREA) for band in bands]


def week():
    """Real pairs on the simulated rig. A thing was absorbed if it is usual in its last hour."""
    rows = []
    for number, name in enumerate(WEEK_VIEWS):
        seen, learned = play_week(epfl_pair(name), epfl_pair("indoor", number))
        false = [label == UNUSUAL and not is_there for _, is_there, label in seen]
        stays = [
            [label for *_, label in run]
            for is_there, run in groupby(seen, lambda s: s[1])
            if is_there
        ]
        rows.append([
            name,
            sum(now and not before for before, now in pairwise([False, *false])),
            f"{sum('usual' in stay[-6:] for stay in stays)} of {len(stays)}",
            f"{np.mean(np.concatenate(stays) == UNUSUAL):.0%}",
            f"{np.mean([label is None for *_, label in seen]):.0%}",
            learned,
        ])  # fmt: skip
    print_table(
        ["", "False alarms", "Absorbed", "Of their stay, unusual", "Unknown", "Learned"], rows
    )


def speed():
    """With a full memory in every light, against the rival's nearest neighbour on colour alone."""
    rival, rows = large_rival(), []
    frames = [cv2.resize(frame, (640, 480)) for frame in frames_of("lot/frames")[:96]]
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames]
    stored = np.array([rival.features(frame, None) for frame in frames[:EXAMPLES]])
    pairs = list(zip(frames, greys, strict=True))
    for name, inputs in (("Colour", [(frame, None) for frame in frames]), ("Pairs", pairs)):
        model = taught([rgb if nir is None else (rgb, nir) for rgb, nir in inputs[::2]])
        contenders = {
            "ours": model.classify,
            "rival": lambda rgb, nir: (stored @ rival.features(rgb, None)).max(),
        }
        ms = interleaved_ms(contenders, 3 * inputs[1::2])
        size = f"{len(model.to_bytes()) / 1e6:.1f} MB"
        rows.append([name, f"{ms['ours']:.1f} ms", f"{ms['rival'] / ms['ours']:.2f}×", size])
    print_table(["", "Time", "Speed ÷ the large rival's", "Model file"], rows)


if __name__ == "__main__":
    run_sections(__doc__, accuracy, others, lot, people, week, speed)
