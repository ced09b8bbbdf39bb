"""nirscene beside the paper recipe and both neural rivals: accuracy, time, memory and size.

Every recogniser gets the same splits, and all are timed in turn on the same decoded pairs, on one
thread. Times are means. Names given on the command line run those sections alone.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import nirscene
from benchmarks import edits
from benchmarks.common import (
    EPFL,
    PROTOCOLS,
    interleaved_ms,
    load_pairs,
    megabytes,
    print_table,
    run_sections,
)
from benchmarks.paper_recipe import PaperRecipe
from benchmarks.rivals import HEADS, RIVALS
from nirscene.offline.dataset import read_dataset
from nirscene.offline.evaluation import cross_evaluate
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.trainer import fit_model
from nirscene.pipeline.settings import resolve_settings

PRESETS = "scene", "fused"
VARIANTS = {
    "scene, without NIR": {"preset": "scene", "bands": "rgb"},
    "fused, without NIR": {"bands": "rgb"},
    "fused, without MSIFT": {"encoders": ["tiles", "network"]},
}
ONE_IN = 32  # of the timed pairs cannot be registered
load_pairs = cache(load_pairs)


def our_accuracy(overrides, root, protocol):
    """With the halves registered, as by default."""
    settings = resolve_settings(None, overrides)
    dataset = read_dataset(root, use_nir=settings.bands != "rgb")
    return f"{100 * cross_evaluate(dataset, settings, protocol).as_dict()['accuracy']:.1f}"


def rival_accuracy(rival, root, protocol):
    dataset, pairs = load_pairs(root)
    features, labels = np.array([rival.features(*p) for p in pairs]), np.array(dataset.labels)

    def right(head, train, test):
        fitted = rival.fit(features[train], labels[train], head)
        return fitted.scores(features[test]).argmax(axis=1) == labels[test]

    splits = protocol.split(labels, dataset.classes)
    best = max(np.concatenate([right(head, *split) for split in splits]).mean() for head in HEADS)
    return f"{100 * best:.1f}"


def accuracy():
    scorers = {preset: partial(our_accuracy, {"preset": preset}) for preset in PRESETS}
    scorers |= {name: partial(rival_accuracy, make()) for name, make in RIVALS.items()}
    rows = [[name, *(score(*p) for p in PROTOCOLS.values())] for name, score in scorers.items()]
    print_table(["Accuracy %", *PROTOCOLS], rows)


def ablations():
    protocols = dict(list(PROTOCOLS.items())[:2])

    def row(name, overrides):
        return [name, *(our_accuracy(overrides, *protocol) for protocol in protocols.values())]

    rows = [row(name, overrides) for name, overrides in VARIANTS.items()]
    print_table(["Accuracy %", *protocols], rows)


@cache
def first_split():
    """Training indices, pairs and labels, and pairs that were not trained on."""
    dataset, pairs = load_pairs(EPFL)
    train, test = PROTOCOLS["EPFL random"][1].split(dataset.labels, dataset.classes)[0]
    labels = np.array(dataset.labels)[train]
    return train, [pairs[i] for i in train], labels, [pairs[i] for i in test]


def trained(overrides):
    examples = load_examples(load_pairs(EPFL)[0], resolve_settings(None, overrides))
    return fit_model(examples.subset(first_split()[0]))


def timed_pairs(pairs, count):
    """That many of the pairs in turn, of which one in `ONE_IN` cannot be registered."""
    fitting, refused = [], []
    for pair in pairs:
        (fitting if nirscene.register(*pair).accepted else refused).append(pair)
    if not refused:  # halves of different scenes
        refused.append((pairs[0][0], cv2.resize(pairs[-1][1], pairs[0][0].shape[1::-1])))
    fitting, refused = cycle(fitting), cycle(refused)
    return [next(fitting if turn % ONE_IN else refused) for turn in range(count)]


def in_new_process(statement, *arguments):
    """The seconds and peak MB of a process that runs `statement`."""
    program = f"import sys\n{statement}\nprint(open('/proc/self/status').read())"
    started = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", program, *arguments], text=True)
    return time.perf_counter() - started, megabytes(output, "VmHWM")


def peak_mb(statement):
    """Of a new process that imports what it needs and recognises one pair."""
    read = "import cv2; rgb, nir = cv2.imread(sys.argv[1])[..., ::-1], cv2.imread(sys.argv[2], 0)"
    files = load_pairs(EPFL)[0].files[0]
    _, mb = in_new_process(f"{read}; rgb = rgb.copy(); {statement}", files.visible, files.nir)
    return f"{mb:.0f}"


def speed():
    _, known, labels, unseen = first_split()
    models = {preset: trained({"preset": preset}) for preset in PRESETS}
    rivals = {name: make() for name, make in RIVALS.items()}
    for rival in rivals.values():
        rival.fit([rival.features(*pair) for pair in known], labels, "logistic")
    contenders = {}
    for name, model in models.items():
        contenders[f"{name}, aligned"] = partial(model.classify, register=False)
        contenders[f"{name}, registering"] = model.classify
    contenders |= {name: rival.predict for name, rival in rivals.items()}
    inputs = timed_pairs(unseen, 35 * ONE_IN)
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        times = interleaved_ms(contenders, inputs)
        laps = [models["scene"].classify(*pair).timings_ms for pair in inputs]
    print_table(
        ["", "ms", *(f"speed ÷ {name}'s" for name in rivals)],
        [
            [name, f"{ms:.2f}", *(f"{times[rival] / ms:.2f}" for rival in rivals)]
            for name, ms in times.items()
        ],
    )
    stages = [f"{statistics.mean(lap[stage] for lap in laps):.2f}" for stage in laps[0]]
    print_table(["scene alone", *laps[0]], [["ms", *stages]])
    _print_sizes(models, rivals)


def _print_sizes(models, rivals):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, model in models.items():
            model.save(path := Path(folder) / name)
            statement = f"import nirscene; nirscene.load({str(path)!r}).classify(rgb, nir)"
            rows.append([name, f"{path.stat().st_size / 1e6:.2f}", peak_mb(statement)])
    for name, rival in rivals.items():
        statement = f"from benchmarks import rivals; rivals.RIVALS[{name!r}]().features(rgb, nir)"
        rows.append([name, f"{rival.size_bytes / 1e6:.1f}", peak_mb(statement)])
    print_table(["", "model MB", "peak MB"], rows)


def training():
    """From process start to exit, on both cores, with the network's weights at hand."""
    dataset, pairs = load_pairs(EPFL)
    few = {name: pairs[20 * label :][:10] for label, name in enumerate(dataset.classes[:3])}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        roots = {"3 × 10": edits.write_examples(Path(folder), few), "9 × 20": EPFL}
        for preset in PRESETS:
            statement = f"import nirscene; nirscene.train(sys.argv[1], {preset!r})"
            costs = [in_new_process(statement, root) for root in roots.values()]
            rows.append([preset, *(f"{seconds:.1f} s, {mb:.0f} MB" for seconds, mb in costs)])
    print_table(["Training on pairs", *roots], rows)


def paper():
    _, known, labels, unseen = first_split()
    scene, recipe = trained({"preset": "scene"}), PaperRecipe()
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


if __name__ == "__main__":
    run_sections(__doc__, speed, training, accuracy, ablations, paper)
