"""SIFT against i-SIFT as Θ rises (i-SIFT paper, results)."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from time import thread_time
from typing import Any, Literal

import numpy as np
from matplotlib.figure import Figure

from nirscene.offline.dataset import read_dataset, refuse
from nirscene.offline.images import read_for
from nirscene.offline.layout import class_key
from nirscene.offline.pairing import PairFiles, Problem, find_pairs
from nirscene.offline.studies.findings import Cell, Findings
from nirscene.offline.studies.lab import Lab
from nirscene.offline.training.examples import Examples, load_examples
from nirscene.offline.training.matching import votes
from nirscene.pipeline.arrays import Floats, entropy_bits
from nirscene.pipeline.describer import Describer, view_for
from nirscene.pipeline.heads.votes import VoteRadius, VotesHead
from nirscene.pipeline.keypoints.store import DescriptorStore
from nirscene.pipeline.settings import Settings, resolve_settings
from nirscene.pipeline.view import View
from nirscene.pipeline.weights import Weights

_THETAS_BITS = (0.5, 1.0, 1.4, 1.8, 2.5, 3.5)
_COLUMNS = (
    *("method", "accuracy %", "standard error", "searches %", "stored %", "stored per class"),
    *("posterior entropy, bits", "ms", "answered %", "background rejected %"),
    *("published accuracy %", "published searches %", "published stored", "published entropy"),
)
# From the i-SIFT paper: the last four columns.
_PUBLISHED = {
    "SIFT": (97.5, 100, 711, 1.35),
    "i-SIFT, Θ = 1.0": (97.5, 23.1, 178, 1.45),
    "i-SIFT, Θ = 1.8": (100, 39.8, 178, 2.14),
}


@dataclass(frozen=True)
class _Task:
    """What every method is trained and tested on."""

    train: Examples
    test: list[View]
    actual: list[int]  # −1 for a class that training lacks
    background: list[View]
    digests: object  # of all these pictures, for the cache's key


def study_attention(lab: Lab) -> Findings:
    """A row for plain SIFT, one for each Θ, and one for the `isift-paper` preset."""
    task = _load(lab)
    methods = list(_methods(lab))
    rated = cache(partial(_rate, lab, task.train))

    def run(settings: Settings) -> list[Floats]:
        if settings.keypoints.dimensions is None:
            return [_measure(task, settings, *_store_everything(lab, task.train, settings))]
        described, ratings = rated()
        store = votes.sparse_store(described, ratings.bits, ratings.radius, settings.votes)
        weights = described.weights | ratings.as_weights() | store.as_weights()
        return [_measure(task, settings, weights, len(ratings.bits))]

    rows: list[list[Cell]] = []
    for done, (name, settings) in enumerate(methods):
        lab.progress("Testing each Θ", done, len(methods))
        [figures] = lab.cache.get((settings, task.digests), partial(run, settings))
        measured = [None if np.isnan(value) else value for value in figures.tolist()]
        rows.append([name, *measured, *_PUBLISHED.get(name, (None,) * 4)])
    return Findings(
        "Attention: SIFT against i-SIFT",
        "i-SIFT stores a quarter of the descriptors and searches with a quarter to two fifths, "
        "as accurately as SIFT and about ten times as fast.",
        f"{len(task.train)} training, {len(task.test)} test and {len(task.background)} background "
        "pictures. Θ limits the searches; the store is the preset's throughout. SIFT keeps all "
        "128 dimensions and searches the same kind of k-d tree. Times are the mean processor time "
        "from the resized picture to the answer. The published figures are for TSG-20.",
        _COLUMNS,
        rows,
        {"theta": _plot(rows)},
    )


def _settings(lab: Lab, **keypoints: Any) -> Settings:
    overrides = {"keypoints": {"most": lab.effort.keypoints, **keypoints}, "seed": lab.effort.seed}
    return resolve_settings("isift-paper", overrides)


def _methods(lab: Lab) -> Iterator[tuple[str, Settings]]:
    yield "SIFT", _settings(lab, dimensions=None)
    for bits in _THETAS_BITS:
        yield f"i-SIFT, Θ = {bits}", _settings(lab, attend_bits=bits, attended_share=1)
    yield "isift-paper", _settings(lab)


def _load(lab: Lab) -> _Task:
    """The dataset's own `train` and `test` folders, or else its first split."""
    settings = _settings(lab)

    def load(part: Literal["train", "test"]) -> Examples:
        dataset = read_dataset(lab.root, use_nir=False, part=part)
        return load_examples(dataset, settings, progress=lab.progress)

    if lab.is_divided:
        train, test = load("train"), load("test")
    else:
        train, test = map(load("train").subset, lab.splits[0])
    numbers = {class_key(name): number for number, name in enumerate(train.classes)}
    actual = [numbers.get(class_key(test.classes[label]), -1) for label in test.labels]
    folder = lab.root / "background"
    found = list(find_pairs([folder])) if lab.is_divided and folder.is_dir() else []
    refuse([entry for entry in found if isinstance(entry, Problem)])
    strangers = [PairFiles(entry.visible) for entry in found if isinstance(entry, PairFiles)]
    background = [view_for(read_for(files, settings), None, settings) for files in strangers]
    known = [(item.digest, item.label) for item in train.items + test.items]
    digests = known, actual, [hashlib.sha256(view.rgb.tobytes()).digest() for view in background]
    return _Task(train, [test.view(i) for i in range(len(test))], actual, background, digests)


