"""A fixed camera's real job, and scenes in bad conditions, on edited real pairs."""

import argparse
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import nirscene
from benchmarks import edits
from benchmarks.common import EPFL, load_pairs, print_table
from nirscene.offline.splits import SplitPlan
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.trainer import fit_model
from nirscene.pipeline.settings import resolve_settings

EXAMPLES = 10


def states_of(kind, pair, donors, rng):
    where = edits.region(pair[1].shape, rng)
    if kind == "NIR only":
        return {"before": pair, "after": edits.with_nir_change(pair, where)}
    objects = [edits.with_object(pair, donor, where) for donor in donors]
    return {"empty": pair, "first": objects[0], "second": objects[1]}


def teach(states, light, rng):
    with tempfile.TemporaryDirectory() as folder:
        taken = {name: [light(p, rng) for _ in range(EXAMPLES)] for name, p in states.items()}
        return nirscene.train(edits.write_examples(Path(folder), taken))


def tally(outcomes):
    """Shares that were right, unknown and wrong, then the accuracy of `best`."""
    labels = np.array(
        [(r.label == actual, r.label is None, r.best == actual) for actual, r in outcomes]
    )
    right, unknown, best = labels.mean(axis=0)
    return [f"{100 * share:.1f}" for share in (right, unknown, abs(1 - right - unknown), best)]


def fixed_views(pairs, views, seed):
    rng, outcomes = np.random.default_rng(seed), defaultdict(list)
    for _ in range(views):
        pair, *donors = (pairs[i] for i in rng.choice(len(pairs), 4, replace=False))
        for kind in ("5% of the frame", "NIR only"):
            states = states_of(kind, pair, donors, rng)
            varied, single = (
                teach(states, light, rng) for light in (edits.another_hour, edits.same_moment)
            )
            for name, state in states.items():
                for stops in (-1, 1) * 2:
                    result = varied.classify(*edits.another_hour(state, rng))
                    outcomes[f"{kind}, light varying"].append((name, result))
                    result = single.classify(*edits.same_moment(edits.exposed(state, stops), rng))
                    outcomes[f"{kind}, one light, tried at ±1 stop"].append((name, result))
                for condition, edit in list(edits.CONDITIONS.items())[1:]:
                    result = varied.classify(*edit(edits.same_moment(state, rng), donors[2], rng))
                    actual = "neither" if condition == "another scene" else name
                    outcomes[f"both kinds, {condition}"].append((actual, result))
    return dict(sorted(outcomes.items(), key=lambda item: item[0].startswith("both")))


def scene_kinds(dataset, pairs, splits, seed):
    rng, outcomes = np.random.default_rng(seed), defaultdict(list)
    examples = load_examples(dataset, resolve_settings())
    for train, test in SplitPlan(splits=splits, seed=seed).split(dataset.labels, dataset.classes):
        model = fit_model(examples.subset(train))
        for index in test:
            for condition, edit in list(edits.CONDITIONS.items())[:-1]:
                result = model.classify(*edit(pairs[index], pairs[rng.integers(len(pairs))], rng))
                outcomes[condition].append((dataset.classes[dataset.labels[index]], result))
    return outcomes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--views", type=int, default=10)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    dataset, pairs = load_pairs(EPFL)
    columns = ["right %", "unknown %", "wrong %", "top %"]
    for title, outcomes in {
        "States of one view": fixed_views(pairs, options.views, options.seed),
        "Nine kinds of scene": scene_kinds(dataset, pairs, options.splits, options.seed),
    }.items():
        print_table([title, *columns], [[name, *tally(o)] for name, o in outcomes.items()])


if __name__ == "__main__":
    main()
