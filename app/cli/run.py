"""`nirscene run`: recognise live."""

import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nirscene.cli.options import Json
from nirscene.cli.output import say
from nirscene.cli.rig_options import (
    LightingName,
    NamedCameras,
    NamedModels,
    RigConfig,
    Simulate,
    SimulatedLighting,
    load_models,
    new_source,
    split_name,
)
from nirscene.cli.signals import stopped_by_signals
from nirscene.service.memory import share_one_heap
from nirscene.store.file_names import CAMERAS, RIG_SETTINGS, TOKEN_FILE

if TYPE_CHECKING:
    from nirscene.web.server import Page

DEFAULT_DATA = Path("nirscene-data")

Port = Annotated[
    int | None, typer.Option(min=0, max=65535, help="Serve the web page on this port.")
]
Host = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help="Default: 127.0.0.1. Any other, as 0.0.0.0, needs the token."
    ),
]
AllowHost = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Another name for this machine; may be repeated."),
]
Data = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        envvar="STATE_DIRECTORY",
        file_okay=False,
        help=f"Recognisers, examples and mqtt.yaml. Default with the page: {DEFAULT_DATA}.",
    ),
]


def run(
    model: NamedModels = None,
    camera: NamedCameras = None,
    config: RigConfig = None,
    simulate: Simulate = None,
    lighting: SimulatedLighting = LightingName.DAY,
    pairs: Annotated[
        int | None,
        typer.Option(min=1, help="Take this many pairs back to back, report the answer, and stop."),
    ] = None,
    as_json: Json = False,
    port: Port = None,
    host: Host = None,
    allow_host: AllowHost = None,
    data: Data = None,
) -> None:
    """Watch up to eight cameras, and report each change of scene until stopped.

    \b
    Examples:
      nirscene run --camera /dev/video0 --port 8080    # teach it on the page
      nirscene run --camera rtsp://me:secret@gate.local/stream --model gate.nirscene
      nirscene run --camera drive=rtsp://drive.local/1 --camera porch=/dev/video0 --port 8080
      nirscene run --camera monday.mp4 --model gate.nirscene --json
      nirscene run --data nirscene-data --pairs 1      # one answer, as from cron
    """
    share_one_heap()
    from nirscene.cli.run_cameras import camera_of_model, chosen_cameras
    from nirscene.cli.run_output import RunOutput
    from nirscene.device.clock import RealClock, VirtualClock
    from nirscene.live.camera_files import CameraFiles
    from nirscene.live.cameras import MAIN, Cameras
    from nirscene.live.simulation import HOLD_S

    if port is None and (host or allow_host):
        raise typer.BadParameter("--host and --allow-host need --port")
    data = data or (None if port is None else DEFAULT_DATA)
    files = CameraFiles(config or data / RIG_SETTINGS, data / CAMERAS) if data else None
    if files and files.main.exists():
        config = files.main
    chosen, faults = chosen_cameras(camera or [], config, simulate, files)
    given = [split_name(option) for option in model or ()]
    keys = [camera_of_model(name, path, chosen) for name, path in given]
    models = load_models([Path(path) for _, path in given])

    cameras, simulation = Cameras(say), None
    for key, settings in chosen.items():
        # Recordings need not be waited for, unless someone may be watching them.
        hurried = pairs or (settings.camera.kind == "file" and port is None)
        clock, hold_s = (VirtualClock(), 0.0) if hurried else (RealClock(), HOLD_S)
        paced = settings.for_series(pairs) if pairs else settings
        source, shown = new_source(
            paced, simulate if key == MAIN else None, lighting, clock, hold_s
        )
        cameras.add(key, source, shown.cue if shown else None)
        simulation = simulation or shown
    for key, (name, loaded) in zip(keys, models.items(), strict=True):
        cameras.loops[key].set_model(name, loaded)

    with suppress(KeyboardInterrupt), stopped_by_signals(), ExitStack() as stack:
        stack.enter_context(cameras.events.failures.watching_threads())
        output = RunOutput(cameras, as_json=as_json, series=bool(pairs), has_page=port is not None)
        stack.enter_context(cameras.events.listen(output.tell))
        if data and files:
            from nirscene.mqtt.connector import MqttConnector
            from nirscene.service.service import Service

            service = stack.enter_context(Service(cameras, data, files.main, say, faults))
            stack.enter_context(MqttConnector(service, short_run=bool(pairs)))
            if port is not None:
                from nirscene.web.server import serving

                page = serving(service, simulation, port, host or "127.0.0.1", allow_host or ())
                announce(stack.enter_context(page), data)
        if port is None and not any(each.models for each in cameras.snapshots.values()):
            say("No --model was given, so nothing is recognised.")
        output.systemd.send("READY=1\nSTATUS=Watching")
        with cameras.running(pairs):
            cameras.wait(output.systemd.beat)
        if output.error:
            raise output.error


def announce(page: "Page", data: Path) -> None:
    """Say where the page is. The token goes only to a terminal, never into a log."""
    if page.access.token and not sys.stderr.isatty():
        say(f"The page is at {page.url} and its token is in {data / TOKEN_FILE}")
    else:
        say(f"The page is at {page.link}")