def _rate(lab: Lab, train: Examples) -> tuple[votes.TrainingDescriptors, votes.Ratings]:
    described = votes.describe_examples(train, lab.progress)
    return described, votes.rate(described, train.settings)


def _store_everything(lab: Lab, train: Examples, settings: Settings) -> tuple[Weights, int]:
    described = votes.describe_examples(replace(train, settings=settings), lab.progress)
    runs = [described.descriptors[described.labels == k] for k in range(len(train.classes))]
    assert settings.votes.radius is not None  # the preset gives it
    radius = VoteRadius(settings.votes.radius).as_weights()
    store = DescriptorStore.of_runs(runs, np.arange(len(runs)))
    return described.weights | radius | store.as_weights(), len(described.labels)


def _measure(task: _Task, settings: Settings, weights: Weights, descriptors: int) -> Floats:
    """One row of the table, in the order of `_COLUMNS`. Training found `descriptors` in all."""
    classes = len(task.train.classes)
    describer, head = Describer(settings, weights), VotesHead(settings.votes, weights, classes)
    head.decide(describer.describe(task.test[0]).features)  # loads the kernels, untimed
    decisions, times_ms, counts = [], [], []
    for view in task.test + task.background:
        started_s = thread_time()
        seen = describer.describe(view)
        decisions.append(head.decide(seen.features))
        times_ms.append(1000 * (thread_time() - started_s))
        counts.append((len(seen.attended), len(seen.patches)))
    tested, stored = len(task.test), len(DescriptorStore.read(weights, classes).descriptors)
    posteriors = np.array([decision.probabilities for decision in decisions[:tested]])
    accuracy = np.mean(posteriors.argmax(axis=1) == task.actual)
    searched, found = np.sum(counts[:tested], axis=0)
    unknown = np.array([decision.doubt is not None for decision in decisions])
    return np.array(
        [
            100 * accuracy,
            100 * np.sqrt(accuracy * (1 - accuracy) / tested),
            100 * searched / max(found, 1),
            100 * stored / descriptors,
            stored / classes,
            entropy_bits(posteriors).mean(),
            np.mean(times_ms),
            100 * (1 - unknown[:tested].mean()),
            100 * unknown[tested:].mean() if task.background else np.nan,
        ]
    )


def _plot(rows: Sequence[Sequence[Cell]]) -> Figure:
    figure = Figure((8, 4.5), layout="constrained")
    axes = figure.subplots()
    for name in ("accuracy %", "searches %", "background rejected %"):
        sift, *curve, _ = np.array([row[_COLUMNS.index(name)] for row in rows], float)
        [line] = axes.plot(_THETAS_BITS, curve, "o-", label=name)
        axes.axhline(sift, linestyle=":", color=line.get_color())
    axes.set(xlabel="Θ, bits (dotted: SIFT)", ylim=(0, 103))
    axes.legend()
    return figure
