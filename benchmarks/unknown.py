"""What "unknown" is worth: calibration, error against share answered, and unseen classes."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.common import PROTOCOLS, load_pairs, print_table
from benchmarks.rivals import large_rival, small_rival
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.trainer import fit_model
from nirscene.pipeline.arrays import softmax
from nirscene.pipeline.settings import resolve_settings

SHARES = 1, 0.9, 0.8, 0.7


def ours(preset, dataset, pairs):
    """A function from a split to each test pair's best label, confidence, and whether answered."""
    examples = load_examples(dataset, resolve_settings(preset))

    def answer(train, test):
        known = np.unique(examples.labels[train])
        items = [examples.items[i] for i in train]
        relabelled = [replace(item, label=int(known.searchsorted(item.label))) for item in items]
        classes = tuple(dataset.classes[label] for label in known)
        model = fit_model(replace(examples, classes=classes, items=tuple(relabelled)))
        results = [model.classify(*pairs[i]) for i in test]
        return [(dataset.classes.index(r.best), r.confidence, r.label is not None) for r in results]

    return answer


def rival(network, dataset, pairs):
    features, labels = np.array([network.features(*p) for p in pairs]), np.array(dataset.labels)

    def answer(train, test):
        fitted = network.fit(features[train], labels[train], "logistic")
        probabilities = softmax(fitted.scores(features[test]))
        return [(np.unique(labels[train])[p.argmax()], p.max(), True) for p in probabilities]

    return answer


def calibration_error(right, confidence):
    """Mean gap between confidence and accuracy, over ten bins of equal size."""
    bins = np.array_split(np.argsort(confidence), 10)
    return np.mean([abs(right[b].mean() - confidence[b].mean()) for b in bins])


def main():
    root, protocol = PROTOCOLS["EPFL random"]
    dataset, pairs = load_pairs(root)
    labels = np.array(dataset.labels)
    splits = protocol.split(labels, dataset.classes)
    contenders = {preset: ours(preset, dataset, pairs) for preset in ("scene", "fused")}
    contenders["small rival"] = rival(small_rival(), dataset, pairs)
    contenders["large rival"] = rival(large_rival(), dataset, pairs)
    table = defaultdict(dict)
    for name, answer in contenders.items():
        best, confidence, answered = np.concatenate([answer(*split) for split in splits]).T
        right = best == np.concatenate([labels[test] for _, test in splits])
        table["Calibration error %"][name] = f"{100 * calibration_error(right, confidence):.1f}"
        for share in SHARES:
            kept = np.argsort(-confidence)[: round(share * len(right))]
            table[f"Error % on the surest {share:.0%}"][name] = (
                f"{100 - 100 * right[kept].mean():.1f}"
            )
        areas, declined = [], []
        for left_out, (train, test) in zip(range(len(dataset.classes)), splits, strict=False):
            tried = np.union1d(test, np.flatnonzero(labels == left_out))
            _, sureness, named = np.array(answer(train[labels[train] != left_out], tried)).T
            areas.append(roc_auc_score(labels[tried] != left_out, sureness))
            declined.append(1 - named[labels[tried] == left_out].mean())
        table["Class left out: area under ROC"][name] = f"{np.mean(areas):.2f}"
        if "rival" not in name:
            figures = f"{100 * answered.mean():.1f}, {100 - 100 * right[answered > 0].mean():.1f}"
            table["Default thresholds: answered %, error %"][name] = figures
            table["Class left out: called unknown %"][name] = f"{100 * np.mean(declined):.0f}"
    rows = [[row, *(cells.get(name, "") for name in contenders)] for row, cells in table.items()]
    print_table(["", *contenders], rows)


if __name__ == "__main__":
    main()
