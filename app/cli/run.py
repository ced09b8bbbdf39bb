"""`nirscene run`: recognise live."""

import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nirscene.cli.options import Json
from nirscene.cli.output import say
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
from nirscene.pipeline.errors import NirsceneError
from nirscene.service.memory import share_one_heap
from nirscene.store.file_names import RIG_SETTINGS, TOKEN_FILE

if TYPE_CHECKING:
    from nirscene.web.server import Page

DEFAULT_DATA = Path("nirscene-data")


def run(
    model: Models = None,
    camera: Camera = None,
    config: RigConfig = None,
    simulate: Simulate = None,
    lighting: SimulatedLighting = LightingName.DAY,
    pairs: Annotated[
        int | None,
        typer.Option(min=1, help="Take this many pairs back to back, report the answer, and stop."),
    ] = None,
    as_json: Json = False,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Serve the web page on this port.")
    ] = None,
    host: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Default: 127.0.0.1. Any other, as 0.0.0.0, needs the token."
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Another name for this machine; may be repeated."),
    ] = None,
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            envvar="STATE_DIRECTORY",
            file_okay=False,
            help=f"Recognisers, examples and mqtt.yaml. Default with --port: {DEFAULT_DATA}.",
        ),
    ] = None,
) -> None:
    """Watch a camera, and report each change of scene until stopped.

    \b
    Examples:
      nirscene run --camera /dev/video0 --port 8080    # teach it on the page
      nirscene run --camera rtsp://me:secret@gate.local/stream --model gate.nirscene
      nirscene run --camera monday.mp4 --model gate.nirscene --json
      nirscene run --data nirscene-data --pairs 1      # one answer, as from cron
    """
    share_one_heap()
    from nirscene.cli.run_output import RunOutput
    from nirscene.device.clock import RealClock, VirtualClock
    from nirscene.live.loop import LiveLoop
    from nirscene.live.simulation import HOLD_S

    if port is None and (host or allow_host):
        raise typer.BadParameter("--host and --allow-host need --port")
    data = data or (None if port is None else DEFAULT_DATA)
    if data and not config and (data / RIG_SETTINGS).exists():
        config = data / RIG_SETTINGS
    settings = chosen_settings(config, camera, simulate)
    settings = settings.for_series(pairs) if pairs else settings
    models = load_models(model)
    # Recordings need not be waited for, unless someone may be watching them.
    hurried = pairs or (settings.camera.kind == "file" and port is None)
    clock, hold_s = (VirtualClock(), 0.0) if hurried else (RealClock(), HOLD_S)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        source, simulation = stack.enter_context(
            opened_source(settings, simulate, lighting, clock=clock, hold_s=hold_s)
        )
        loop = LiveLoop(source, simulation.cue) if simulation else LiveLoop(source)
        output = RunOutput(loop, as_json=as_json, series=bool(pairs), has_page=port is not None)
        stack.enter_context(loop.events.listen(output.tell))
        for name, loaded in models.items():
            loop.set_model(name, loaded)
        if data:
            from nirscene.mqtt.connector import MqttConnector
            from nirscene.service.service import Service

            service = stack.enter_context(Service(loop, data, config or data / RIG_SETTINGS, say))
            stack.enter_context(MqttConnector(service, short_run=bool(pairs)))
            if port is not None:
                from nirscene.web.server import serving

                page = serving(service, simulation, port, host or "127.0.0.1", allow_host or ())
                announce(stack.enter_context(page), data)
        if not loop.models and port is None:
            say("No --model was given, so nothing is recognised.")
        output.systemd.send("READY=1\nSTATUS=Watching")
        loop.run(pairs=pairs, heartbeat=output.systemd.beat)
        if data and pairs:
            service.journal.record_unchanged(loop.latest)
        if output.gave_up:
            raise NirsceneError(loop.health.message)


def announce(page: "Page", data: Path) -> None:
    """Say where the page is. The token goes only to a terminal, never into a log."""
    if page.access.token and not sys.stderr.isatty():
        say(f"The page is at {page.url} and its token is in {data / TOKEN_FILE}")
    else:
        say(f"The page is at {page.link}")
