"""Three examples a class and twenty answers: chosen or at random, with and without the rest.

    python -m benchmarks.questions [--draws N] [--seed N] [--tasks NAME ...]

The rest of `train` and the first half of each class's `test` are unlabelled, under shuffled names.
Every model is tested on the second half. Each class counts the same, then each task.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import nirscene
from benchmarks import tasks
from benchmarks.common import print_table
from nirscene.offline.work import in_parallel

FIRST_EXAMPLES, ROUNDS, AT_A_TIME = 3, 4, 5
HARM_POINTS = 3


class Teacher:
    """A dataset and an unlabelled folder, and someone who knows each picture's class."""

    def __init__(self, root, folder, seed):
        self.rng = np.random.default_rng(seed)
        self.dataset, self.unlabelled = folder / "dataset", folder / "unlabelled"
        train, (test, pictures) = tasks.load_part(root, "train")[0], tasks.load_part(root, "test")
        first, rest, self.tested = [], [], []
        for label, name in enumerate(train.classes):
            own = [train.files[i] for i in self.rng.permutation(len(train.files))
                   if train.labels[i] == label]  # fmt: skip
            later = np.flatnonzero(np.equal(test.labels, label))
            first += [(files, name) for files in own[:FIRST_EXAMPLES]]
            rest += [(files, name) for files in own[FIRST_EXAMPLES:]]
            rest += [(test.files[index], name) for index in later[: len(later) // 2]]
            self.tested += [(pictures[index], name) for index in later[len(later) // 2 :]]
        self.unlabelled.mkdir()
        self._classes = {}
        names = self.rng.permutation(len(first) + len(rest))
        for number, (files, name) in zip(names, first + rest, strict=True):
            path = self.unlabelled / f"p{number:04}{files.visible.suffix}"
            path.write_bytes(files.visible.read_bytes())
            self._classes[path] = name
        self.answer(list(self._classes)[: len(first)])

    def answer(self, paths):
        for path in paths:
            (folder := self.dataset / self._classes.pop(path)).mkdir(parents=True, exist_ok=True)
            path.rename(folder / path.name)

    def answer_questions(self):
        for _ in range(ROUNDS):
            self.answer(nirscene.ask(self.dataset, self.unlabelled, AT_A_TIME))

    def answer_at_random(self):
        self.answer(self.rng.permutation(list(self._classes))[: ROUNDS * AT_A_TIME])

    def figures(self, *, with_the_rest):
        """Top, right and wrong of a model trained now."""
        model = nirscene.train(self.dataset, unlabelled=self.unlabelled if with_the_rest else None)
        pictures, actual = zip(*self.tested, strict=True)
        return tasks.top_right_wrong(list(in_parallel(model.classify, pictures)), np.array(actual))


def measure(root, seed):
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
        unasked, asked = Teacher(root, Path(one), seed), Teacher(root, Path(other), seed)
        unasked.answer_at_random()
        asked.answer_questions()
        return [
            unasked.figures(with_the_rest=False),
            asked.figures(with_the_rest=False),
            asked.figures(with_the_rest=True),
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tasks", nargs="+", default=tasks.TASKS)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.draws)
    found = {
        task: np.mean([measure(root, s) for root in tasks.roots_of(task) for s in seeds], axis=0)
        for task in options.tasks
    }
    harmed = [task for task, own in found.items() if own[2, 0] < own[1, 0] - HARM_POINTS]
    found["mean"] = mean = np.mean(list(found.values()), axis=0)
    print_table(
        ["Top / right / wrong, %", "20 at random", "20 asked for", "and learning from the rest"],
        [
            [task, *(" / ".join(f"{x:.1f}" for x in cell) for cell in own)]
            for task, own in found.items()
        ],
    )
    print(f"Errors against random labels: {(100 - mean[2, 0]) / (100 - mean[0, 0]):.2f}×")
    print(f"Harmed by over {HARM_POINTS} points: {', '.join(harmed) or 'none'}")


if __name__ == "__main__":
    main()
