"""Do 20 labels from the inbox teach more than 20 pictures taken at random?

python -m benchmarks.inbox [DRAWS] [PRESET]

On each footage set a model learns ten examples a class from `train/`. The camera then sees the
earlier half of each class in `test/`, in order of time, and the real inbox keeps what it wants.
The 20 pairs that Review shows first get their true labels, and the model is trained again. Every
model is tested on the later half of `test/`. Each class counts the same, then each set.
"""

import random
import re
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.tasks import EXAMPLES, FOOTAGE, SETS, top_right_wrong
from nirscene.offline.dataset import Dataset, read_dataset
from nirscene.offline.images import read_pair
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.trainer import fit_model
from nirscene.pipeline.settings import resolve_settings
from nirscene.service.inbox import Inbox
from nirscene.store.recogniser import Recogniser
from nirscene.store.stored import read_notes

LABELS = 20


def by_class(dataset):
    """For each class, its examples as (files, label)."""
    examples = list(zip(dataset.files, dataset.labels, strict=True))
    return [[e for e in examples if e[1] == label] for label in range(len(dataset.classes))]


def taken_s(files):
    """Each file is named after its time, to the hour or finer."""
    digits = re.sub(r"\D", "", files.visible.stem).ljust(14, "0")[:14]
    return datetime.strptime(digits, "%Y%m%d%H%M%S").timestamp()


def earlier_and_later(dataset):
    earlier, later = [], []
    for own in by_class(dataset):
        earlier += own[: len(own) // 2]
        later += own[len(own) // 2 :]
    return sorted(earlier, key=lambda example: taken_s(example[0])), later


def train(classes, examples, settings):
    files, labels = zip(*sorted(examples, key=lambda example: example[::-1]), strict=True)
    return fit_model(load_examples(Dataset(Path(), classes, files, labels), settings))


def chosen_by_inbox(model, seen):
    with tempfile.TemporaryDirectory() as folder:
        inbox = Inbox(Recogniser(Path(folder)), lambda: now_s)
        for index, (files, _) in enumerate(seen):
            pair, now_s = read_pair(files), taken_s(files)
            inbox.consider(pair, model.classify_pair(pair), {"index": index})
        shown = inbox.most_useful_first()[:LABELS]
        return [seen[read_notes(pair.files)["index"]] for pair in shown]


def score(model, tests):
    """Top, right and wrong, in percent."""
    results = [model.classify_pair(pair) for pair, _ in tests]
    return top_right_wrong(results, np.array([model.classes[label] for _, label in tests]))


def measure(name, draws, settings):
    """(draws, 3, 3): before, after random labels and after the inbox's; top, right and wrong."""
    taught = read_dataset(SETS[name] / "train")
    seen, later = earlier_and_later(read_dataset(SETS[name] / "test"))
    tests, scores = [(read_pair(files), label) for files, label in later], []
    for seed in range(draws):
        chance = random.Random(seed)
        first = [e for own in by_class(taught) for e in chance.sample(own, min(EXAMPLES, len(own)))]
        model = train(taught.classes, first, settings)
        at_random = chance.sample(seen, LABELS)
        retrained = (
            train(taught.classes, first + more, settings)
            for more in (at_random, chosen_by_inbox(model, seen))
        )
        scores.append([score(each, tests) for each in (model, *retrained)])
    return np.array(scores)


def main(draws="5", preset="scene"):
    scores = {name: measure(name, int(draws), resolve_settings(preset)) for name in FOOTAGE}
    scores["mean"] = np.mean(list(scores.values()), axis=0)
    rows = [
        [name, *(" / ".join(f"{value:.1f}" for value in row) for row in each.mean(axis=0))]
        for name, each in scores.items()
    ]
    print_table(
        ["top / right / wrong, %", "ten a class", "+20 at random", "+20 from the inbox"], rows
    )
    lead = scores["mean"][:, 2, 0] - scores["mean"][:, 1, 0]
    print(f"The inbox's lead in top, by draw: {', '.join(f'{points:+.1f}' for points in lead)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
