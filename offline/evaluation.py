"""Score exported models on pairs that they were not trained on."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nirscene.offline.dataset import Dataset, refuse
from nirscene.offline.images import naming, read_for
from nirscene.offline.layout import class_key
from nirscene.offline.pairing import PairFiles
from nirscene.offline.splits import SplitPlan
from nirscene.offline.training.examples import load_examples
from nirscene.offline.work import Progress, in_parallel, no_progress
from nirscene.pipeline.arrays import Indices
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.model import Model
from nirscene.pipeline.result import Result
from nirscene.pipeline.settings import Region, Settings


@dataclass(frozen=True)
class Outcome:
    """One tested pair, its true class and the model's answer."""

    files: PairFiles
    actual: str
    result: Result
    region: Region | None = None  # the part of the pair that was tested, if the model has regions


@dataclass(frozen=True)
class Evaluation:
    """The outcome of every tested pair, split by split."""

    classes: tuple[str, ...]
    splits: tuple[tuple[Outcome, ...], ...]

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for split in self.splits for outcome in split]

    def as_dict(self) -> dict[str, Any]:
        """The figures as JSON values; docs/datasets.md defines each."""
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
            "top": self._class_balanced(lambda o: o.result.best == o.actual),
            "right": self._class_balanced(lambda o: o.result.label == o.actual),
            "wrong": self._class_balanced(lambda o: o.result.label not in (o.actual, None)),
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
            + f"\nWith every class counting the same: top {figures['top']:.1%}, "
            f"right {figures['right']:.1%}, wrong {figures['wrong']:.1%}."
        )

    def _class_balanced(self, counts: Callable[[Outcome], bool]) -> float:
        """The share of each tested class's outcomes that count, averaged over those classes."""
        by_class = defaultdict(list)
        for outcome in self.outcomes:
            by_class[outcome.actual].append(counts(outcome))
        return float(np.mean([np.mean(counted) for counted in by_class.values()]))


def cross_evaluate(
    dataset: Dataset,
    settings: Settings,
    plan: SplitPlan,
    *,
    aligned: bool = False,
    progress: Progress = no_progress,
) -> Evaluation:
    """Train on each split's training examples alone, and score the exported model on the rest."""
    splits = plan.split(dataset.labels, dataset.classes)
    rounds = [(train, dataset.subset(test.tolist())) for train, test in splits]
    return _train_and_test(dataset, settings, rounds, aligned, progress)


def evaluate_parts(
    train: Dataset,
    test: Dataset,
    settings: Settings,
    plan: SplitPlan,
    *,
    aligned: bool = False,
    progress: Progress = no_progress,
) -> Evaluation:
    """Train on each of the plan's draws from `train`, and score that model on all of `test`."""
    test = _with_names_from(train.classes, test)
    draws = plan.draw(train.labels, train.classes)
    drawn = np.unique(np.concatenate(draws))  # the other examples need not be read
    rounds = [(np.searchsorted(drawn, draw), test) for draw in draws]
    return _train_and_test(train.subset(drawn.tolist()), settings, rounds, aligned, progress)


def evaluate_model(
    dataset: Dataset, model: Model, *, aligned: bool = False, progress: Progress = no_progress
) -> Evaluation:
    """Score one model on every pair. A class that it does not know counts as wrong."""
    dataset = _with_names_from(model.classes, dataset)
    outcomes = _score(model, dataset, aligned, progress)
    return Evaluation(tuple(sorted({*dataset.classes, *model.classes})), (outcomes,))


def _with_names_from(known: Sequence[str], test: Dataset) -> Dataset:
    """`test` with its classes spelt as the model's are: `Open` there is `open` here."""
    spelling = {class_key(name): name for name in known}
    classes = tuple(n if n in known else spelling.get(class_key(n), n) for n in test.classes)
    if not set(classes) & set(known):
        names = ", ".join(known)
        raise InputError(f"{test.root}: no folder is named after a class of the model ({names})")
    return replace(test, classes=classes)


def _train_and_test(
    train: Dataset,
    settings: Settings,
    rounds: Sequence[tuple[Indices, Dataset]],
    aligned: bool,
    progress: Progress,
) -> Evaluation:
    """Each round gives the indices in `train` to learn from, and the pairs to test on."""
    from nirscene.offline.training.trainer import fit_model  # scoring one model needs no sklearn

    examples = load_examples(train, settings, aligned=aligned, progress=progress)
    scored = []
    for done, (taught, test) in enumerate(rounds):
        progress("Training and testing", done, len(rounds))
        scored.append(_score(fit_model(examples.subset(taught)), test, aligned, no_progress))
    progress("Training and testing", len(rounds), len(rounds))
    classes = {*train.classes, *(name for _, test in rounds for name in test.classes)}
    return Evaluation(tuple(sorted(classes)), tuple(scored))


def _score(
    model: Model, dataset: Dataset, aligned: bool, progress: Progress
) -> tuple[Outcome, ...]:
    regions = {**dataset.regions, **model.settings.regions} if dataset.regions else {}

    def score(picture: tuple[PairFiles, list[int]]) -> list[Outcome] | InputError:
        files, indices = picture
        names = [dataset.region_of(index) for index in indices]
        asked = {name: regions[name] for name in names if name}
        # With no region named, the picture is a cut-out of one.
        judge = model.with_regions(asked) if regions or model.settings.regions else model
        try:
            pair = read_for(files, judge.settings)
            with naming(files.visible):
                result = judge.classify_pair(judge.require_halves(pair), register=not aligned)
        except InputError as error:
            return error
        actual = (dataset.classes[dataset.labels[index]] for index in indices)
        return [
            Outcome(files, label, result.regions.get(name or "", result), asked.get(name or ""))
            for label, name in zip(actual, names, strict=True)
        ]

    scored = list(in_parallel(score, list(dataset.by_picture().items()), "Testing", progress))
    refuse([entry for entry in scored if isinstance(entry, InputError)])
    return tuple(outcome for entry in scored if isinstance(entry, list) for outcome in entry)
