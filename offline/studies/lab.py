"""What every study works with: the examples, their splits, the effort asked for and the cache."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nirscene.offline.dataset import read_dataset
from nirscene.offline.images import read_pair
from nirscene.offline.layout import find_parts
from nirscene.offline.splits import Split, SplitPlan
from nirscene.offline.studies.cache import Cache
from nirscene.offline.training.examples import Examples, load_examples
from nirscene.offline.work import Progress
from nirscene.pipeline.arrays import Indices
from nirscene.pipeline.errors import InputError
from nirscene.pipeline.settings import Settings, resolve_settings

_MAX_ENLARGEMENT = 1.5  # of small pictures, whatever size the effort asks for
# Of each class; see `Lab.set_aside`.
_SHARE_SET_ASIDE = 0.1
_MOST_SET_ASIDE = 4


@dataclass(frozen=True)
class Effort:
    """How much work the studies do. The defaults are those of a full run."""

    splits: int = 10
    side_px: int = 554
    keypoints: int = 800  # of each picture
    prototypes: int = 1200  # of HMAX, in each band
    test_per_class: int | None = None
    train_per_class: int | None = None
    seed: int = 0


QUICK = Effort(splits=3, side_px=384, keypoints=100, prototypes=240)


class Lab:
    """A dataset, ready for studies. A divided one may also have a `background` folder."""

    def __init__(
        self, root: Path, effort: Effort, cache: Path, aligned: bool, progress: Progress
    ) -> None:
        self.root, self.effort, self.aligned, self.progress = root, effort, aligned, progress
        self.dataset = read_dataset(root)  # of a divided one, the training part
        self.is_divided = bool(find_parts(root).test)
        self.cache = Cache(cache)

    def settings(self, colour: dict[str, Any], keypoints: dict[str, Any], seed: int) -> Settings:
        """The `msift-paper` preset at this effort, without PCA and with our own registration."""
        scaled = {"side_px": self._side_px, "most": self.effort.keypoints, "dimensions": None}
        overrides = {"colour": colour, "keypoints": scaled | keypoints, "seed": seed}
        return resolve_settings("msift-paper", overrides | {"min_registration_matches": None})

    @cached_property
    def examples(self) -> Examples:
        settings = self.settings({}, {}, self.effort.seed)
        return load_examples(self.dataset, settings, aligned=self.aligned, progress=self.progress)

    def fitting_examples(self, settings: Settings) -> Examples:
        """The examples that are set aside, to be described with `settings`."""
        return replace(self.examples.subset(self.set_aside), settings=settings)

    @cached_property
    def set_aside(self) -> Indices:
        """Examples that are in every split's training part, and so are never tested.

        Colour transforms, PCA and HMAX's prototypes are fitted to them alone. Each picture is
        then described once for all splits, and no test picture has shaped its own description.
        """
        rng, labels = np.random.default_rng(self.effort.seed), np.array(self.dataset.labels)
        share = np.ceil(_SHARE_SET_ASIDE * np.bincount(labels).min())
        count = int(min(share, _MOST_SET_ASIDE, (self.effort.train_per_class or math.inf) - 1))
        members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        return np.sort(np.concatenate([rng.permutation(part)[:count] for part in members]))

    @cached_property
    def splits(self) -> list[Split]:
        """Random splits. Asking for more of them keeps the earlier ones, so the cache holds."""
        effort, labels, classes = self.effort, np.array(self.dataset.labels), self.dataset.classes
        rest = np.setdiff1d(np.arange(len(labels)), self.set_aside)
        aside = len(self.set_aside) // len(classes)
        others = effort.train_per_class and effort.train_per_class - aside
        plan = SplitPlan("random", effort.splits, effort.test_per_class, others, effort.seed)
        try:
            splits = plan.split(labels[rest].tolist(), classes)
        except InputError as error:
            raise InputError(f"{error} (neither counts the {aside} set aside)") from None
        return [(np.union1d(rest[train], self.set_aside), rest[test]) for train, test in splits]

    def content(self, indices: Iterable[int]) -> tuple[tuple[bytes, int], ...]:
        """Those examples' pixels and classes, as part of a cache key."""
        return tuple((self.examples.items[i].digest, self.dataset.labels[i]) for i in indices)

    @cached_property
    def _side_px(self) -> int:
        height, width = read_pair(self.dataset.files[0]).rgb.shape[:2]
        return max(
            96, min(self.effort.side_px, round(_MAX_ENLARGEMENT * math.sqrt(width * height)))
        )
