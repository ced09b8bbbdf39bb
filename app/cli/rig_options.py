"""What the commands that drive a rig share: their options, and opening the rig."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from nirscene.device.clock import Clock
    from nirscene.device.rig import Rig
    from nirscene.device.settings import RigSettings
    from nirscene.live.simulation import Simulation
    from nirscene.pipeline.model import Model


class Lighting(StrEnum):
    DAY = "day"
    LED = "led"
    IR_LAMP = "ir-lamp"


RigConfig = Annotated[
    Path | None,
    typer.Option("--config", metavar="RIG.yaml", envvar="NIRSCENE_CONFIG", help="Rig settings."),
]
Simulate = Annotated[
    Path | None,
    typer.Option("--simulate", metavar="DATASET", help="Show these images to a simulated rig."),
]
SimulatedLighting = Annotated[
    Lighting, typer.Option("--lighting", help="The light on the simulated rig's scenes.")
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


@contextmanager
def opened_rig(
    settings: "RigSettings",
    simulate: Path | None,
    lighting: Lighting,
    *,
    clock: "Clock | None" = None,
    hold_s: float = float("inf"),
) -> "Iterator[tuple[Rig, Simulation | None]]":
    """The real rig, or a simulated one on `clock` (virtual unless given)."""
    from nirscene.device.clock import VirtualClock
    from nirscene.device.rig import Rig
    from nirscene.live.lock import holding_camera

    with ExitStack() as stack:
        # By default these end the process on the spot, which could leave the coil on.
        for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
            if number := getattr(signal, name, None):
                before = signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, before)
        if simulate is None:
            stack.enter_context(holding_camera(settings.camera.number))
            yield stack.enter_context(Rig(settings)), None
        else:
            from nirscene.device.simulated.optics import LIGHTINGS
            from nirscene.live.simulation import Simulation

            simulation = Simulation.of_folder(simulate, settings, clock or VirtualClock(), hold_s)
            simulation.world.optics.lighting = LIGHTINGS[lighting]
            yield stack.enter_context(simulation.rig), simulation
