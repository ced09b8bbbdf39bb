"""`train`, `evaluate` and `inspect`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nirscene.cli.model_report import describe_model
from nirscene.cli.options import (
    Aligned,
    Config,
    DatasetArgument,
    Json,
    ModelArgument,
    Preset,
    Seed,
    refuse_overwriting,
    with_pair_naming,
)
from nirscene.cli.output import progress_display, say, show, show_json

if TYPE_CHECKING:
    from nirscene.offline.dataset import Dataset
    from nirscene.offline.evaluation import Evaluation
    from nirscene.offline.splits import SplitPlan
    from nirscene.pipeline.settings import Settings


class ProtocolName(StrEnum):
    RANDOM = "random"
    BLOCKED = "blocked"


@with_pair_naming
def train(
    dataset: DatasetArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", dir_okay=False, help="File to write.")
    ],
    preset: Preset = None,
    config: Config = None,
    seed: Seed = None,
    aligned: Aligned = False,
    unlabelled: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="More pictures or videos to learn from, without labels."),
    ] = None,
) -> None:
    """Turn a folder of labelled pairs into one model file.

    DATASET has a folder for each class, such as photos/lake/ and photos/street/. If it holds
    train/ and test/ above the classes, test/ is left out. For one model of many regions it
    holds regions.csv, labels.csv and frames/ instead; see docs/regions.md.
    With --preset unusual it holds one class, the usual view; see docs/unusual.md.

    {pair_naming}

    \b
    Examples:
      nirscene train photos -o garden.nirscene
      nirscene train photos -o gate.nirscene --config region.yaml
      nirscene train porch -o porch.nirscene --preset unusual
    """
    from nirscene import api
    from nirscene.offline.pairing import is_picture, walk

    if is_picture(output):
        raise typer.BadParameter("that is a picture's name; try NAME.nirscene", param_hint="-o")
    network = Path(api.settings_from(preset, config, seed).network.name)  # may be a local file
    refuse_overwriting(output, [config, network, unlabelled], "-o")
    files = (entry for entry in walk(dataset) if isinstance(entry, Path))
    refuse_overwriting(output, (f for f in files if is_picture(f) or f.suffix == ".json"), "-o")
    with progress_display() as progress:
        model = api.train(
            dataset,
            preset,
            config=config,
            seed=seed,
            aligned=aligned,
            progress=progress,
            unlabelled=unlabelled,
        )
    model.save(output)
    show(describe_model(model, output))


def evaluate(
    dataset: DatasetArgument,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score this model, and train none.")
    ] = None,
    preset: Preset = None,
    config: Config = None,
    protocol: Annotated[
        ProtocolName | None,
        typer.Option(help="Test on random examples (default), or on consecutive quarters."),
    ] = None,
    splits: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="Models to train. Default: 10.")
    ] = None,
    test_per_class: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Examples to test on. Default: a fifth.")
    ] = None,
    train_per_class: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Examples to train on. Default: all the rest."),
    ] = None,
    seed: Seed = None,
    json: Json = False,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a page of confusions and mistakes.")
    ] = None,
    aligned: Aligned = False,
) -> None:
    """Measure accuracy on pairs that were not trained on.

    If DATASET holds train/ and test/, models learn from the one and are tested on all of the
    other. Otherwise DATASET is split several times, and a model is trained for each split.
    Pairs are named as for train.

    \b
    Examples:
      nirscene evaluate photos --protocol blocked --report report
      nirscene evaluate webcam --train-per-class 10 --splits 5
      nirscene evaluate new-photos --model garden.nirscene --json
    """
    from nirscene import api
    from nirscene.offline.dataset import read_dataset
    from nirscene.offline.evaluation import evaluate_model
    from nirscene.offline.splits import SplitPlan

    blocked = protocol == ProtocolName.BLOCKED
    if model and any((preset, config, protocol, splits, test_per_class, train_per_class, seed)):
        raise typer.BadParameter("training and split options do not apply", param_hint="--model")
    if blocked and (test_per_class or splits not in (None, 4)):
        raise typer.BadParameter("blocked always tests four quarters", param_hint="--protocol")
    if report:
        refuse_overwriting(report / "index.html", [model, config], "--report")
    if model:
        loaded = api.load(model)
        pairs = read_dataset(dataset, use_nir=loaded.needs_nir, part="test")
        _say_notes(pairs)
        with progress_display() as progress:
            evaluation = evaluate_model(pairs, loaded, aligned=aligned, progress=progress)
    else:
        settings, notes = api.trainable_settings(preset, config, seed)
        for note in notes:
            say(note)
        plan = SplitPlan(
            "blocked" if blocked else "random",
            splits or SplitPlan.splits,
            test_per_class,
            train_per_class,
            settings.seed,
        )
        evaluation = _evaluate_training(dataset, settings, plan, aligned)
    figures = evaluation.as_dict()
    if json:
        show_json(figures)
    else:
        show(evaluation.sentence())
        width = max(map(len, evaluation.classes))
        for name, row in zip(evaluation.classes, figures["confusion"], strict=True):
            show(f"  {name:{width}} " + "".join(f"{count or '.':>5}" for count in row))
    if report:
        from nirscene.offline.reports.evaluation import write_report

        say(f"Wrote {write_report(report, evaluation, f'Evaluation of {dataset.resolve().name}')}")


def _evaluate_training(
    root: Path, settings: "Settings", plan: "SplitPlan", aligned: bool
) -> "Evaluation":
    from nirscene.offline.dataset import read_dataset
    from nirscene.offline.evaluation import cross_evaluate, evaluate_parts
    from nirscene.offline.layout import find_parts

    use_nir = settings.bands != "rgb"
    if not (root.is_dir() and find_parts(root).test):
        pairs = read_dataset(root, use_nir=use_nir)
        _say_notes(pairs)
        with progress_display() as progress:
            return cross_evaluate(pairs, settings, plan, aligned=aligned, progress=progress)
    if plan.name == "blocked" or plan.test_per_class:
        raise typer.BadParameter(
            "its test part is always tested whole; to use --protocol blocked or "
            "--test-per-class, name its training folder instead",
            param_hint="DATASET",
        )
    taught = read_dataset(root, use_nir=use_nir, count_other_part=False)
    tested = read_dataset(root, use_nir=taught.has_nir, part="test", count_other_part=False)
    _say_notes(taught, tested)
    count = f"on {plan.train_per_class} a class" if plan.train_per_class else "one model on all"
    say(f"Training {count} of {len(taught.files)} examples; testing on {len(tested.files)} others.")
    for label, name in enumerate(taught.classes):
        if (size := taught.labels.count(label)) < (plan.train_per_class or 0):
            say(f"'{name}' has only {size} training examples, so every split uses them all.")
    with progress_display() as progress:
        return evaluate_parts(taught, tested, settings, plan, aligned=aligned, progress=progress)


def _say_notes(*datasets: "Dataset") -> None:
    for note in dict.fromkeys(note for dataset in datasets for note in dataset.notes):
        say(note)


def inspect(model_path: ModelArgument, json: Json = False) -> None:
    """Show a model's classes, training summary and settings.

    \b
    Example:
      nirscene inspect garden.nirscene
    """
    import yaml

    from nirscene.api import load

    model = load(model_path)
    manifest = model.manifest.model_dump(mode="json")
    if json:
        show_json(manifest)
        return
    show(describe_model(model, model_path))
    if model.manifest.credit:
        show(model.manifest.credit)
    shown = {key: manifest[key] for key in ("format_version", "settings")}
    show(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True).rstrip())
