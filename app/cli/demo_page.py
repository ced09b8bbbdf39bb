"""`demo --web`: the page, on a simulated rig, with a recogniser already taught."""

from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from nirscene.cli.demo_files import DEMO_PRESET, demo_dataset
from nirscene.cli.output import say
from nirscene.cli.signals import stopped_by_signals
from nirscene.device.clock import RealClock
from nirscene.live.camera_files import CameraFiles
from nirscene.live.cameras import MAIN, Cameras
from nirscene.live.settings_file import load_settings
from nirscene.live.simulation import HOLD_S, Simulation
from nirscene.live.sources import source_for
from nirscene.mqtt.connector import MqttConnector
from nirscene.offline.pairing import PairFiles
from nirscene.service.service import Service
from nirscene.store.file_names import CAMERAS, RIG_SETTINGS
from nirscene.store.importing import import_pairs
from nirscene.web.server import serving

_TAUGHT_PER_CLASS = 10


def serve_demo(root: Path | None, output: Path, port: int) -> None:
    dataset = demo_dataset(root, output)
    taught, shown = {}, []
    for label, name in enumerate(dataset.classes):
        files = [f for f, own in zip(dataset.files, dataset.labels, strict=True) if own == label]
        split = min(2 * len(files) // 3, _TAUGHT_PER_CLASS)
        taught[name] = files[:split]
        shown.append(files[split:])
    if len(taught) > 2:
        say(f"{taught.popitem()[0]!r} is left for you to teach; until then it should be unknown.")
    scenes = [files for turn in zip_longest(*shown) for files in turn if files]
    data = output / "data"
    # A simulated filter does not wear out, and a visitor should not wait for it.
    wiring = load_settings(None, simulated=True).changed(
        pace={"moves_per_hour": 10_000}, steady={"apart_s": 0.5}
    )
    simulation = Simulation(scenes, wiring, RealClock(), HOLD_S)
    cameras = Cameras(say)
    loop = cameras.add(MAIN, simulation.source, simulation.cue)
    if (saved := data / RIG_SETTINGS).exists():  # they change the settings, not the wiring
        loop.configure(load_settings(saved).changed(removed=False))
    added = {MAIN: loop.snapshot.settings}  # and those that a visitor added under Set up
    faults = CameraFiles(saved, data / CAMERAS).add_others(added)
    for key in added.keys() - {MAIN}:
        cameras.add(key, source_for(added[key]))
    with (
        suppress(KeyboardInterrupt),
        stopped_by_signals(),
        Service(cameras, data, saved, say, faults) as service,
        MqttConnector(service),
        serving(service, simulation, port) as page,
    ):
        if (name := dataset.root.resolve().name) not in service.recognisers:
            _teach(service, name, taught, "auto" if dataset.has_nir else "rgb")
        say(f"The page is at {page.link} (Ctrl-C stops it)")
        with cameras.running():
            cameras.wait()


def _teach(service: Service, name: str, examples: dict[str, list[PairFiles]], bands: str) -> None:
    service.trainer.get_ready()
    recogniser = service.create(name, list(examples), {"preset": DEMO_PRESET, "bands": bands})
    place_of = recogniser.collection.place_of
    placed = [(files, place_of(label)) for label, pairs in examples.items() for files in pairs]
    outcome = import_pairs(recogniser, placed, camera_has_nir=True)
    for line in (*outcome.refused, *outcome.duplicates):
        say(line)
    service.train(recogniser.name)
    service.trainer.wait()
