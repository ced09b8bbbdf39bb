"""The demo: train on most of a dataset, and recognise the pairs that were kept back."""

from pathlib import Path

from nirscene.batch import classify_paths
from nirscene.cli.output import progress_display, say, show
from nirscene.cli.recognise import in_words
from nirscene.cli.training import describe_model
from nirscene.offline import synthetic
from nirscene.offline.dataset import Dataset, read_dataset
from nirscene.offline.evaluation import Protocol
from nirscene.offline.pairing import Problem
from nirscene.offline.training.examples import load_examples
from nirscene.offline.training.trainer import fit_model
from nirscene.pipeline.model import Model
from nirscene.pipeline.settings import resolve_settings

_SYNTHETIC_PER_CLASS = 9


def run_demo(root: Path | None, output: Path) -> None:
    dataset = demo_dataset(root, output)
    model, kept_back = train_demo_model(dataset, output)
    actual = {dataset.files[i].visible: dataset.classes[dataset.labels[i]] for i in kept_back}
    for answer in classify_paths(model, actual, explain_into=output / "explanations"):
        if not isinstance(answer, Problem):
            show(f"{actual[answer[0]]:>16} → {in_words(answer[1])}")
    say(f"Pictures of why are in {output / 'explanations'}")


def demo_dataset(root: Path | None, output: Path) -> Dataset:
    if root is None:
        say("Rendering synthetic scenes. They show the steps; their accuracy means nothing.")
        root = synthetic.write_dataset(output / "synthetic", range(_SYNTHETIC_PER_CLASS))
    return read_dataset(root)


def train_demo_model(dataset: Dataset, output: Path) -> tuple[Model, list[int]]:
    """The saved model, and the one example of each class that it has not seen."""
    [(train, test)] = Protocol(splits=1, test_per_class=1).split(dataset.labels, dataset.classes)
    with progress_display() as progress:
        examples = load_examples(dataset, resolve_settings(), progress=progress)
        model = fit_model(examples.subset(train), progress)
    model.save(path := output / "demo.nirscene")
    show(describe_model(model, path))
    return model, test.tolist()
