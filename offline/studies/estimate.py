"""How long the work that is not yet cached will take, from a short trial on this machine."""

from collections.abc import Callable, Sequence
from functools import cache
from time import perf_counter

import numpy as np
from joblib import cpu_count

from nirscene.offline.studies.comparisons import COMPARISONS, band_count
from nirscene.offline.studies.features import Descriptor, build_describer, method_key
from nirscene.offline.studies.lab import Lab
from nirscene.offline.studies.trials import Trial
from nirscene.offline.training.matching.nbnn import nearest_graph
from nirscene.pipeline.heads.nbnn import NbnnHead

_PROBE_ROWS = 2048  # descriptors matched against as many, to time the machine
_RATED = 50_000  # about as many descriptors as `attention` rates against one another
_RATING_DIMENSIONS = 600  # rating a pair of them takes as long as matching this many dimensions
_PAGE_S = 2.0  # to draw a study's plots


def estimate_seconds(lab: Lab, studies: Sequence[str]) -> float:
    """Time one description and one matrix product, and multiply by how many the studies need."""
    has_nir, cores = lab.dataset.has_nir, cpu_count()
    probe = np.ones((_PROBE_ROWS, 128), np.float32)
    head = NbnnHead(nearest_graph([probe]), 1, threads=1)
    multiplication_s = _seconds(lambda: head.probabilities(probe)) / (_PROBE_ROWS * probe.size)

    @cache
    def band_s(descriptor: Descriptor) -> float:
        describe = build_describer(lab, Trial("", "l", descriptor=descriptor).method(lab, 0))
        return _seconds(lambda: describe(lab.examples.view(0)))

    costs: dict[str, float] = {}  # studies share features and trials, which are paid for once
    for study in filter(COMPARISONS.__contains__, studies):
        for trial in COMPARISONS[study].trials(has_nir):
            bands = band_count(trial.space, has_nir)
            for split, (train, test) in enumerate(lab.splits):
                if (key := trial.key(lab, split)) in lab.cache:
                    continue
                features = repr(method_key(lab, trial.method(lab, split)))
                costs[features] = bands * len(lab.examples) * band_s(trial.descriptor)
                if trial.descriptor == "SIFT":
                    pairs = len(train) * len(test) * lab.effort.keypoints**2
                    costs[repr(key)] = multiplication_s * pairs * (trial.dimensions or 128 * bands)
    rated = min(_RATED, len(lab.dataset.files) * lab.effort.keypoints) * ("attention" in studies)
    serial_s = multiplication_s * _RATING_DIMENSIONS * rated**2 + _PAGE_S * len(studies)
    return float(sum(costs.values()) / cores + serial_s)


def _seconds(call: Callable[[], object]) -> float:
    call()  # loads the kernels
    started_s = perf_counter()
    call()
    return perf_counter() - started_s
