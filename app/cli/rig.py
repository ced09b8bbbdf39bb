"""Commands for setting a rig up: capture, doctor, calibrate and bench."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from nirscene.cli.options import Json
from nirscene.cli.output import say, show, show_json
from nirscene.cli.rig_options import (
    Lighting,
    Models,
    RigConfig,
    Simulate,
    SimulatedLighting,
    load_models,
    opened_rig,
)


def capture(
    dataset: Annotated[Path, typer.Argument(help="The folder to add to.")],
    label: Annotated[str, typer.Argument(help="The class that the camera sees now.")],
    pairs: Annotated[int, typer.Option(min=1, help="How many pairs to save.")] = 1,
    every: Annotated[
        float, typer.Option(min=0, max=86_400, metavar="SECONDS", help="The wait between pairs.")
    ] = 2,
    config: RigConfig = None,
    simulate: Simulate = None,
    lighting: SimulatedLighting = Lighting.DAY,
) -> None:
    """Save labelled pairs in the layout that `train` reads."""
    from nirscene.live.capture import finish_interrupted_saves, save_pair
    from nirscene.live.settings_file import load_settings
    from nirscene.offline.dataset import check_class_name

    check_class_name(label)
    settings = load_settings(config, simulated=simulate is not None)
    with opened_rig(settings, simulate, lighting, hold_s=0) as (rig, simulation):
        finish_interrupted_saves(dataset)
        for number in range(pairs):
            rig.clock.sleep(every if number else 0)
            if simulation:
                simulation.cue()
            show(str(save_pair(rig.take_pair(), dataset, label).visible))


def doctor(
    config: RigConfig = None,
    simulate: Simulate = None,
    lighting: SimulatedLighting = Lighting.DAY,
    as_json: Json = False,
) -> None:
    """Check the rig layer by layer, and say how to mend what fails."""
    from nirscene.live.doctor import run_checks
    from nirscene.live.settings_file import load_settings

    settings = load_settings(config, simulated=simulate is not None)
    with opened_rig(settings, simulate, lighting) as (rig, _):
        checks = run_checks(rig)
    for check in checks:
        if as_json:
            show_json(asdict(check))
        else:
            show(f"{check.outcome:7}{check.layer:12}{check.message}")
    if any(check.outcome == "failed" for check in checks):
        raise typer.Exit(1)


def calibrate(
    context: typer.Context,
    config: RigConfig = Path("rig.yaml"),
    simulate: Simulate = None,
    lighting: SimulatedLighting = Lighting.DAY,
) -> None:
    """Find the filter's polarity and settle time and each band's focus, and write them down."""
    from nirscene.live import calibrate as calibration
    from nirscene.live.settings_file import as_yaml, load_settings, save_settings

    assert config is not None
    settings = load_settings(config if config.exists() else None, simulated=simulate is not None)
    say("Calibrating: keep the view still and daylit for about a minute.")
    with opened_rig(settings, simulate, lighting) as (rig, _):
        found = calibration.calibrate(rig)
    show(as_yaml(found).rstrip())
    source = context.get_parameter_source("config")
    if simulate and not (source and source.name == "COMMANDLINE"):
        say("Not written: a simulated rig's settings go only to a file named with --config.")
    else:
        save_settings(found, config)
        say(f"Written to {config}.")


def bench(
    model: Models = None,
    pairs: Annotated[int, typer.Option(min=1, help="How many pairs to time.")] = 20,
    config: RigConfig = None,
    simulate: Simulate = None,
    lighting: SimulatedLighting = Lighting.DAY,
    as_json: Json = False,
) -> None:
    """Time each stage and the pair rate on this machine."""
    from nirscene.device.clock import RealClock
    from nirscene.live.bench import time_pairs
    from nirscene.live.loop import LiveLoop
    from nirscene.live.settings_file import load_settings

    settings, models = load_settings(config, simulated=simulate is not None), load_models(model)
    with opened_rig(settings, simulate, lighting, clock=RealClock()) as (rig, _):
        loop = LiveLoop(rig)
        for name, loaded in models.items():
            loop.set_model(name, loaded)
        timings = time_pairs(loop, pairs)
    if as_json:
        show_json(asdict(timings))
        return
    for stage, ms in timings.stages_ms.items():
        show(f"{ms:8.1f} ms  {stage}")
    kind = "simulated pair" if simulate else "pair"
    show(f"{timings.pair_ms:8.1f} ms  a {kind}, {timings.pairs_per_s:.2f} a second")


def release_pins(config: RigConfig = None) -> None:
    """Drive the coil and the lamp off. systemd runs this after the service ends, however it did."""
    from nirscene.live.settings_file import load_settings

    with opened_rig(load_settings(config), None, Lighting.DAY) as (rig, _):
        rig.switcher.close()
