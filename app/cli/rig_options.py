"""What the commands that use a camera share: their options, and opening the camera."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nirscene.cli.signals import stopped_by_signals

if TYPE_CHECKING:
    from nirscene.device.clock import Clock
    from nirscene.device.settings import RigSettings
    from nirscene.device.source import Source
    from nirscene.live.simulation import Simulation
    from nirscene.pipeline.model import Model


class LightingName(StrEnum):
    """The keys of `LIGHTINGS`, named here so that --help need not import the simulator."""

    DAY = "day"
    LED = "led"
    IR_LAMP = "ir-lamp"


Camera = Annotated[
    str | None,
    typer.Option(
        "--camera",
        metavar="SOURCE",
        help="pi (default), /dev/videoN, an rtsp:// or http(s):// address, or a video file.",
    ),
]
RigConfig = Annotated[
    Path | None,
    typer.Option("--config", metavar="RIG.yaml", envvar="NIRSCENE_CONFIG", help="Rig settings."),
]
Simulate = Annotated[
    Path | None,
    typer.Option("--simulate", metavar="DATASET", help="Show these images to a simulated rig."),
]
SimulatedLighting = Annotated[
    LightingName, typer.Option("--lighting", help="The light on the simulated rig's scenes.")
]
Models = Annotated[
    list[Path] | None,
    typer.Option("--model", metavar="MODEL", help="May be repeated; models share each pair."),
]


def load_models(paths: list[Path] | None) -> "dict[str, Model]":
    """Each model under its file's name."""
    import nirscene

    models = {}
    for path in paths or ():
        if path.stem in models:
            raise typer.BadParameter(f"two models are called '{path.stem}'; rename one file")
        models[path.stem] = nirscene.load(path, threads=1)
    return models


def chosen_settings(
    config: Path | None, camera: str | None, simulate: Path | None
) -> "RigSettings":
    """The settings in `config`, under the options that override them."""
    from nirscene.device.address import PI
    from nirscene.live.settings_file import load_settings

    if camera is not None and simulate:
        raise typer.BadParameter("give --camera or --simulate, not both")
    settings = load_settings(config, simulated=simulate is not None)
    source = PI if simulate else camera
    if source in (None, settings.camera.source):
        return settings
    return settings.changed(camera={"source": source})


@contextmanager
def opened_source(
    settings: "RigSettings",
    simulate: Path | None,
    lighting: LightingName,
    *,
    clock: "Clock | None" = None,
    hold_s: float = float("inf"),
) -> "Iterator[tuple[Source, Simulation | None]]":
    """A simulated rig or a video file runs on `clock`, virtual unless given; a camera cannot."""
    from nirscene.device.clock import VirtualClock
    from nirscene.device.rig import Hardware
    from nirscene.device.sources.choice import source_for
    from nirscene.live.lock import holding_camera

    clock, simulation = clock or VirtualClock(), None
    with stopped_by_signals(), ExitStack() as stack:
        if simulate:
            from nirscene.device.simulated.light import LIGHTINGS
            from nirscene.live.simulation import Simulation

            simulation = Simulation.of_folder(simulate, settings, clock, hold_s)
            simulation.world.optics.lighting = LIGHTINGS[lighting]
            source = simulation.source
        else:
            if settings.camera.kind == "pi":
                stack.enter_context(holding_camera(settings.camera.number))
            source = source_for(
                settings, Hardware(clock) if settings.camera.kind == "file" else None
            )
        yield stack.enter_context(closing(source)), simulation
