"""Run one of the accuracy studies, and set its scores beside the published ones."""

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import ttest_rel

from nirscene.offline.studies.comparisons import COMPARISONS, all_components
from nirscene.offline.studies.findings import Cell, Findings
from nirscene.offline.studies.lab import Lab
from nirscene.offline.studies.trials import Score, score

_COLUMNS = ("colour", "variant", "accuracy %", "std", "published %", "against", "paired p")
_WITHOUT_NIR = ("l", "rgb", "opp", "nopp", "lrg")
_PUBLISHED_P = 0.003  # the paper's, for MSIFT against opponent SIFT


def compare(study: str, lab: Lab) -> Findings:
    """Score each trial of a study, and test it against the first variant in its colour space.

    The `colour` study instead ranks its trials, and tests each against the same descriptor in grey.
    """
    comparison, has_nir = COMPARISONS[study], lab.dataset.has_nir
    scores = [score(lab, trial) for trial in comparison.trials(has_nir)]
    remarks, with_confusions, plot = [], [], _plot(scores)
    if study == "colour":
        in_grey = {s.trial.series: s for s in scores if s.trial.space == "l"}
        scores.sort(key=lambda entry: -entry.percents.mean())
        against = [in_grey[entry.trial.series] for entry in scores]
        sift = {s.trial.space: s for s in scores if s.trial.descriptor == "SIFT"}
        with_confusions = [sift["l"], sift[all_components(has_nir)], scores[0]]
        remarks = _nir_tests(scores, sift) if has_nir else []
    else:
        firsts = {entry.trial.space: entry for entry in reversed(scores)}
        against = [firsts[entry.trial.space] for entry in scores]
    train, test = lab.splits[0]
    settings = lab.examples.settings.keypoints
    return Findings(
        comparison.title,
        comparison.claim,
        f"{len(lab.splits)} random splits into {len(train)} training and {len(test)} test "
        f"pictures of {settings.side_px}² pixels, with up to {settings.most} keypoints each. The "
        f"published figures are for {'the EPFL set' if has_nir else 'the 8 scenes'}. Splits share "
        "pictures, so the paired t-tests overstate how sure a difference is.",
        _COLUMNS,
        list(map(_row, scores, against)),
        {"accuracy": plot},
        remarks,
        lab.dataset.classes,
        {entry.trial.name: entry.confusion.tolist() for entry in with_confusions},
    )


def paired_p(first: Score, second: Score) -> float | None:
    """Of a two-sided paired t-test; None if the differences do not vary, as with one split."""
    if np.ptp(first.percents - second.percents) < 1e-9:
        return None
    return float(ttest_rel(first.percents, second.percents).pvalue)


def _in_words(p: float | None) -> str | None:
    return None if p is None else f"{p:.2g}"


def _row(entry: Score, baseline: Score) -> list[Cell]:
    trial, percents = entry.trial, entry.percents
    figures = float(percents.mean()), float(percents.std()), trial.published
    other = None if baseline is entry else baseline.trial.name
    return [trial.space, trial.series, *figures, other, _in_words(paired_p(entry, baseline))]


def _nir_tests(ranked: list[Score], sift: dict[str, Score]) -> list[str]:
    """Sentences on whether MSIFT beats the methods that have no NIR."""
    best = next(entry for entry in ranked if entry.trial.space in _WITHOUT_NIR)
    rivals = {
        f"opp SIFT (published: +6.1, p = {_PUBLISHED_P})": sift["opp"],
        f"the best method without NIR here, {best.trial.name}": best,
    }
    return [
        f"MSIFT against {name}: {(sift['pca4'].percents - rival.percents).mean():+.1f} points; "
        f"paired t-test, p = {_in_words(paired_p(sift['pca4'], rival)) or 'undefined'}."
        for name, rival in rivals.items()
    ]


def _plot(scores: list[Score]) -> Figure:
    """A group of bars for each colour space, with the published figures as diamonds."""
    spaces = list(dict.fromkeys(entry.trial.space for entry in scores))
    series = list(dict.fromkeys(entry.trial.series for entry in reversed(scores)))[::-1]
    figure = Figure((min(12, 5 + len(scores) / 4), 4.5), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(series)
    for number, name in enumerate(series):
        entries = [entry for entry in scores if entry.trial.series == name]
        places = [spaces.index(e.trial.space) - 0.4 + width * (number + 0.5) for e in entries]
        percents = np.array([entry.percents for entry in entries])
        axes.bar(places, percents.mean(axis=1), width, yerr=percents.std(axis=1), label=name)
        published = np.array([entry.trial.published for entry in entries], float)
        axes.plot(places, published, "D", color="white", markeredgecolor="black")
    axes.set(ylabel="Accuracy % ± std (◇ published)", ylim=(0, 100))
    axes.set_xticks(range(len(spaces)), spaces)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return figure
