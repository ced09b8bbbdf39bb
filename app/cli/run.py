"""`nirscene run`: recognise live."""

from contextlib import suppress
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

if TYPE_CHECKING:
    from nirscene.live.events import Event


def run(
    model: Models = None,
    config: RigConfig = None,
    simulate: Simulate = None,
    lighting: SimulatedLighting = Lighting.DAY,
    pairs: Annotated[
        int | None, typer.Option(min=1, help="Take this many pairs back to back, then stop.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Drive the camera and the filter, and report scenes until stopped."""
    from nirscene.device.clock import RealClock, VirtualClock
    from nirscene.live.events import Health
    from nirscene.live.loop import LiveLoop
    from nirscene.live.settings_file import load_settings
    from nirscene.live.simulation import HOLD_S, for_replay
    from nirscene.live.systemd import Notifier

    settings = load_settings(config, simulated=simulate is not None)
    if pairs and simulate:
        settings = for_replay(settings)
    elif pairs:
        settings = settings.changed(pace={"mode": "continuous"})
    models = load_models(model)
    notifier = Notifier()

    def report(event: "Event") -> None:
        if isinstance(event, Health):
            # Waiting mends neither a missing library nor a run that has to end.
            if event.layer in ("library", "numpy") or (pairs and not event.ok):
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
    ):
        loop = LiveLoop(rig, simulation.cue) if simulation else LiveLoop(rig)
        for name, loaded in models.items():
            loop.set_model(name, loaded)
        if not models:
            say("No --model was given, so nothing is recognised.")
        notifier.send("READY=1\nSTATUS=Watching")
        loop.run(report, pairs=pairs, heartbeat=notifier.beat)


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
