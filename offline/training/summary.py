"""How training went, judged by the same gates as `classify`."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from nirscene.offline.training.examples import Example, Examples
from nirscene.offline.training.trained_head import TrainedHead
from nirscene.pipeline.gates import reason_for_unknown
from nirscene.pipeline.manifest import ClassReport, Confusion, HeldOutExample, Manifest, Summary
from nirscene.pipeline.model import Model
from nirscene.pipeline.stages import Decision

# These keep the manifest small, and its notes short.
_CONFUSIONS_KEPT = 20
_HELD_OUT_KEPT = 1000
_FLAWS_NAMED = 5
# A class needs more examples if it is named less often than this, or has few beside the largest.
_ENOUGH_NAMED = 0.8
_ENOUGH_EXAMPLES = 10


def summarise(examples: Examples, head: TrainedHead, model: Model) -> Summary:
    """Sum up the held-out decisions. `model` itself judges any example that was not trained on."""
    sizes = dict(zip(examples.classes, np.bincount(examples.labels).tolist(), strict=True))
    notes = (*examples.notes, *_flaws(examples, model.manifest), *head.notes)
    if head.held_out is None:
        return Summary(examples=sizes, notes=notes)
    outcomes = []
    for index, item in enumerate(examples.items):
        decision = head.held_out.get(index) or model.judge_view(examples.view(index)).decision
        outcomes.append(_outcome(model.manifest, index, item, decision))
    mistakes = Counter((one.actual, one.best) for one in outcomes if one.best != one.actual)
    by_class = {
        name: _report([one for one in outcomes if one.actual == name], label, head, sizes.values())
        for label, name in enumerate(examples.classes)
    }
    return Summary(
        examples=sizes,
        accuracy=float(np.mean([own.accuracy for own in by_class.values()])),
        answered=float(np.mean([one.answered for one in outcomes])),
        by_class=by_class,
        confusions=tuple(
            Confusion(actual=actual, taken_for=best, count=count)
            for (actual, best), count in mistakes.most_common(_CONFUSIONS_KEPT)
        ),
        notes=notes,
        suggested_region=None if examples.settings.regions else head.suggested_region,
        held_out=tuple(sorted(outcomes, key=lambda one: one.best == one.actual)[:_HELD_OUT_KEPT]),
    )


def _report(
    outcomes: list[HeldOutExample], label: int, head: TrainedHead, sizes: Collection[int]
) -> ClassReport:
    """The report on the class with these outcomes. `sizes` are those of all the classes."""
    right = {one.index: one.best == one.actual for one in outcomes}
    named = float(np.mean([right[one.index] and one.answered for one in outcomes]))
    in_colour = {
        index: decision.probabilities.argmax() == label
        for index, decision in head.held_out_without_nir.items()
        if index in right
    }
    is_outnumbered = len(outcomes) < _ENOUGH_EXAMPLES and 2 * len(outcomes) <= max(sizes)
    return ClassReport(
        accuracy=float(np.mean(list(right.values()))),
        named=named,
        needs_more=named < _ENOUGH_NAMED or is_outnumbered,
        with_nir=float(np.mean([right[index] for index in in_colour])) if in_colour else None,
        without_nir=float(np.mean(list(in_colour.values()))) if in_colour else None,
    )


def _outcome(manifest: Manifest, index: int, item: Example, decision: Decision) -> HeldOutExample:
    reason = reason_for_unknown(manifest, item.light, item.same_scene, item.pose, decision)
    return HeldOutExample(
        index=index,
        actual=manifest.classes[item.label],
        file=item.name,
        best=manifest.classes[int(decision.probabilities.argmax())],
        confidence=round(float(decision.probabilities.max()), 3),
        answered=reason is None,
    )


def flaw_of(item: Example, manifest: Manifest) -> str | None:
    """Why an example is worth a second look, though it is used."""
    if item.light.signals or (manifest.settings.head == "unusual" and not item.light.blind):
        return None if item.same_scene else "the two halves show different scenes"
    plain = {(own.name, own.blind) for own in manifest.plain_classes}
    return None if (manifest.classes[item.label], item.light.blind) in plain else "blank"


def _flaws(examples: Examples, manifest: Manifest) -> list[str]:
    # Only class and file name: a model gets shared, and must not carry its owner's paths.
    notes = [
        f"Check {examples.classes[item.label]}/{item.name}: {flaw}."
        for item in examples.items
        if (flaw := flaw_of(item, manifest))
    ]
    if len(notes) > _FLAWS_NAMED:
        notes[_FLAWS_NAMED:] = [
            f"{len(notes) - _FLAWS_NAMED} more examples are blank or mismatched."
        ]
    return notes
