"""`nirscene run`: recognise live."""

import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nirscene.cli.options import Json
from nirscene.cli.output import say, show, show_json
from nirscene.cli.recognise import in_words
from nirscene.cli.rig_options import (
    Lighting,
    Models,
    RigConfig,
    Simulate,
    SimulatedLighting,
    load_models,
    opened_rig,
)
from nirscene.pipeline.errors import NirsceneError
from nirscene.service.memory import share_one_heap

if TYPE_CHECKING:
    from nirscene.live.events import Event
    from nirscene.web.server import Page

DEFAULT_DATA = Path("nirscene-data")
RIG_SETTINGS = "rig.yaml"  # in the data folder, unless --config names another


def run(
    model: Models = None,
    config: RigConfig = None,
    simulate: Simulate = None,
    lighting: SimulatedLighting = Lighting.DAY,
    pairs: Annotated[
        int | None, typer.Option(min=1, help="Take this many pairs back to back, then stop.")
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
    """Drive the camera and the filter, and report scenes until stopped."""
    share_one_heap()
    from nirscene.device.clock import RealClock, VirtualClock
    from nirscene.live.events import Health
    from nirscene.live.loop import LiveLoop
    from nirscene.live.settings_file import load_settings
    from nirscene.live.simulation import HOLD_S, for_replay
    from nirscene.live.systemd import Notifier

    if port is None and (host or allow_host):
        raise typer.BadParameter("--host and --allow-host need --port")
    data = data or (None if port is None else DEFAULT_DATA)
    if data and not config and (data / RIG_SETTINGS).exists():
        config = data / RIG_SETTINGS
    settings = load_settings(config, simulated=simulate is not None)
    if pairs and simulate:
        settings = for_replay(settings)
    elif pairs:
        settings = settings.changed(pace={"mode": "continuous"})
    models = load_models(model)
    notifier = Notifier()

    def report(event: "Event") -> None:
        if isinstance(event, Health):
            # Waiting mends neither a run that has to end nor a library, but a page can show why.
            if (port is None and event.layer in ("library", "numpy")) or (pairs and not event.ok):
                raise NirsceneError(event.message)
            say(event.message or "The rig works again.")
            notifier.send(f"STATUS={event.message or 'Watching'}")
        if as_json:
            _print_json(event)
        else:
            _print_text(event, each_pair=bool(pairs))

    clock, hold_s = (VirtualClock(), 0.0) if pairs else (RealClock(), HOLD_S)
    with (
        suppress(KeyboardInterrupt),
        opened_rig(settings, simulate, lighting, clock=clock, hold_s=hold_s) as (rig, simulation),
        ExitStack() as extras,
    ):
        loop = LiveLoop(rig, simulation.cue) if simulation else LiveLoop(rig)
        for name, loaded in models.items():
            loop.set_model(name, loaded)
        if data:
            from nirscene.service.service import Service

            service = extras.enter_context(Service(loop, data, config or data / RIG_SETTINGS, say))
            if port is not None:
                from nirscene.web.server import serving

                page = serving(service, simulation, port, host or "127.0.0.1", allow_host or ())
                announce(extras.enter_context(page), data)
        if not loop.models and port is None:
            say("No --model was given, so nothing is recognised.")
        notifier.send("READY=1\nSTATUS=Watching")
        loop.run(report, pairs=pairs, heartbeat=notifier.beat)


def announce(page: "Page", data: Path) -> None:
    from nirscene.web.access import TOKEN_FILE

    if page.access.token and not sys.stderr.isatty():  # it may be a log
        say(f"The page is at {page.url} and its token is in {data / TOKEN_FILE}")
    else:
        say(f"The page is at {page.link}")


def _print_json(event: "Event") -> None:
    from nirscene.live.events import Health, Reading
    from nirscene.live.steady import CAMERA_FAULT

    if isinstance(event, Reading):
        show_json(event.as_dict())
    elif isinstance(event, Health) and not event.ok:
        show_json({"state": CAMERA_FAULT, "layer": event.layer, "error": event.message})


def _print_text(event: "Event", each_pair: bool) -> None:
    from nirscene.live.events import Reading, StateChange

    if isinstance(event, StateChange) and not each_pair:
        show(f"{event.time.astimezone():%Y-%m-%d %H:%M:%S}  {event.model}: {event.state}")
    elif isinstance(event, Reading) and each_pair:
        answers = {name: in_words(result) for name, result in event.results.items()}
        parts = [
            f"{name}: {answer}, state {event.states[name]}"
            for name, answer in (answers | event.withheld).items()
        ]
        show("  ".join([event.source or f"pair {event.number}", *parts]))
