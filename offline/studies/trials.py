"""Score one descriptor, colour space and size on every split."""

from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from nirscene.offline.splits import Split
from nirscene.offline.studies.features import Descriptor, Method, describe_all, method_key
from nirscene.offline.studies.lab import Lab
from nirscene.offline.training.matching.features import check_keypoints, fit_reduction
from nirscene.offline.training.matching.nbnn import by_class, nearest_graph
from nirscene.offline.work import in_parallel
from nirscene.pipeline.arrays import Floats, Indices
from nirscene.pipeline.heads.nbnn import NbnnHead

_SVM_C = 100  # the MSIFT paper's


@dataclass(frozen=True)
class Trial:
    """One configuration to score. It becomes the bar `series` in a chart's group `space`."""

    series: str
    space: str
    published: float | None = None  # percent
    descriptor: Descriptor = "SIFT"
    dimensions: int | None = None
    constancy: bool = False
    jpeg_quality: int | None = None
    keypoints: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.space} {self.series}"

    def method(self, lab: Lab, split: int) -> Method:
        """How this trial describes pictures. The `rnd` colour space differs for each split."""
        seed = (lab.effort.seed + split * (self.space == "rnd")) % 2**32
        colour = {"space": self.space, "constancy": self.constancy}
        return Method(
            self.descriptor, lab.settings(colour, self.keypoints, seed), self.jpeg_quality
        )

    def key(self, lab: Lab, split: int) -> object:
        """The cache key of this trial's predictions on one split."""
        parts = tuple(map(lab.content, lab.splits[split]))
        return method_key(lab, self.method(lab, split)), self.dimensions, parts


@dataclass(frozen=True)
class Score:
    """How one trial did."""

    trial: Trial
    percents: Floats  # (splits,)
    confusion: Indices  # actual × predicted, over all splits


def score(lab: Lab, trial: Trial) -> Score:
    """SIFT is classified by NBNN, and GIST and HMAX by a linear SVM, as in the paper."""
    labels, classes = lab.examples.labels, len(lab.examples.classes)

    @lru_cache(maxsize=1)
    def features(method: Method) -> list[Floats]:
        return _reduce(
            lab, describe_all(lab, method, f"{trial.name}: describing"), trial.dimensions
        )

    def predict(split: int) -> list[Indices]:
        described = features(trial.method(lab, split))
        lab.progress(f"{trial.name}: classifying", split, len(lab.splits))
        classify = _by_nbnn if trial.descriptor == "SIFT" else _by_svm
        return [classify(lab, described, lab.splits[split])]

    percents, confusion = [], np.zeros((classes, classes), int)
    for split, (_, test) in enumerate(lab.splits):
        [predicted] = lab.cache.get(trial.key(lab, split), partial(predict, split))
        percents.append(100 * np.mean(predicted == labels[test]))
        np.add.at(confusion, (labels[test], predicted), 1)
    return Score(trial, np.array(percents), confusion)


def _reduce(lab: Lab, described: list[Floats], dimensions: int | None) -> list[Floats]:
    if dimensions is None:
        return described
    samples = np.concatenate([described[index] for index in lab.set_aside]).astype(np.float32)
    axes, offset = fit_reduction(samples, dimensions)
    projection = axes.T.astype(np.float32)
    return [part @ projection + offset for part in described]


def _by_nbnn(lab: Lab, described: list[Floats], split: Split) -> Indices:
    train, test = split
    stores = by_class([described[index] for index in train], lab.examples.labels[train])
    check_keypoints(lab.examples, map(len, stores))
    head = NbnnHead(nearest_graph([s.astype(np.float32) for s in stores]), len(stores), threads=1)
    queries = [described[index].astype(np.float32) for index in test]
    return np.array([row.argmax() for row in in_parallel(head.probabilities, queries)])


def _by_svm(lab: Lab, described: list[Floats], split: Split) -> Indices:
    """Features are standardised, as Mutch and Lowe's are, and scaled to about unit length."""
    train, test = split
    rows = np.array(described)
    rows = StandardScaler().fit(rows[train]).transform(rows) / np.sqrt(rows.shape[1])
    machine = LinearSVC(C=_SVM_C, dual=True, tol=0.01, max_iter=20_000, random_state=0)
    predicted: Indices = machine.fit(rows[train], lab.examples.labels[train]).predict(rows[test])
    return predicted
