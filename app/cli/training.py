"""`train`, `evaluate` and `inspect`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nirscene.cli.options import Aligned, Config, DatasetArgument, Json, ModelArgument, Preset, Seed
from nirscene.cli.output import progress_display, say, show, show_json

if TYPE_CHECKING:
    from nirscene.pipeline.model import Model

_CONFUSIONS_SHOWN = 5


class ProtocolName(StrEnum):
    RANDOM = "random"
    BLOCKED = "blocked"


def train(
    dataset: DatasetArgument,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="MODEL", dir_okay=False, help="File to write.")
    ],
    preset: Preset = None,
    config: Config = None,
    seed: Seed = None,
    aligned: Aligned = False,
) -> None:
    """Turn a folder of labelled pairs into one model file."""
    from nirscene import api

    with progress_display() as progress:
        model = api.train(
            dataset, preset, config=config, seed=seed, aligned=aligned, progress=progress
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
    protocol: Annotated[ProtocolName | None, typer.Option(help="Default: random.")] = None,
    splits: Annotated[int | None, typer.Option(min=1, max=1000, help="Default: 10.")] = None,
    test_per_class: Annotated[int | None, typer.Option(min=1, help="Default: a fifth.")] = None,
    train_per_class: Annotated[int | None, typer.Option(min=1, help="Default: the rest.")] = None,
    seed: Seed = None,
    json: Json = False,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a page of confusions and mistakes.")
    ] = None,
    aligned: Aligned = False,
) -> None:
    """Measure accuracy on pairs that were not trained on."""
    from nirscene import api
    from nirscene.offline.dataset import read_dataset
    from nirscene.offline.evaluation import Protocol, cross_evaluate, evaluate_model

    blocked = protocol == ProtocolName.BLOCKED
    if model and any((preset, config, protocol, splits, test_per_class, train_per_class, seed)):
        raise typer.BadParameter("training and split options do not apply", param_hint="--model")
    if blocked and (test_per_class or splits not in (None, 4)):
        raise typer.BadParameter("blocked always tests four quarters", param_hint="--protocol")
    with progress_display() as progress:
        if model:
            loaded = api.load(model)
            pairs = read_dataset(dataset, use_nir=loaded.needs_nir)
            evaluation = evaluate_model(pairs, loaded, aligned=aligned, progress=progress)
        else:
            settings = api.settings_from(preset, config, seed)
            pairs = read_dataset(dataset, use_nir=settings.bands != "rgb")
            plan = Protocol(
                "blocked" if blocked else "random",
                splits or Protocol.splits,
                test_per_class,
                train_per_class,
                settings.seed,
            )
            evaluation = cross_evaluate(pairs, settings, plan, aligned=aligned, progress=progress)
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


def inspect(model_path: ModelArgument, json: Json = False) -> None:
    """Show a model's classes, training summary and settings."""
    import yaml

    from nirscene.api import load

    model = load(model_path)
    manifest = model.manifest.model_dump(mode="json")
    if json:
        show_json(manifest)
        return
    show(describe_model(model, model_path))
    shown = {key: manifest[key] for key in ("format_version", "settings")}
    show(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True).rstrip())


def describe_model(model: "Model", path: Path) -> str:
    summary = model.summary
    lines = [
        f"{path}: {model.settings.preset} model, {model.manifest.bands.upper()}, "
        f"{path.stat().st_size / 1000:.0f} kB",
        "Classes: " + ", ".join(f"{name} ({count})" for name, count in summary.examples.items()),
    ]
    if summary.accuracy is not None and summary.answered is not None:
        lines.append(
            f"Cross-validated accuracy {summary.accuracy:.1%}; answers {summary.answered:.0%}"
        )
        confused = [
            f"{entry.actual} for {entry.taken_for} ({entry.count})"
            for entry in summary.confusions[:_CONFUSIONS_SHOWN]
        ]
        lines.append(f"Confuses: {', '.join(confused) or 'none'}")
    return "\n".join([*lines, *summary.notes])
