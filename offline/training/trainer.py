"""Examples in, model out, whatever the preset."""

from collections.abc import Callable
from pathlib import Path

from nirscene.offline.dataset import read_dataset
from nirscene.offline.training.examples import Examples, load_examples
from nirscene.offline.training.fitted import Fitted
from nirscene.offline.training.matching.geometry import fit_geometry
from nirscene.offline.training.matching.nbnn import fit_nbnn
from nirscene.offline.training.matching.votes import fit_votes
from nirscene.offline.training.plain import find_plain_classes
from nirscene.offline.training.scene.recipe import fit_scene
from nirscene.offline.training.steadying import steady_examples
from nirscene.offline.training.summary import summarise
from nirscene.offline.work import Progress, no_progress
from nirscene.pipeline import modelfile
from nirscene.pipeline.manifest import Manifest, Summary
from nirscene.pipeline.model import Model
from nirscene.pipeline.settings import HeadName, Settings

_TRAINERS: dict[HeadName, Callable[[Examples, Progress], Fitted]] = {
    "fisher": fit_scene,
    "fused": fit_scene,
    "nbnn": fit_nbnn,
    "votes": fit_votes,
    "geometry": fit_geometry,
}


def train(
    root: Path, settings: Settings, *, aligned: bool = False, progress: Progress = no_progress
) -> Model:
    dataset = read_dataset(root, use_nir=settings.bands != "rgb")
    return fit_model(load_examples(dataset, settings, aligned=aligned, progress=progress), progress)


def fit_model(examples: Examples, progress: Progress = no_progress) -> Model:
    """The model is read back from its own bytes, so what is measured is what is shipped."""
    examples, reference = steady_examples(examples, progress)
    fitted = _TRAINERS[examples.settings.head](examples, progress)
    weights = fitted.weights | reference
    # A model gets shared, and the folder that held the weights is its owner's business.
    network = examples.settings.network.model_copy(update={"folder": None})
    facts: dict[str, object] = {
        "classes": examples.classes,
        "bands": "rgb+nir" if examples.has_nir else "rgb",
        "lightings": tuple(sorted({item.light.lighting for item in examples.items})),
        "settings": examples.settings.model_copy(update={"network": network}),
        "summary": Summary(examples={}),
    }
    if fitted.readers:
        facts["readers"], facts["telling_bands"] = fitted.readers, fitted.telling_bands
        facts["plain_classes"] = find_plain_classes(examples)
    manifest = Manifest.parse(facts)
    summary = summarise(examples, fitted, Model(manifest, weights))
    finished = manifest.model_copy(update={"summary": summary})
    return Model.from_bytes(modelfile.pack(finished, weights))
