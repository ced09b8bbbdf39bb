"""What the commands that use a camera share: their options, and opening the camera."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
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


_SOURCES = "pi (default), /dev/videoN, an rtsp:// or http(s):// address, or a video file."
# A list even where one is wanted, or a repeated option would drop the first in silence.
Camera = Annotated[list[str] | None, typer.Option("--camera", metavar="SOURCE", help=_SOURCES)]
NamedCameras = Annotated[
    list[str] | None,
    typer.Option("--camera", metavar="[NAME=]SOURCE", help=f"{_SOURCES} Repeat it with names."),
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
NamedModels = Annotated[
    list[str] | None,
    typer.Option("--model", metavar="[CAMERA=]MODEL", help="May be repeated."),
]


def split_name(option: str) -> tuple[str | None, str]:
    """`NAME=VALUE` as its two parts. An address or a file's path may itself hold `=`."""
    named = re.fullmatch(r"([^=:/\\?@]+)=(.*)", option, re.DOTALL)
    if named and not os.path.exists(option):  # noqa: PTH110  # Path.exists raises for a long name
        return named[1].strip(), named[2]
    return None, option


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
    config: Path | None, camera: list[str] | None, simulate: Path | None
) -> "RigSettings":
    """The settings in `config`, under the options that override them."""
    from nirscene.device.address import PI
    from nirscene.live.settings_file import load_settings

    if camera and simulate:
        raise typer.BadParameter("give --camera or --simulate, not both")
    if camera and len(camera) > 1:
        raise typer.BadParameter("this command takes one --camera")
    settings = load_settings(config, simulated=simulate is not None)
    source = split_name(camera[0])[1] if camera else PI if simulate else None
    if source in (None, settings.camera.source):
        return settings
    return settings.changed(camera={"source": source})


def new_source(
    settings: "RigSettings",
    simulate: Path | None,
    lighting: LightingName,
    clock: "Clock",
    hold_s: float,
) -> "tuple[Source, Simulation | None]":
    """A simulated rig or a video file runs on `clock`, which may be virtual; a camera cannot."""
    from nirscene.device.rig import Hardware
    from nirscene.live.sources import source_for

    if not simulate:
        return source_for(
            settings, Hardware(clock) if settings.camera.kind == "file" else None
        ), None

    from nirscene.device.simulated.light import LIGHTINGS
    from nirscene.live.simulation import Simulation

    simulation = Simulation.of_folder(simulate, settings, clock, hold_s)
    simulation.world.optics.lighting = LIGHTINGS[lighting]
    return simulation.source, simulation


@contextmanager
def opened_source(
    settings: "RigSettings",
    simulate: Path | None,
    lighting: LightingName,
    *,
    clock: "Clock | None" = None,
    hold_s: float = float("inf"),
) -> "Iterator[tuple[Source, Simulation | None]]":
    """A source for use on this thread, at once. Without a `clock`, simulated time is virtual."""
    from nirscene.device.clock import VirtualClock
    from nirscene.device.sources.pi_camera import PiSource

    with stopped_by_signals():
        source, simulation = new_source(
            settings, simulate, lighting, clock or VirtualClock(), hold_s
        )
        with closing(source):
            if isinstance(source, PiSource):
                source.rig.hold()
            yield source, simulation
