"""Score exported models on pairs that they were not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nirscene.offline.dataset import Dataset, refuse
from nirscene.offline.images import naming, read_for
from nirscene.offline.pairing import PairFiles
from nirscene.offline.training.examples import load_examples
from nirscene.offline.work import Progress, in_parallel, no_progress
from nirscene.pipeline.arrays import Indices
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.pipeline.result import Result
from nirscene.pipeline.settings import Settings

_BLOCKS = 4
Split = tuple[Indices, Indices]  # training and test examples


@dataclass(frozen=True)
class Protocol:
    """`random`: seeded splits. `blocked`: each consecutive quarter of every class in turn."""

    name: Literal["random", "blocked"] = "random"
    splits: int = 10
    test_per_class: int | None = None  # default: a fifth
    train_per_class: int | None = None  # default: the rest
    seed: int = 0

    def split(self, labels: Sequence[int], classes: Sequence[str]) -> list[Split]:
        members = [np.flatnonzero(np.equal(labels, label)) for label in range(len(classes))]
        for name, indices in zip(classes, members, strict=True):
            needed = (self.train_per_class or 2) + self._test_count(len(indices))
            if len(indices) < needed:
                raise InputError(f"'{name}' has {len(indices)} examples; this split needs {needed}")
        rng, splits = np.random.default_rng(self.seed), []
        for turn in range(self.splits if self.name == "random" else _BLOCKS):
            train, test = [], []
            for indices in members:
                shuffled = rng.permutation(indices)
                if self.name == "random":
                    test.append(shuffled[: self._test_count(len(indices))])
                else:
                    test.append(np.array_split(indices, _BLOCKS)[turn])
                train.append(shuffled[~np.isin(shuffled, test[-1])][: self.train_per_class])
            splits.append((np.sort(np.concatenate(train)), np.sort(np.concatenate(test))))
        return [split for split in splits if len(split[1])]

    def _test_count(self, size: int) -> int:
        if self.name == "blocked":
            return -(-size // _BLOCKS)
        return self.test_per_class or max(1, round(size / 5))


@dataclass(frozen=True)
class Outcome:
    files: PairFiles
    actual: str
    result: Result


@dataclass(frozen=True)
class Evaluation:
    classes: tuple[str, ...]
    splits: tuple[tuple[Outcome, ...], ...]

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for split in self.splits for outcome in split]

    def as_dict(self) -> dict[str, Any]:
        """`confusion[i][j]` counts examples of class i whose `best` was class j."""
        accuracies = [np.mean([o.result.best == o.actual for o in split]) for split in self.splits]
        index = {name: position for position, name in enumerate(self.classes)}
        confusion = np.zeros((len(index), len(index)), int)
        for outcome in self.outcomes:
            confusion[index[outcome.actual], index[outcome.result.best]] += 1
        answers = [o.result.label == o.actual for o in self.outcomes if o.result.label is not None]
        return {
            "accuracy": float(confusion.trace() / confusion.sum()),
            "std": float(np.std(accuracies)),
            "answered": len(answers) / len(self.outcomes),
            "answered_accuracy": float(np.mean(answers)) if answers else None,
            "splits": len(self.splits),
            "tested": len(self.outcomes),
            "classes": list(self.classes),
            "confusion": confusion.tolist(),
        }

    def sentence(self) -> str:
        figures = self.as_dict()
        spread = f" ± {figures['std']:.1%} over {len(self.splits)} splits" * (len(self.splits) > 1)
        right = figures["answered_accuracy"]
        return (
            f"Accuracy {figures['accuracy']:.1%}{spread} ({figures['tested']} tests). "
            f"Answered {figures['answered']:.1%}"
            + ("." if right is None else f", of which {right:.1%} were right.")
        )


def cross_evaluate(
    dataset: Dataset,
    settings: Settings,
    protocol: Protocol,
    *,
    aligned: bool = False,
    progress: Progress = no_progress,
) -> Evaluation:
    """Train on each split's training part alone, and score the exported model on the rest."""
    from nirscene.offline.training.trainer import fit_model  # scoring one model needs no sklearn

    splits = protocol.split(dataset.labels, dataset.classes)
    examples = load_examples(dataset, settings, aligned=aligned, progress=progress)
    scored = []
    for done, (train, test) in enumerate(splits):
        progress("Training and testing", done, len(splits))
        model = fit_model(examples.subset(train))
        scored.append(_score(model, dataset, test.tolist(), aligned, no_progress))
    progress("Training and testing", len(splits), len(splits))
    return Evaluation(dataset.classes, tuple(scored))


def evaluate_model(
    dataset: Dataset, model: Model, *, aligned: bool = False, progress: Progress = no_progress
) -> Evaluation:
    """Score one model on every pair. A class that it does not know counts as wrong."""
    if not set(dataset.classes) & set(model.classes):
        known = ", ".join(model.classes)
        raise InputError(f"{dataset.root}: no folder is named after a class of the model ({known})")
    outcomes = _score(model, dataset, range(len(dataset.files)), aligned, progress)
    return Evaluation(tuple(sorted({*dataset.classes, *model.classes})), (outcomes,))


def _score(
    model: Model, dataset: Dataset, indices: Sequence[int], aligned: bool, progress: Progress
) -> tuple[Outcome, ...]:
    def score(index: int) -> Outcome | InputError:
        files = dataset.files[index]
        try:
            pair = read_for(files, model.settings)
            with naming(files.visible):
                result = model.classify_pair(pair, register=not aligned)
        except InputError as error:
            return error
        return Outcome(files, dataset.classes[dataset.labels[index]], result)

    scored = list(in_parallel(score, indices, "Testing", progress))
    refuse([entry for entry in scored if isinstance(entry, InputError)])
    return tuple(entry for entry in scored if isinstance(entry, Outcome))
