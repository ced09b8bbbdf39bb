"""Commands for setting a camera up: capture, doctor, calibrate and bench."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from nirscene.cli.options import Json
from nirscene.cli.output import say, show, show_json
from nirscene.cli.rig_options import (
    Camera,
    LightingName,
    Models,
    RigConfig,
    Simulate,
    SimulatedLighting,
    chosen_settings,
    load_models,
    opened_source,
)


def capture(
    dataset: Annotated[Path, typer.Argument(help="The folder to add to.")],
    label: Annotated[str, typer.Argument(help="The class that the camera sees now.")],
    pairs: Annotated[int, typer.Option(min=1, help="How many pairs to save.")] = 1,
    every: Annotated[
        float, typer.Option(min=0, max=86_400, metavar="SECONDS", help="The wait between pairs.")
    ] = 2,
    camera: Camera = None,
    config: RigConfig = None,
    simulate: Simulate = None,
    lighting: SimulatedLighting = LightingName.DAY,
) -> None:
    """Save labelled pairs in the layout that `train` reads.

    \b
    Examples:
      nirscene capture photos "gate open" --pairs 10
      nirscene capture photos "gate shut" --camera /dev/video0 --pairs 10 --every 60
    """
    from nirscene.offline.dataset import check_class_name
    from nirscene.store.saving import finish_interrupted_saves, save_pair

    folder = dataset / check_class_name(label)
    settings = chosen_settings(config, camera, simulate)
    with opened_source(settings, simulate, lighting, hold_s=0) as (source, simulation):
        finish_interrupted_saves(folder)
        for number in range(pairs):
            source.hardware.clock.sleep(every if number else 0)
            if simulation:
                simulation.cue()
            pair = source.take(asked=True)
            if pair.fault:
                raise pair.fault
            pair.require_light()
            show(str(save_pair(folder, pair.rgb, pair.nir, pair.notes).visible))


def doctor(
    camera: Camera = None,
    config: RigConfig = None,
    simulate: Simulate = None,
    lighting: SimulatedLighting = LightingName.DAY,
    as_json: Json = False,
) -> None:
    """Check the camera and the filter layer by layer, and say how to mend what fails.

    \b
    Examples:
      nirscene doctor --config rig.yaml
      nirscene doctor --camera rtsp://me:secret@gate.local/stream
    """
    from nirscene.device.sources.checks import check_source

    settings = chosen_settings(config, camera, simulate)
    with opened_source(settings, simulate, lighting) as (source, _):
        checks = check_source(source)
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
    lighting: SimulatedLighting = LightingName.DAY,
) -> None:
    """Find the filter's polarity and settle time and each band's focus, and write them down.

    \b
    Example:
      nirscene calibrate --config rig.yaml
    """
    from nirscene.device.sources.checks import calibrate_source
    from nirscene.live.settings_file import as_yaml, save_settings

    assert config is not None
    settings = chosen_settings(config if config.exists() else None, None, simulate)
    say("Calibrating: keep the view still and daylit for about a minute.")
    with opened_source(settings, simulate, lighting) as (source, _):
        found = calibrate_source(source)
    show(as_yaml(found).rstrip())
    origin = context.get_parameter_source("config")
    if simulate and not (origin and origin.name == "COMMANDLINE"):
        say("Not written: a simulated rig's settings go only to a file named with --config.")
    else:
        save_settings(found, config)
        say(f"Written to {config}.")


def bench(
    model: Models = None,
    pairs: Annotated[int, typer.Option(min=1, help="How many pairs to time.")] = 20,
    camera: Camera = None,
    config: RigConfig = None,
    simulate: Simulate = None,
    lighting: SimulatedLighting = LightingName.DAY,
    as_json: Json = False,
) -> None:
    """Time each stage and the pair rate on this machine.

    \b
    Example:
      nirscene bench --model gate.nirscene --camera /dev/video0
    """
    from nirscene.device.clock import RealClock
    from nirscene.live.bench import time_pairs
    from nirscene.live.loop import LiveLoop

    settings, models = chosen_settings(config, camera, simulate), load_models(model)
    with opened_source(settings, simulate, lighting, clock=RealClock()) as (source, _):
        loop = LiveLoop(source)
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


def release_pins(
    config: RigConfig = None,
    data: Annotated[Path | None, typer.Option(envvar="STATE_DIRECTORY")] = None,
) -> None:
    """Drive each coil and lamp off. systemd runs this after the service ends, however it did."""
    from nirscene.device.sources.pi_camera import PiSource
    from nirscene.live.camera_files import CameraFiles
    from nirscene.live.cameras import MAIN
    from nirscene.store.file_names import CAMERAS, RIG_SETTINGS

    main = chosen_settings(config, None, None)
    cameras = {} if main.removed else {MAIN: main}
    if data:
        CameraFiles(config or data / RIG_SETTINGS, data / CAMERAS).add_others(cameras)
    for settings in cameras.values():
        with opened_source(settings, None, LightingName.DAY) as (source, _):
            if isinstance(source, PiSource):
                source.rig.switcher.close()
