"""The suite: 17 tasks, taught from ten examples a class and tested on other days or objects.

    python -m benchmarks.suite [accuracy] [rivals] [doors] [ablations] [speed]

The defaults were chosen on draws with other seeds than the one used here.
"""

import argparse
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import nirscene
from benchmarks import hiding, tasks
from benchmarks.common import EPFL, interleaved_ms, load_pairs, parse_sections, print_table
from benchmarks.rivals import HEADS, RIVALS
from benchmarks.tasks import class_balanced, draws_of, load_part, roots_of, top_right_wrong
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.scene.relight import lamplight, relight
from nirscene.offline.training.trainer import fit_model
from nirscene.offline.work import in_parallel
from nirscene.pipeline.pair import as_grey, as_rgb
from nirscene.pipeline.settings import resolve_settings
from nirscene.pipeline.view import View

PRESETS = "fused", "scene"
ANSWERS = "top", "right", "wrong"
PEOPLE = "person: wrong", "passer-by: changed"
ABLATIONS = {
    "fused": {},
    "without MSIFT": {"encoders": ["tiles", "network"]},
    "without tiles": {"encoders": ["msift", "network"]},
    "without attention": {"dense": {"attention": "grid"}},
    "without steadying": {"steady": False},
}
HIDDEN_PICTURES = 60  # of each task, under each cover
COLLAPSE_POINTS = 10
DOORS, OPENINGS = 12, (0.3, 0.4, 0.5, 0.6, 0.7)


def models_of(root, overrides, draws, seed):
    examples = load_examples(load_part(root, "train")[0], resolve_settings(None, overrides))
    return (fit_model(examples.subset(chosen)) for chosen in draws_of(root, draws, seed))


