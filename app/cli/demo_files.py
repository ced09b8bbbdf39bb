"""The demo: train on most of a dataset, and recognise the rest through the simulated rig."""

import gc
from collections import Counter
from pathlib import Path

from nirscene.batch import save_explanation
from nirscene.cli.model_report import describe_model
from nirscene.cli.output import progress_display, say, show
from nirscene.cli.recognise import in_words
from nirscene.live.settings_file import load_settings
from nirscene.live.simulation import replay
from nirscene.offline import synthetic
from nirscene.offline.dataset import Dataset, read_dataset
from nirscene.pipeline.model import Model
from nirscene.pipeline.settings import resolve_settings

DEMO_PRESET = "scene"  # it needs no download
_SYNTHETIC_PER_CLASS = 9


def run_demo(root: Path | None, output: Path) -> None:
    dataset = demo_dataset(root, output)
    model, kept_back = train_demo_model(dataset, output)
    say("Showing the pairs that were kept back to a simulated camera and filter.")
    pictures, names = output / "explanations", Counter[str]()
    settings = load_settings(None, simulated=True)
    readings = replay([dataset.files[i] for i in kept_back], {"demo": model}, settings)
    for i, reading in zip(kept_back, readings, strict=True):
        result = reading.results.get("demo")
        answer = in_words(result) if result else reading.withheld["demo"]
        show(f"{dataset.classes[dataset.labels[i]]:>16} → {answer}")
        explanation = model.explain_pair(reading.pair.pixels, register=reading.pair.alignment)
        save_explanation(explanation, dataset.files[i].visible, pictures, names)
        gc.collect()  # a figure is a web of cycles that holds 10 MB or more
    say(f"Pictures of why are in {pictures}")


def demo_dataset(root: Path | None, output: Path) -> Dataset:
    if root is None:
        say("Rendering synthetic scenes. They show the steps; their accuracy means nothing.")
        root = synthetic.write_dataset(output / "synthetic", range(_SYNTHETIC_PER_CLASS))
    return read_dataset(root)


def train_demo_model(dataset: Dataset, output: Path) -> tuple[Model, list[int]]:
    """The saved model, and the one example of each class that it has not seen."""
    # Imported here: the page's demo shares this module, and trains in another process.
    from nirscene.offline.splits import SplitPlan
    from nirscene.offline.training.examples import load_examples
    from nirscene.offline.training.trainer import fit_model

    [(train, test)] = SplitPlan(splits=1, test_per_class=1).split(dataset.labels, dataset.classes)
    with progress_display() as progress:
        examples = load_examples(dataset, resolve_settings(DEMO_PRESET), progress=progress)
        model = fit_model(examples.subset(train), progress)
    model.save(path := output / "demo.nirscene")
    show(describe_model(model, path))
    return model, test.tolist()
