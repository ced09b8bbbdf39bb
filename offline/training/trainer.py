"""Examples in, model out, whatever the preset."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from threadpoolctl import threadpool_limits

from nirscene.offline.dataset import read_dataset
from nirscene.offline.export.network import credit_for
from nirscene.offline.recordings.catalogue import Recording
from nirscene.offline.training.examples import Examples, load_examples
from nirscene.offline.training.plain import find_plain_classes
from nirscene.offline.training.steadying import steady_examples
from nirscene.offline.training.summary import summarise
from nirscene.offline.training.trained_head import TrainedHead
from nirscene.offline.training.unlabelled import with_unlabelled
from nirscene.offline.work import Progress, no_progress
from nirscene.pipeline import modelfile
from nirscene.pipeline.framing import Framer
from nirscene.pipeline.heads.registry import HEADS
from nirscene.pipeline.manifest import Manifest, Summary
from nirscene.pipeline.model import Model
from nirscene.pipeline.settings import Settings

_TRAINERS: dict[str, Callable[[Examples, Progress], TrainedHead]] = {
    name: resolve_name(f"nirscene.offline.training.{entry.trainer}")
    for name, entry in HEADS.items()
}


def train(
    root: Path,
    settings: Settings,
    *,
    aligned: bool = False,
    progress: Progress = no_progress,
    notes: tuple[str, ...] = (),
    unlabelled: Sequence[Recording] = (),
) -> Model:
    """Read the dataset in `root` and train on all of it. The summary starts with `notes`."""
    dataset = read_dataset(root, use_nir=settings.bands != "rgb")
    examples = load_examples(dataset, settings, aligned=aligned, progress=progress)
    return fit_model(replace(examples, notes=notes + examples.notes), progress, unlabelled)


def fit_model(
    examples: Examples, progress: Progress = no_progress, unlabelled: Sequence[Recording] = ()
) -> Model:
    """Train a model. It is read back from its own bytes, so it answers just as its file will."""
    examples, reference = steady_examples(examples, progress)
    if unlabelled and examples.settings.encoder_names:  # the other heads cannot learn from them
        framer = Framer(examples.settings, examples.has_nir, reference)
        examples = with_unlabelled(examples, unlabelled, framer, progress)
    with threadpool_limits(1):  # on a busy machine, more threads for matrices only slow it
        head = _TRAINERS[examples.settings.head](examples, progress)
    weights = head.weights | reference
    # A model gets shared, and the folder that held the weights is its owner's business.
    network = examples.settings.network.model_copy(update={"folder": None})
    facts: dict[str, object] = {
        "classes": head.classes or examples.classes,
        "bands": "rgb+nir" if examples.has_nir else "rgb",
        "lightings": tuple(sorted({item.light.lighting for item in examples.items})),
        "settings": examples.settings.model_copy(update={"network": network}),
        "summary": Summary(examples={}),
    }
    if "network" in weights.graphs:
        facts["credit"] = credit_for(network)
    if head.readers:
        facts["readers"], facts["telling_bands"] = head.readers, head.telling_bands
    if head.readers and not head.classes:
        facts["plain_classes"] = find_plain_classes(examples)
    manifest = Manifest.parse(facts)
    summary = summarise(examples, head, Model(manifest, weights))
    finished = manifest.model_copy(update={"summary": summary})
    return Model.from_bytes(modelfile.pack(finished, weights))
