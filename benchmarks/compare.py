"""nirscene beside the paper recipe and both neural rivals: accuracy, time, memory and size.

Every recogniser gets the same splits, and all are timed in turn on the same decoded pairs, on one
thread. Names given on the command line run those sections alone.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import nirscene
from benchmarks.common import EPFL, PROTOCOLS, interleaved_ms, load_pairs, print_table
from benchmarks.paper_recipe import PaperRecipe
from benchmarks.rivals import large_rival, small_rival
from nirscene.offline.dataset import read_dataset
from nirscene.offline.evaluation import cross_evaluate
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.trainer import fit_model
from nirscene.pipeline.settings import resolve_settings

RIVALS = {"small rival": small_rival, "large rival": large_rival}
VARIANTS = {
    "scene": {},
    "scene, RGB alone": {"bands": "rgb"},
    "scene, all patches": {"dense": {"attention": "all"}},
    "scene, regular quarter": {"dense": {"attention": "grid"}},
    "scene, random quarter": {"dense": {"attention": "random"}},
}
load_pairs = cache(load_pairs)


def our_accuracy(overrides, root, protocol, seeds=1):
    figures = []
    for seed in range(seeds):
        settings = resolve_settings(None, {**overrides, "seed": seed})
        dataset = read_dataset(root, use_nir=settings.bands != "rgb")
        figures.append(cross_evaluate(dataset, settings, protocol).as_dict()["accuracy"])
    return f"{100 * np.mean(figures):.1f}"


def rival_accuracy(rival, root, protocol):
    dataset, pairs = load_pairs(root)
    features, labels = np.array([rival.features(*p) for p in pairs]), np.array(dataset.labels)
    right = [
        rival.fit(features[train], labels[train]).scores(features[test]).argmax(1) == labels[test]
        for train, test in protocol.split(labels, dataset.classes)
    ]
    return f"{100 * np.concatenate(right).mean():.1f}"


def accuracy():
    scorers = {preset: partial(our_accuracy, {"preset": preset}) for preset in ("scene", "fused")}
    scorers |= {name: partial(rival_accuracy, make()) for name, make in RIVALS.items()}
    rows = [[name, *(score(*p) for p in PROTOCOLS.values())] for name, score in scorers.items()]
    print_table(["Accuracy %", *PROTOCOLS], rows)


def ablations():
    """Three training seeds each, because these differences are as small as the noise."""
    protocols = dict(list(PROTOCOLS.items())[:2])
    rows = [
        [name, *(our_accuracy(overrides, *p, seeds=3) for p in protocols.values())]
        for name, overrides in VARIANTS.items()
    ]
    print_table(["Accuracy %, mean of 3 seeds", *protocols], rows)


@cache
def first_split():
    """Training pairs and labels, and pairs that were not trained on."""
    dataset, pairs = load_pairs(EPFL)
    train, test = PROTOCOLS["EPFL random"][1].split(dataset.labels, dataset.classes)[0]
    return (
        train,
        [pairs[i] for i in train],
        np.array(dataset.labels)[train],
        [pairs[i] for i in test],
    )


def trained(overrides):
    examples = load_examples(load_pairs(EPFL)[0], resolve_settings(None, overrides))
    return fit_model(examples.subset(first_split()[0]))


def peak_mb(statement):
    """Of a new process that imports what it needs and recognises one pair."""
    program = (
        "import sys, cv2\n"
        "rgb, nir = cv2.imread(sys.argv[1])[..., ::-1].copy(), cv2.imread(sys.argv[2], 0)\n"
        f"{statement}\n"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    files = load_pairs(EPFL)[0].files[0]
    output = subprocess.check_output([sys.executable, "-c", program, files.visible, files.nir])
    return f"{int(output) / 1024:.0f}"


def speed():
    _, known, labels, unseen = first_split()
    started = time.perf_counter()
    nirscene.train(EPFL)
    print(f"Training scene on 180 pairs, all cores: {time.perf_counter() - started:.1f} s\n")
    models = {preset: trained({"preset": preset}) for preset in ("scene", "fused")}
    every_patch = trained(VARIANTS["scene, all patches"])
    rivals = {name: make() for name, make in RIVALS.items()}
    for rival in rivals.values():
        rival.fit([rival.features(*pair) for pair in known], labels)
    contenders = {name: partial(model.classify, register=False) for name, model in models.items()}
    contenders |= {
        "scene with registration": models["scene"].classify,
        "scene, all patches": partial(every_patch.classify, register=False),
        **{name: rival.predict for name, rival in rivals.items()},
    }
    cv2.setNumThreads(1)
    with threadpool_limits(1), tempfile.TemporaryDirectory() as folder:
        medians = interleaved_ms(contenders, unseen * 10)
        means = interleaved_ms(contenders, unseen * 10, statistics.mean)
        laps = [models["scene"].classify(*pair).timings_ms for pair in unseen * 5]
        costs = {}
        for name, model in models.items():
            model.save(path := Path(folder) / name)
            statement = f"import nirscene; nirscene.load({str(path)!r}).classify(rgb, nir)"
            costs[name] = f"{path.stat().st_size / 1e6:.2f}", peak_mb(statement)
    for name, make in RIVALS.items():
        statement = f"from benchmarks import rivals; rivals.{make.__name__}().features(rgb, nir)"
        costs[name] = f"{rivals[name].size_bytes / 1e6:.1f}", peak_mb(statement)
    print_table(
        ["", "median ms", "speed / small rival", "mean ms", "time / large rival", "MB", "peak MB"],
        [
            [
                name,
                f"{medians[name]:.2f}",
                f"{medians['small rival'] / medians[name]:.2f}×",
                f"{means[name]:.2f}",
                f"{means[name] / means['large rival']:.2f}×",
                *costs.get(name, ("", "")),
            ]
            for name in contenders
        ],
    )
    stages = [f"{statistics.median(lap[stage] for lap in laps):.2f}" for stage in laps[0]]
    print_table(["scene", *laps[0]], [["median ms", *stages]])


def paper():
    _, known, labels, unseen = first_split()
    scene, recipe = trained({}), PaperRecipe()
    recipe.fit(known, labels)
    answers = []
    contenders = {
        "scene": partial(scene.classify, register=False),
        "paper": lambda *pair: answers.append(recipe.predict(*pair)),
    }
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        times = interleaved_ms(contenders, unseen)
    right = np.mean(np.equal(answers[1:], np.repeat(range(9), len(unseen) // 9)))
    print(
        f"Paper recipe, first random split: {right:.0%} right, {times['paper']:.0f} ms "
        f"({times['paper'] / times['scene']:.0f}× scene), {recipe.size_bytes / 1e6:.0f} MB\n"
    )


SECTIONS = {section.__name__: section for section in (speed, accuracy, paper, ablations)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    for name in parser.parse_args().sections or SECTIONS:
        SECTIONS[name]()
