"""Examples in, model out, whatever the preset."""

from collections import Counter
from pathlib import Path

import numpy as np

from nirscene.offline.dataset import read_dataset
from nirscene.offline.pairing import printable
from nirscene.offline.training.examples import Examples, load_examples
from nirscene.offline.training.fitted import HeldOut
from nirscene.offline.training.folds import Folds, assign_folds
from nirscene.offline.training.matching.geometry import fit_geometry
from nirscene.offline.training.matching.nbnn import fit_nbnn
from nirscene.offline.training.matching.votes import fit_votes
from nirscene.offline.training.scene.fisher import fit_fisher
from nirscene.offline.training.scene.fused import fit_fused
from nirscene.offline.training.steadying import steady_examples
from nirscene.offline.work import Progress, no_progress
from nirscene.pipeline.manifest import Confusion, Manifest, Summary
from nirscene.pipeline.model import Model
from nirscene.pipeline.settings import Settings

_TRAINERS = {
    "fisher": fit_fisher,
    "fused": fit_fused,
    "nbnn": fit_nbnn,
    "votes": fit_votes,
    "geometry": fit_geometry,
}
_CONFUSIONS_KEPT = 20
_FLAWS_NAMED = 5


def train(
    root: Path, settings: Settings, *, aligned: bool = False, progress: Progress = no_progress
) -> Model:
    dataset = read_dataset(root, use_nir=settings.bands != "rgb")
    return fit_model(load_examples(dataset, settings, aligned=aligned, progress=progress), progress)


def fit_model(examples: Examples, progress: Progress = no_progress) -> Model:
    """The model is read back from its own bytes, so what is measured is what is shipped."""
    examples, reference = steady_examples(examples, progress)
    folds = assign_folds(examples)
    fitted = _TRAINERS[examples.settings.head](examples, folds.of_example, progress)
    manifest = Manifest(
        classes=examples.classes,
        bands="rgb+nir" if examples.has_nir else "rgb",
        lightings=tuple(sorted({item.lighting for item in examples.items})),
        settings=examples.settings,
        summary=_summarise(examples, folds, fitted.held_out),
    )
    return Model.from_bytes(Model(manifest, fitted.weights | reference).to_bytes())


def _summarise(examples: Examples, folds: Folds, held_out: HeldOut | None) -> Summary:
    classes = examples.classes
    sizes = dict(zip(classes, np.bincount(examples.labels).tolist(), strict=True))
    notes = _flaws(examples)
    if held_out is None:
        return Summary(examples=sizes, notes=tuple(notes))
    if folds.all_alike:
        notes.append(
            f"All examples of {', '.join(folds.all_alike)} are near-duplicates, so the estimate "
            "is optimistic. Add some from other times of day."
        )
    actual = examples.labels[held_out.examples]
    wrong = actual != held_out.best
    mistakes = Counter(zip(actual[wrong].tolist(), held_out.best[wrong].tolist(), strict=True))
    return Summary(
        examples=sizes,
        accuracy=float(1 - wrong.mean()),
        answered=float(held_out.answered.mean()),
        confusions=tuple(
            Confusion(actual=classes[label], taken_for=classes[best], count=count)
            for (label, best), count in mistakes.most_common(_CONFUSIONS_KEPT)
        ),
        notes=tuple(notes),
    )


def _flaws(examples: Examples) -> list[str]:
    flawed = [item for item in examples.items if item.flaw]
    # Only class and file name: a model gets shared, and must not carry its owner's paths.
    notes = [
        f"Check {examples.classes[item.label]}/{printable(item.files.visible.name)}: {item.flaw}."
        for item in flawed[:_FLAWS_NAMED]
    ]
    if len(flawed) > _FLAWS_NAMED:
        notes.append(f"{len(flawed) - _FLAWS_NAMED} more examples are blank or mismatched.")
    return notes
