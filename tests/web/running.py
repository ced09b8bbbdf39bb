"""The whole service in this process, on loopback, in front of a quick simulated rig."""

import time
from contextlib import contextmanager
from types import SimpleNamespace

import httpx

from nirscene.device.clock import RealClock
from nirscene.live.cameras import MAIN, Cameras
from nirscene.live.settings_file import load_settings
from nirscene.live.simulation import Simulation
from nirscene.mqtt.connector import MqttConnector
from nirscene.service.service import Service
from nirscene.web.server import serving

PATIENCE_S = 90  # a loaded machine may have to compile the kernels first


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@contextmanager
def running(scenes, data, listed_hosts=(), **rig_changes):
    wiring = load_settings(None, simulated=True).changed(
        switcher={"settle_s": 0.03, "pulse_s": 0.01},
        steady={"pairs": 1, "apart_s": 0},
        pace={"moves_per_hour": 100_000, "glance_s": 2},
    )
    simulation = Simulation.of_folder(scenes, wiring, RealClock(), float("inf"))
    simulation.world.delay_frames, simulation.world.mechanism.travel_s = 3, 0.02
    simulation.rig.configure(wiring.changed(**rig_changes))
    cameras = Cameras((said := []).append)
    loop = cameras.add(MAIN, simulation.source, simulation.cue)
    with (
        Service(cameras, data, data / "rig.yaml", said.append) as service,
        MqttConnector(service),
        serving(service, simulation, 0, listed_hosts=listed_hosts) as page,
        httpx.Client(base_url=f"{page.url}api", timeout=PATIENCE_S, trust_env=False) as http,
        cameras.running(),
    ):
        parts = {"service": service, "loop": loop, "simulation": simulation, "said": said}
        yield Running(page=page, http=http, data=data, **parts)
    assert not [message for message in said if "Traceback" in message]


class Running(SimpleNamespace):
    def ok(self, method, url, **request):
        response = self.http.request(method, url, **request)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def status(self):
        return self.ok("GET", "/status")

    def recogniser(self):
        [only] = self.status()["recognisers"]
        return only

    def create(self, name="garden", classes=(), model=None, **choices):
        self.ok("POST", "/recognisers", json={"name": name, "classes": classes} | choices)
        if model:
            self.service.install(name, model.read_bytes(), "the model")

    def upload(self, label, paths):
        files = [("files", (path.name, path.read_bytes())) for path in paths]
        return self.ok("POST", f"/recognisers/garden/classes/{label}/examples", files=files)

    def show(self, folder):
        self.ok("POST", "/simulation", json={"folder": folder})

    def train(self):
        self.ok("POST", "/recognisers/garden/train")
        self.service.trainer.wait()
        return self.status()["training"]
