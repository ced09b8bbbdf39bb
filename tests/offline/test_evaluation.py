from pathlib import Path

import numpy as np
import pytest

from nirscene.offline.evaluation import Evaluation, Outcome
from nirscene.offline.pairing import PairFiles
from nirscene.offline.splits import SplitPlan
from nirscene.pipeline.result import Result


def test_every_class_counts_the_same_in_top_right_and_wrong():
    answers = [("a", "a", "a")] * 3 + [("a", "a", None), ("b", "a", "a"), ("b", "a", None)]
    outcomes = tuple(
        Outcome(PairFiles(Path()), actual, Result(label, best, 1, {}, True))
        for actual, best, label in answers
    )
    figures = Evaluation(("a", "b", "untested"), (outcomes,)).as_dict()
    assert figures["accuracy"] == pytest.approx(4 / 6)
    assert (figures["top"], figures["right"], figures["wrong"]) == (0.5, 0.375, 0.25)


def test_draws_are_seeded_and_take_the_same_number_from_each_class():
    labels = np.repeat([0, 1], [30, 8])

    def draws(seed):
        plan = SplitPlan(splits=4, train_per_class=5, seed=seed)
        return [tuple(draw) for draw in plan.draw(labels, "ab")]

    assert draws(0) == draws(0) != draws(1)
    assert len(set(draws(0))) == 4
    assert [np.bincount(labels[list(set(draw))]).tolist() for draw in draws(0)] == [[5, 5]] * 4