def measure(model, task, root, *, hidden=True):
    """One model's figures by name, in percent."""
    test, pictures = load_part(root, "test")
    actual = np.array(test.classes)[list(test.labels)]
    results = list(in_parallel(model.classify, pictures))
    figures = dict(zip(ANSWERS, top_right_wrong(results, actual), strict=True))
    if not (hidden and task in hiding.HIDDEN_TASKS):
        return figures
    rng = np.random.default_rng(0)
    some = rng.permutation(len(pictures))[: HIDDEN_PICTURES // len(roots_of(task))]

    def labels(edit):
        return np.array([r.label for r in in_parallel(model.classify, [edit(i) for i in some])])

    for cover in hiding.COVERS:
        found = labels(lambda i, cover=cover: hiding.covered(pictures[i], task, cover, rng))
        figures[cover] = 100 * np.not_equal(found, None).mean()
    if task in tasks.INSETS:
        before = labels(lambda i: hiding.with_person(pictures[i], task, rng, in_the_way=True))
        beside = labels(lambda i: hiding.with_person(pictures[i], task, rng, in_the_way=False))
        figures[PEOPLE[0]] = 100 * (np.not_equal(before, None) & (before != actual[some])).mean()
        figures[PEOPLE[1]] = 100 * (beside != [results[i].label for i in some]).mean()
    return figures


def run_suite(overrides, options, *, hidden=True):
    """By task, the figures of each of its draws."""
    return {
        task: [
            measure(model, task, root, hidden=hidden)
            for root in roots_of(task)
            for model in models_of(root, overrides, _draws(task, options), options.seed)
        ]
        for task in options.tasks
    }


def _draws(task, options):
    return -(-options.draws // 3) if task == "lot" else options.draws  # it has eight spaces


def _cell(by_task, names):
    """The means of those figures over each task's draws, then over the tasks that have them."""
    means = [
        [np.mean([draw[name] for draw in draws]) for name in names]
        for draws in by_task
        if names[0] in draws[0]
    ]
    return " / ".join(f"{mean:.1f}" for mean in np.mean(means, axis=0)) if means else ""


def accuracy(options):
    for preset in options.presets:
        found = run_suite({"preset": preset}, options)
        rows = {task: [draws] for task, draws in found.items()} | {"mean": found.values()}
        columns = ANSWERS, hiding.COVERS, PEOPLE
        print_table(
            [preset, *(" / ".join(names) for names in columns)],
            [[name, *(_cell(own, names) for names in columns)] for name, own in rows.items()],
        )
        if preset == "fused" and rivals in options.sections:
            behind = [
                np.mean(
                    np.array([draw["top"] for draw in draws]) + COLLAPSE_POINTS
                    < rival_tops("large rival", task, _draws(task, options), options.seed)
                )
                for task, draws in found.items()
            ]
            print(f"Over {COLLAPSE_POINTS} points behind the large rival: {np.mean(behind):.1%}\n")


@cache
def rival_tops(name, task, draws, seed):
    """Top for each draw, with the head and the kind of pictures that do best on this task."""
    network, tops = RIVALS[name](), defaultdict(list)

    def described(pictures, grey):
        shown = [as_rgb(as_grey(picture)) for picture in pictures] if grey else pictures
        return np.array(list(in_parallel(lambda picture: network.features(picture, None), shown)))

    for root, grey in ((root, grey) for root in roots_of(task) for grey in (False, True)):
        (train, pictures), (test, test_pictures) = load_part(root, "train"), load_part(root, "test")
        asked, drawn = described(test_pictures, grey), draws_of(root, draws, seed)
        taught = {i: described(_with_copies(pictures[i], i), grey) for i in np.unique(drawn)}
        for chosen, head, rows in ((c, h, r) for c in drawn for h in HEADS for r in (1, 4)):
            features = np.vstack([taught[index][:rows] for index in chosen])
            network.fit(features, np.repeat(np.array(train.labels)[chosen], rows), head)
            right = network.scores(asked).argmax(axis=1) == test.labels
            tops[grey, head, rows].append(class_balanced(right, test.labels))
    return np.array(max(tops.values(), key=np.mean))


def _with_copies(picture, seed):
    """The picture, and three copies in other light as our own training makes them."""
    view, rng = View(cv2.resize(picture, (256, 256)), None, ()), np.random.default_rng(seed)
    return [picture, *(light(view, rng).rgb for light in (relight, relight, lamplight))]


def rivals(options):
    tops = {
        task: [
            rival_tops(name, task, _draws(task, options), options.seed).mean() for name in RIVALS
        ]
        for task in options.tasks
    }
    tops["mean"] = np.mean(list(tops.values()), axis=0)
    print_table(["Top", *RIVALS], [[t, *(f"{top:.1f}" for top in own)] for t, own in tops.items()])


def door_labels(door, preset, roi, rng):
    """Taught open and shut: for each opening from 0 to 1, the labels of three new pictures."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(tasks.EXAMPLES):
            for name, opening in ("shut", 0), ("open", 1):
                tasks.save_picture(Path(folder, name), number, door.taken(opening, rng))
        model = nirscene.train(folder, preset, config={"roi": roi})
    return {
        opening: [model.classify(door.taken(opening, rng)).label for _ in range(3)]
        for opening in (0, *OPENINGS, 1)
    }


def doors(options):
    rows, views = [], [rgb for rgb, _ in load_pairs(EPFL)[1]]
    for preset, with_region in ((p, r) for p in options.presets for r in (False, True)):
        rng, whole, part_way = np.random.default_rng(options.seed), [], []
        for _ in range(DOORS):
            door = hiding.Door.in_view(views[rng.integers(len(views))], rng)
            labels = door_labels(door, preset, door.region if with_region else None, rng)
            whole += [label == "shut" for label in labels[0]] + [x == "open" for x in labels[1]]
            part_way += [label for opening in OPENINGS for label in labels[opening]]
        shares = np.mean(whole), *(part_way.count(x) / len(part_way) for x in ("shut", "open"))
        rows.append([preset + ", with a region" * with_region, *(f"{100 * s:.1f}" for s in shares)])
    print_table(["Doors, %", "open or shut: right", "part way: shut", "part way: open"], rows)


def ablations(options):
    rows, whole = [], None
    for name, overrides in ABLATIONS.items():
        found = run_suite(overrides, options, hidden=False)
        tops = np.array([np.mean([draw["top"] for draw in draws]) for draws in found.values()])
        whole = tops if whole is None else whole
        changes = f"{(tops > whole + 0.5).sum()} / {(tops < whole - 0.5).sum()}"
        rows.append([name, _cell(found.values(), ANSWERS), changes])
    print_table(["", " / ".join(ANSWERS), "tasks better / worse"], rows)


def speed(options):
    """On each task's own test pictures, from the decoded picture to the answer, on one thread."""
    times = []
    for task in options.tasks:
        root = roots_of(task)[0]
        (train, pictures), asked = load_part(root, "train"), load_part(root, "test")[1][::4]
        contenders = {
            preset: next(models_of(root, {"preset": preset}, 1, options.seed)).classify
            for preset in PRESETS
        }
        [chosen] = draws_of(root, 1, options.seed)
        for name, make in RIVALS.items():
            rival = make()
            features = [rival.features(pictures[index], None) for index in chosen]
            rival.fit(features, np.array(train.labels)[chosen], "logistic")
            contenders[name] = rival.predict
        cv2.setNumThreads(1)
        with threadpool_limits(1):
            times.append(interleaved_ms(contenders, [(picture, None) for picture in asked]))
    means = {name: np.mean([own[name] for own in times]) for name in times[0]}
    print_table(
        ["", "ms", *(f"speed ÷ {name}'s" for name in RIVALS)],
        [[n, f"{ms:.2f}", *(f"{means[r] / ms:.2f}" for r in RIVALS)] for n, ms in means.items()],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--presets", nargs="+", default=PRESETS)
    parser.add_argument("--tasks", nargs="+", default=tasks.TASKS)
    options = parse_sections(parser, accuracy, rivals, doors, ablations, speed)
    for section in options.sections:
        section(options)


if __name__ == "__main__":
    main()
